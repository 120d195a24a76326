"""A trained classifier, in real numbers: what the trainer makes and `quantise` turns into a model."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from exdet.layout import Descriptor
from exdet_export.cascade import StumpCascades
from exdet_export.channels import LearnedChannels
from exdet_export.layers import CalibratedNetwork

# A trained proposer of any kind. Each has `min_size`, `header_fields` and `sections`.
ProposerModel = StumpCascades | LearnedChannels


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)  # unlike exp, tanh cannot overflow


@dataclass(frozen=True)
class Patch:
    """The size to which a proposal is resampled, and the margin round its box, in pixels."""

    width: int
    height: int
    margin_x: int
    margin_y: int


@dataclass(frozen=True)
class Regions:
    """A descriptor that is not learned: a grid of squares, each with its mean direction or its pooled channels."""

    kind: Descriptor
    side: int  # in pixels of the patch
    step: int
    edge_threshold: int = 0  # the mean squared gradient under which a region has no direction


@dataclass(frozen=True, eq=False)
class Edges:
    """A descriptor whose bytes are the distances of Eq. 6 from the patch's edge map to each exemplar's."""

    edge_threshold: int  # the least squared gradient of an edge
    max_distance: float  # delta, in pixels of the patch
    max_angle: float  # alpha, in degrees
    outlier: float  # rho
    maps: np.ndarray  # (exemplars, pixels, 2), as the runtime's `find_edges` makes them


@dataclass(frozen=True)
class Measure:
    """The L1 distance from a region of the descriptor to `reference`, over the channels whose bits are set."""

    region: int
    channels: int
    reference: bytes
    from_exemplar: bool  # otherwise this is a plain value. The reference is then zero, as it is for `Edges`


@dataclass(frozen=True, eq=False)
class Weak:
    """Every kind of weak classifier, as a complete tree in breadth-first order: right when over the split."""

    measures: tuple[Measure, ...]  # (TREE_LEAVES - 1,)
    splits: np.ndarray  # (TREE_LEAVES - 1,)
    leaves: np.ndarray  # (TREE_LEAVES, classes) log-odds


@dataclass(frozen=True)
class Branch:
    """Only proposals that met the stage `parent`, and are this far from its exemplar, go on this way."""

    parent: int = -1  # none: all proposals do
    nearest: int = 0
    farthest: int = 0


@dataclass(frozen=True, eq=False)
class Stage:
    """One exemplar and its weak classifiers."""

    class_id: int
    aspect: float
    origin: dict[str, Any]  # the photo's name and the box
    weak: list[Weak]
    typical_distance: float  # the mean, over objects, of the distance from the exemplar; 0 if it must name no detection
    reject_below: float = -np.inf  # the least that a proposal's best class must score after this stage
    prototype: tuple[Measure, ...] = ()  # their sum is the distance from the exemplar, for naming and for branches
    vote: float = 0  # if given, the stage adds this, with the sign of its weak classifiers' sum, in place of that sum
    branch: Branch = Branch()


@dataclass(frozen=True, eq=False)
class Classifier:
    class_names: list[str]
    proposer: ProposerModel
    patch: Patch
    layers: CalibratedNetwork | None = None
    fixed: Regions | Edges | None = None  # the descriptor, when there are no layers
    stages: list[Stage] = field(default_factory=list)
    box_regression: np.ndarray | None = None  # (4, descriptor bytes + 1): each edge's move, as a share of the side
    rescore_from: float = np.inf  # a proposal that scores this much is scored again, through its regressed box
    rescore_mirrored: bool = False
    nms_iou: float = 0.45
    nms_containment: float = 1  # the intersection over the smaller box at which the worse is suppressed too
    calibration: tuple[float, float] = (1, 0)  # the slope and intercept from score to log-odds of being right
    threshold: float = 0.5
    training: dict[str, Any] = field(default_factory=dict)
