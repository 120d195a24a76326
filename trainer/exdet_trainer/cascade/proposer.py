"""The stump cascade as a `Proposer`: mine, learn a longer cascade, and again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from exdet.layout import STUMPS_PER_STAGE
from exdet.workspace import SMALLEST_CELL
from exdet_export.cascade import VOTE_UNITS, Cascade, StumpCascades
from exdet_export.classifier import Classifier
from exdet_export.quantise import quantise
from exdet_trainer.augment.stream import SECONDS_PER_PIXEL, ImageStream
from exdet_trainer.cascade.samples import Samples, gather_samples, pooled
from exdet_trainer.cascade.scan import Scan
from exdet_trainer.cascade.stumps import learn_cascade
from exdet_trainer.cascade.thresholds import last_threshold, with_early_rejection, with_last_threshold
from exdet_trainer.cascade.windows import OBJECT_CELLS, most_shrink, window_for
from exdet_trainer.data import Photo
from exdet_trainer.design.shapes import Design
from exdet_trainer.geometry import sizes
from exdet_trainer.mining.pool import SamplePool
from exdet_trainer.mining.proposer import Judging, Proposals
from exdet_trainer.options.settings import Settings

STAGES = (4, 16, 64)  # after each epoch of mining, at effort 1; a thorough run repeats the last
NEGATIVES = 8000  # mined for each window in a full epoch
TIGHTENING_SHARE = 0.4  # of an epoch
WEIGHT, PROPOSAL_IOU = 0.9, 0.75  # as in `StumpCascades`
CALIBRATION = 0.8, -1.5
SECONDS_PER_STUMP = 4e-3
_CHECKPOINT_NAMES = {"stumps": "stumps", "floors": "reject_below", "zeros": "even_odds"}  # in the file, and here


class CascadeProposer:
    rounds, base_terms, tiles_crops = 1, "", True

    def __init__(self, design: Design, settings: Settings) -> None:
        self.rounds_done, self.judging = 0, Judging(design.patch, settings.effort, 1, False, CALIBRATION)
        self._design, self._recall = design, settings.focus_recall
        windows = [window_for(anchor, settings.cells or OBJECT_CELLS) for anchor in design.anchors]
        self._shrink = design.shrink(min(window.min_size for window in windows), min(map(most_shrink, windows)))
        self.model = StumpCascades.untrained(windows, weight=WEIGHT, iou=PROPOSAL_IOU).scaled(1 / self._shrink)
        self._windows = [cascade.window for cascade in self.model.cascades]
        self._stages = [max(round(stages * settings.sample_scale**0.5), 2) for stages in STAGES]
        self._stages += self._stages[-1:] * settings.is_thorough
        self._use(self.model.cascades)
        self.is_usable = False

    def _use(self, cascades: list[Cascade]) -> None:
        self.model = replace(self.model, cascades=cascades)
        self._runnable, self.is_usable = quantise(Classifier(["object"], self.model, self._design.patch)), True

    def shrink(self, photo: Photo) -> float:
        return self._shrink

    def out_of_reach(self, photos: Sequence[Photo]) -> float:
        """The share of objects that have too few pixels for its cells."""
        heights = np.concatenate([sizes(photo.boxes[~photo.ignore])[:, 1] for photo in photos])
        return float(np.mean(heights < SMALLEST_CELL * min(window.object_height for window in self._windows)))

    def summary(self) -> str:
        shapes = (f"{w.aspect:.2f}:1 from {w.min_size * self._shrink:.0f} px tall" for w in self._windows)
        return f"stump cascade, shapes: {', '.join(shapes)}"

    def megabytes(self) -> float:
        return 0

    def round_seconds(self, epoch_area: float) -> float:
        stumps = STUMPS_PER_STAGE * sum(self._stages) * len(self._windows)
        return SECONDS_PER_PIXEL * epoch_area * len(self._stages) + SECONDS_PER_STUMP * stumps

    def learn_round(self, stream: ImageStream, rng: np.random.Generator) -> None:
        kept: list[list[Samples]] = [[] for _ in self._windows]
        for stages in self._stages:
            mined = self._mine(stream, rng)
            kept = [[pooled([*old, *new], rng)] for old, new in zip(kept, mined, strict=True)]
            del mined  # boosting needs the memory
            self._use(self._boosted([samples for (samples,) in kept], stages, stream, rng))
        self.rounds_done = 1

    def _mine(self, stream: ImageStream, rng: np.random.Generator, share: float = 1) -> list[tuple[Samples, ...]]:
        """For each window, its samples from each image. Negatives are random until there is a cascade to fool."""
        gather = partial(gather_samples, self._runnable, self._windows, self._design.anchors, self.is_usable)
        return list(zip(*stream.epoch(gather, NEGATIVES, rng, share), strict=True))

    def _boosted(
        self, samples: list[Samples], stages: int, stream: ImageStream, rng: np.random.Generator
    ) -> list[Cascade]:
        rngs, tick = rng.spawn(len(samples)), partial(stream.progress.advance, SECONDS_PER_STUMP)

        def learn(index: int) -> Cascade:
            return learn_cascade(self._windows[index], samples[index], stages, rngs[index], tick)

        return list(stream.map_(learn, range(len(samples))))

    def propose(self, pixels: np.ndarray) -> Proposals:
        scan = Scan(self._runnable, pixels)
        log_odds, positions = scan.workspace.proposals["score"] / VOTE_UNITS, int(scan.extents.prod(axis=1).sum())
        return Proposals(scan.boxes(*scan.proposed()), log_odds, scan.workspace.pyramid.copy(), positions)

    def finished(
        self, stream: ImageStream, mined: SamplePool, held_out: SamplePool, rng: np.random.Generator
    ) -> StumpCascades:
        if not stream.sampler.are_crops:  # crops do not show how objects score in their real surroundings
            self._tighten(stream, mined, held_out, rng)
        return replace(self.model.scaled(self._shrink), frame_side=self._design.frame_side, finds_crowds=True)

    def _tighten(self, stream: ImageStream, mined: SamplePool, held_out: SamplePool, rng: np.random.Generator) -> None:
        votes = last_threshold(mined, held_out, self._recall)
        self._use([with_last_threshold(cascade, votes) for cascade in self.model.cascades])
        cells = (
            np.concatenate([rows for samples in by_image for rows in (samples.positives, samples.negatives)])
            for by_image in self._mine(stream, rng, TIGHTENING_SHARE)
        )
        self._use(list(map(with_early_rejection, self.model.cascades, cells)))

    def background_scores(self) -> np.ndarray:
        return np.empty(0)

    def state(self) -> dict[str, np.ndarray]:
        return {
            f"{name}{index}": getattr(cascade, field)
            for index, cascade in enumerate(self.model.cascades)
            for name, field in _CHECKPOINT_NAMES.items()
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.rounds_done = 1
        self._use(
            [
                Cascade(window, **{field: state[f"{name}{index}"] for name, field in _CHECKPOINT_NAMES.items()})
                for index, window in enumerate(self._windows)
            ]
        )
