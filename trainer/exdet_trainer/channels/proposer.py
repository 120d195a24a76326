"""The learned channels as a `Proposer`: fine-tune the base, a round at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from exdet.abi import Step
from exdet.layout import LOG_ODDS_UNITS
from exdet.workspace import edges_of
from exdet_export.channels import LearnedChannels
from exdet_export.classifier import Classifier
from exdet_export.quantise import quantise
from exdet_trainer.augment.stream import ImageStream
from exdet_trainer.channels.framing import Framing
from exdet_trainer.channels.mosaics import Variation
from exdet_trainer.channels.sources import Sources
from exdet_trainer.channels.tuning import BATCH, SIDE, Tuner
from exdet_trainer.data import Photo
from exdet_trainer.design.shapes import Design
from exdet_trainer.design.symmetry import Symmetry
from exdet_trainer.mining.inspector import run_until
from exdet_trainer.mining.pool import SamplePool
from exdet_trainer.mining.proposer import Judging, Proposals
from exdet_trainer.network.optimiser import rate_factors
from exdet_trainer.options.settings import Settings

PICTURES = 6400  # at effort 1
AMPLE_PHOTOS = 80  # fewer are learned by heart sooner, and get less in proportion
MANY_PHOTOS, MOST_EXTRA = 300, 3  # more get more by the root of their number, up to this many times
MOST_BATCHES = 4  # that make one
LEAST_PICTURES, ROUND_PICTURES, MOST_ROUNDS = 240, 1600, 60
WARM_UP = 20  # steps
MINING_PROPOSALS, MINING_PROPOSALS_PER_OBJECT, MOST_MINED = 40, 1.5, 96  # the second for each of an average photo's
MINING_ZOOM = 2  # patches are cut from images with up to this many times the input's resolution
# A patch shows more than the channels saw only of a small object, so the stages count fully up to this size.
JUDGED_SIZE, JUDGING_WEIGHTS = 32, (0.25, 1.25)
TELLING_WEIGHT = 0.75  # the least with several classes, which they help to tell apart
JUDGING_EFFORT = 0.5
CALIBRATION = 0.7, 0.3
SECONDS_PER_PICTURE = 6e-3


class ChannelProposer:
    tiles_crops = False

    def __init__(
        self, photos: Sequence[Photo], classes: int, design: Design, symmetry: Symmetry, settings: Settings
    ) -> None:
        self._framing = framing = Framing.of(photos, settings.resolution, settings.min_size)
        self._classes, self._sources = classes, Sources(photos, framing)
        self._mining_zoom = min(max(framing.photo_side / framing.resolution, 1), MINING_ZOOM)
        effort = settings.effort * min(len(photos) / AMPLE_PHOTOS, 1)
        extra = float(np.clip(np.sqrt(len(photos) / MANY_PHOTOS), 1, MOST_EXTRA))
        pictures = max(effort * extra * PICTURES, LEAST_PICTURES)
        # A longer run takes larger batches, since more steps of the same noise would wear away what the base knows.
        self._batch = BATCH * int(np.clip(np.sqrt(pictures / PICTURES) + 0.5, 1, MOST_BATCHES))
        variation = Variation(symmetry.mirror, symmetry.turn, tilt=np.radians(settings.tilt or 0))
        self._tuner = Tuner(classes, framing, variation, settings.pretrained is not False, self._batch)
        self.base_terms = self._tuner.base_terms
        self.rounds, self.rounds_done = min(max(round(pictures / ROUND_PICTURES), 1), MOST_ROUNDS), 0
        self._steps = max(round(pictures * (SIDE / self._tuner.side) ** 2 / self.rounds / self._batch), 1)
        objects = np.mean([(~photo.ignore).sum() for photo in photos])
        self._mined = min(round(MINING_PROPOSALS + MINING_PROPOSALS_PER_OBJECT * objects), MOST_MINED)
        weight = float(np.clip(JUDGED_SIZE / framing.median_size, *JUDGING_WEIGHTS))
        weight = max(weight, TELLING_WEIGHT * (classes > 1))
        judging_effort = max(JUDGING_EFFORT * weight * min(effort, effort**0.5), 0.01)
        self.judging = Judging(design.plain_patch, judging_effort, weight, True, CALIBRATION)
        self.is_usable = False

    def shrink(self, photo: Photo) -> float:
        return 1 / (self._mining_zoom * self._framing.zoom(photo))

    def summary(self) -> str:
        framing, start = self._framing, "from the base" if self.base_terms else "from nothing"
        return f"learned channels {start}, at resolution {framing.resolution:.0f}, from {framing.min_size:.0f} px tall"

    def megabytes(self) -> float:
        return self._sources.megabytes()

    def round_seconds(self, epoch_area: float) -> float:
        return self._steps * self._step_seconds

    @property
    def _step_seconds(self) -> float:
        return SECONDS_PER_PICTURE * self._batch * (self._tuner.side / SIDE) ** 2

    def learn_round(self, stream: ImageStream, rng: np.random.Generator) -> None:
        steps, total = self.rounds_done * self._steps + np.arange(self._steps), self.rounds * self._steps
        factors = rate_factors(steps, total, min(WARM_UP, self._steps // 4 + 1))
        sources = self._sources.draw(rng, stream.map_)
        self._tuner.learn(sources, factors, rng, stream.map_, lambda: stream.progress.advance(self._step_seconds))
        self._use_tuned()
        self.rounds_done += 1
        if self.rounds_done == self.rounds:
            self._sources.forget()

    def _use_tuned(self) -> None:
        framing, tuned = self._framing, self._tuner.channels
        min_size = max(round(framing.min_size * self._mining_zoom * framing.resolution / framing.photo_side), 1)
        self.model = replace(tuned, shrink=self._mining_zoom, min_size=min_size, frame_side=0, proposals=self._mined)
        self._runnable = quantise(Classifier([""] * self._classes, self.model, self.judging.patch))
        self.is_usable = True

    def propose(self, pixels: np.ndarray) -> Proposals:
        workspace = run_until(Step.CANDIDATES, self._runnable, pixels)
        found = workspace.proposals
        log_odds, cells = found["score"] / LOG_ODDS_UNITS, int(workspace.plan["peaks"])
        return Proposals(edges_of(found), log_odds, workspace.pyramid.copy(), cells)

    def finished(
        self, stream: ImageStream, mined: SamplePool, held_out: SamplePool, rng: np.random.Generator
    ) -> LearnedChannels:
        return self._tuner.channels

    def background_scores(self) -> np.ndarray:
        return self._tuner.background_scores()

    def state(self) -> dict[str, np.ndarray]:
        return {f"channel_{name}": array for name, array in self._tuner.state().items()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._tuner.restore({name.removeprefix("channel_"): state[name] for name in state if "channel_" in name})
        self._use_tuned()
        self.rounds_done = self._tuner.steps // self._steps
