"""What training asks of a proposer: the part of a model that finds the boxes worth judging."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from exdet_export.classifier import ProposerModel
from exdet_trainer.augment.stream import ImageStream
from exdet_trainer.mining.pool import SamplePool


@dataclass(frozen=True, eq=False)
class Proposals:
    """Those of one image, best first."""

    boxes: np.ndarray  # (n, 4)
    log_odds: np.ndarray
    pyramid: np.ndarray  # the runtime's, from which patches are cut; the caller may keep it
    positions: int  # how many boxes were scored; 0 if the image was too small to search, and so has no pyramid


class Proposer(Protocol):
    shrink: int  # augmented images are this many times smaller than the photos

    @property
    def model(self) -> ProposerModel:
        """As it stands, in the pixels of the augmented images."""

    @property
    def is_usable(self) -> bool:
        """Whether it proposes anything yet. That may be so before `learn` ends."""

    def summary(self) -> str:
        """What it searches for, in the photos' pixels."""

    def seconds(self, epoch_area: float) -> float:
        """Roughly what `learn` takes on one core, and reports to the stream's progress."""

    def learn(self, stream: ImageStream, rng: np.random.Generator) -> None:
        """Leave it lenient, so that mining finds many hard negatives."""

    def propose(self, pixels: np.ndarray) -> Proposals:
        """Several threads call this at once."""

    def tighten(self, stream: ImageStream, mined: SamplePool, held_out: SamplePool, rng: np.random.Generator) -> None:
        """After the last mining: propose as little as loses few objects."""

    def state(self) -> dict[str, np.ndarray]:
        """All that `learn` found, for a checkpoint."""

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """In place of `learn`. The mapping has other arrays too."""
