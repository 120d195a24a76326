"""What training asks of a proposer: the part of a model that finds the boxes worth judging."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from exdet_export.classifier import Patch, ProposerModel
from exdet_trainer.augment.stream import ImageStream
from exdet_trainer.data import Photo
from exdet_trainer.mining.pool import SamplePool


@dataclass(frozen=True, eq=False)
class Proposals:
    """Those of one image, best first."""

    boxes: np.ndarray  # (n, 4)
    log_odds: np.ndarray
    pyramid: np.ndarray  # the runtime's, from which patches are cut; the caller may keep it
    positions: int  # how many boxes were scored; 0 if the image was too small to search, and so has no pyramid


@dataclass(frozen=True)
class Judging:
    """What a proposer needs of the descriptor and the exemplar stages."""

    patch: Patch
    effort: float  # for learning them
    weight: float  # of their log-odds in the final score
    is_second_opinion: bool  # whether its own scores and boxes are already good
    calibration: tuple[float, float]  # the usual slope and intercept, from that score to the log-odds of being right


class Proposer(Protocol):
    judging: Judging
    rounds: int  # of learning, each followed by a checkpoint
    rounds_done: int
    base_terms: str  # what it started from, and on what terms; empty if from nothing
    tiles_crops: bool  # whether a photo that is all object is set among others, to give it surroundings

    @property
    def model(self) -> ProposerModel:
        """As it stands, in the pixels of the augmented images. It is lenient, so that mining finds hard negatives."""

    @property
    def is_usable(self) -> bool:
        """Whether it proposes anything yet. That may be so before its first round ends."""

    def shrink(self, photo: Photo) -> float:
        """Augmented images are about this many times smaller than the photo."""

    def summary(self) -> str:
        """What it searches for, in the photos' pixels."""

    def megabytes(self) -> float:
        """What it keeps while it learns."""

    def round_seconds(self, epoch_area: float) -> float:
        """Roughly what a round takes on one core, and reports to the stream's progress."""

    def learn_round(self, stream: ImageStream, rng: np.random.Generator) -> None: ...

    def propose(self, pixels: np.ndarray) -> Proposals:
        """Several threads call this at once."""

    def finished(
        self, stream: ImageStream, mined: SamplePool, held_out: SamplePool, rng: np.random.Generator
    ) -> ProposerModel:
        """After the last mining: in the photos' pixels, and proposing as little as loses few objects."""

    def background_scores(self) -> np.ndarray:
        """Its highest score in each of some unrelated scenes, if it knows any."""

    def state(self) -> dict[str, np.ndarray]:
        """All that its rounds found, for a checkpoint."""

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """In place of those rounds. The mapping has other arrays too."""
