"""A trained classifier, in real numbers: what the trainer makes and `quantise` turns into a model."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from exdet.layout import Descriptor

VOTE_UNITS = 16  # the focus of attention's votes are log-odds times this, and whole
INPUT_CENTRE, INPUT_UNITS = 64, 32  # the first filters see (patch - centre) / units


@dataclass(frozen=True)
class Window:
    """A shape that the focus of attention scans. Sizes are in cells."""

    width: int
    height: int
    object_width: float
    object_height: float
    min_size: float  # the least object height that it searches by default, in pixels

    @property
    def aspect(self) -> float:
        return self.object_width / self.object_height


@dataclass(frozen=True, eq=False)
class Cascade:
    """One window's focus of attention. After each gate's stumps, the sum of votes must reach that gate's floor."""

    window: Window
    stumps: np.ndarray  # (gates, STUMPS_PER_GATE) layout.STUMP
    floors: np.ndarray  # (gates,)
    zeros: np.ndarray  # (gates,) the sum that means even odds


@dataclass(frozen=True)
class Patch:
    """The size to which a candidate is resampled, and the margin round its box, in pixels."""

    width: int
    height: int
    margin_x: int
    margin_y: int


@dataclass(frozen=True, eq=False)
class Filters:
    """One layer of the descriptor: a convolution, then negative responses set to zero."""

    weights: np.ndarray  # (kernel, kernel, inputs, outputs)
    biases: np.ndarray  # (outputs,)
    stride: int
    padding: int
    reach: np.ndarray  # (outputs,) the largest response seen, of either sign
    ceiling: np.ndarray  # (outputs,) the response at which clipping does no harm


@dataclass(frozen=True)
class Regions:
    """A descriptor that is not learned: a grid of squares, each with its mean direction or its pooled channels."""

    kind: Descriptor
    side: int  # in pixels of the patch
    step: int
    edge_floor: int = 0  # the mean squared gradient under which a region has no direction


@dataclass(frozen=True, eq=False)
class Edges:
    """A descriptor whose bytes are the distances of Eq. 6 from the patch's edge map to each exemplar's."""

    edge_floor: int  # the least squared gradient of an edge
    reach: float  # delta, in pixels of the patch
    turn: float  # alpha, in degrees
    outlier: float  # rho
    maps: np.ndarray  # (exemplars, pixels, 2), as the runtime's `find_edges` makes them


@dataclass(frozen=True)
class Measure:
    """The L1 distance from a region of the descriptor to `reference`, over the lanes whose bits are set."""

    region: int
    lanes: int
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
    """Only candidates that met the stage `parent`, and are this far from its exemplar, go on this way."""

    parent: int = -1  # none: all candidates do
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
    floor: float = -np.inf  # a candidate whose best class scores less after this stage is rejected
    likeness: tuple[Measure, ...] = ()  # their sum is the distance from the exemplar, for naming and for branches
    vote: float = 0  # if given, the stage adds this, with the sign of its weak classifiers' sum, in place of that sum
    branch: Branch = Branch()


@dataclass(frozen=True, eq=False)
class Classifier:
    class_names: list[str]
    cascades: list[Cascade]
    patch: Patch
    layers: list[Filters] = field(default_factory=list)
    fixed: Regions | Edges | None = None  # the descriptor, when there are no layers
    stages: list[Stage] = field(default_factory=list)
    refinement: np.ndarray | None = None  # (4, descriptor bytes + 1): each edge's move, as a share of the side
    focus_weight: float = 1  # of the focus of attention's log-odds in the final score
    second_look: float = np.inf  # a candidate that scores this much is cut out again through its corrected box
    mirror_look: bool = False  # whether that second look is at its mirror image
    candidate_overlap: float = 0.6
    merge_overlap: float = 0.45
    merge_cover: float = 1
    calibration: tuple[float, float] = (1, 0)  # the slope and intercept from score to log-odds of being right
    threshold: float = 0.5
    training: dict[str, Any] = field(default_factory=dict)
