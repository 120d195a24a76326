"""One training run, step by step: the proposer, the descriptor, then the exemplar stages."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from exdet.errors import ExdetError
from exdet.parallel import Map
from exdet_export.classifier import Classifier, sigmoid
from exdet_export.quantise import quantise
from exdet_trainer.augment.sampler import Sampler
from exdet_trainer.augment.stream import ImageStream
from exdet_trainer.data import Photo
from exdet_trainer.descriptor.learner import DEEP, SHALLOW, Learner
from exdet_trainer.design.shapes import Design
from exdet_trainer.design.symmetry import Symmetry
from exdet_trainer.evaluation.reach import Reach
from exdet_trainer.exemplars.second_opinion import as_second_opinion
from exdet_trainer.exemplars.stages import TrainingSet, learn_stages
from exdet_trainer.mining.miner import mine_epoch, mine_unvaried
from exdet_trainer.mining.pool import SamplePool, average_precision, best_per_object, in_batches, pyramid_buffer
from exdet_trainer.mining.proposer import Proposer
from exdet_trainer.options.settings import Settings
from exdet_trainer.pipeline.schedule import HURRIED_PHOTOS, SECONDS_PER_EXEMPLAR, Schedule
from exdet_trainer.progress import Progress

DOUBT = 1.0  # a hard negative with higher log-odds, on a photo that has labels, may be an object that has none
LEAST_HARDNESS = 0.03  # so that even the easiest negatives are still drawn
RESCORE_FROM = 0.0  # log-odds
BASE_MEGABYTES = 300


class Run:
    """Sizes here are in the pixels of the augmented images, which the proposer has shrunk."""

    def __init__(
        self,
        photos: Sequence[Photo],
        held_out: Sequence[Photo],
        class_names: list[str],
        design: Design,
        symmetry: Symmetry,
        proposer: Proposer,
        settings: Settings,
        map_: Map,
        progress: Progress,
    ) -> None:
        self.photos, self.held_out, self.class_names, self.design = photos, held_out, class_names, design
        self.symmetry, self.proposer, self.settings = symmetry, proposer, settings
        self._map, self._progress = map_, progress
        self._sampler = Sampler(photos, proposer.shrink, symmetry, proposer.tiles_crops)
        patch, for_judging = proposer.judging.patch, replace(settings, effort=proposer.judging.effort)
        self.schedule = Schedule.of(for_judging, self._sampler, patch, len(class_names))
        self.is_deep = for_judging.is_thorough and settings.learns_descriptor
        self.learner = Learner(
            patch, DEEP if self.is_deep else SHALLOW, len(class_names), symmetry, self._rng("filters")
        )
        self.rounds_done = 0
        self._buffer = pyramid_buffer(self.schedule.epoch_area)

    @property
    def classifier(self) -> Classifier:
        """What is learned so far, without exemplar stages."""
        judging = self.proposer.judging
        plain = Classifier(
            self.class_names,
            self.proposer.model,
            judging.patch,
            self.learner.layers,
            rescore_from=RESCORE_FROM,
            calibration=judging.calibration,
            rescore_mirrored=self.symmetry.mirror,
            nms_iou=self.design.nms_iou,
            nms_containment=self.design.nms_containment,
        )
        return self.settings.shaped(plain)

    def megabytes(self) -> int:
        return round(int(BASE_MEGABYTES + (len(self._buffer) >> 20) + self.proposer.megabytes()), -2)

    def seconds(self) -> tuple[float, float]:
        """The whole run's, and those of what is done."""
        schedule, proposer = self.schedule, self.proposer
        each = proposer.round_seconds(schedule.epoch_area), schedule.round_seconds
        whole = np.dot(each, (proposer.rounds, schedule.rounds)) + schedule.final_seconds
        return whole, np.dot(each, (proposer.rounds_done, self.rounds_done))

    @property
    def has_rounds_left(self) -> bool:
        return self.proposer.rounds_done < self.proposer.rounds or self.rounds_done < self.schedule.rounds

    @property
    def next_round(self) -> str:
        return (
            f"round {self.proposer.rounds_done + self.rounds_done + 1} of {self.proposer.rounds + self.schedule.rounds}"
        )

    def learn_round(self) -> None:
        """The proposer's next, or else the descriptor's."""
        proposer = self.proposer
        if proposer.rounds_done < proposer.rounds:
            proposer.learn_round(self._stream, self._rng("focus", proposer.rounds_done))
            vars(self).pop("held_out_pool", None)
        else:
            self._learn_descriptor()

    def _learn_descriptor(self) -> None:
        schedule, rng = self.schedule, self._rng("descriptor", self.rounds_done)
        pool, log_odds = self._without_doubtful(self._mine(rng))
        hardness = LEAST_HARDNESS + np.sqrt(sigmoid(log_odds))
        tick = partial(self._progress.advance, schedule.step_seconds)
        model, total = quantise(self.classifier), schedule.rounds * schedule.steps
        steps = range(self.rounds_done * schedule.steps, (self.rounds_done + 1) * schedule.steps)
        self.learner.train(model, pool, hardness, steps, total, rng, self._map, tick)
        self.rounds_done += 1

    def finish(self) -> Classifier:
        """Learn the exemplar stages and tighten the proposer. The result is in the photos' pixels."""
        self._progress.enter("exemplars")
        rng, schedule = self._rng("exemplars"), self.schedule
        mined = self._mine(rng)
        pool, log_odds = self._without_doubtful(mined)
        training_set = TrainingSet(
            replace(pool, hard_negatives=pool.hard_negatives[np.argsort(-log_odds, kind="stable")]),
            self.held_out_pool,
            self.photos,
            teacher=self.learner.logits if self.learner.layers else None,
            exemplars=schedule.exemplars,
            scale=schedule.sample_scale,
            has_views=len(self.design.anchors) > len(self.class_names),
        )
        tick = partial(self._progress.advance, SECONDS_PER_EXEMPLAR)
        classifier = learn_stages(self.classifier, training_set, self.settings, rng, self._map, tick)
        proposer = self.proposer.finished(self._stream, mined, self.held_out_pool, self._rng("floors"))
        if (judging := self.proposer.judging).is_second_opinion:
            classifier = as_second_opinion(classifier, judging.weight, self.held_out_pool)
        return replace(classifier, proposer=proposer)

    def hurry(self, progress: Progress) -> None:
        """Make `finish` short, and give it a descriptor if there is none yet."""
        self._progress, self.schedule = progress, self.schedule.hurried(self.rounds_done)
        if self.rounds_done < self.schedule.rounds:
            self._learn_descriptor()
        self.held_out = self.held_out[:: len(self.held_out) // HURRIED_PHOTOS + 1]

    def state(self) -> dict[str, np.ndarray]:
        """Between rounds, all that `restore` needs."""
        counts = np.array([self.rounds_done, self.learner.steps])
        return {"counts": counts, **self.proposer.state(), **self.learner.state()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.proposer.restore(state)
        self.rounds_done, steps = state["counts"].tolist()
        self.learner.restore(state, steps)

    def _rng(self, purpose: str, number: int = 0) -> np.random.Generator:
        """Each step has a stream of its own, so a resumed run draws what an unbroken one would.

        A purpose is part of the seed: rewording one changes every model.
        """
        return np.random.default_rng([self.settings.seed, number, *purpose.encode()])

    @property
    def _stream(self) -> ImageStream:
        schedule = self.schedule
        return ImageStream(self._sampler, schedule.epoch_area, schedule.sample_scale, self._map, self._progress)

    def _mine(self, rng: np.random.Generator) -> SamplePool:
        pool = mine_epoch(self.proposer, self._stream, self._buffer, rng)
        if not len(pool.objects):
            least = round(self.proposer.model.min_size * self.proposer.shrink(self.photos[0]))
            raise ExdetError(f"no labelled object is {least} px tall or more; lower --min-size, or use larger photos")
        return pool

    @cached_property
    def held_out_pool(self) -> SamplePool:
        return self.pool_of(self.held_out)

    def pool_of(self, photos: Sequence[Photo]) -> SamplePool:
        return mine_unvaried(self.proposer, self._stream, photos, self._rng("held out"))

    def _log_odds(self, pool: SamplePool, samples: np.ndarray) -> np.ndarray:
        """That each sample is an object, by the descriptor's head."""
        if not self.learner.layers:
            return np.zeros(len(samples))
        model = quantise(self.classifier)

        def logits(batch: np.ndarray) -> np.ndarray:
            return self.learner.logits(pool.descriptors(model, batch))

        return np.concatenate(list(self._map(logits, in_batches(samples)))).max(axis=1)

    def _without_doubtful(self, pool: SamplePool) -> tuple[SamplePool, np.ndarray]:
        """The pool less the hard negatives that may be unlabelled objects, and the log-odds of the others."""
        log_odds = self._log_odds(pool, pool.hard_negatives)
        trusted = pool.hard_negatives["is_certain"] | (log_odds < DOUBT)
        return replace(pool, hard_negatives=pool.hard_negatives[trusted]), log_odds[trusted]

    def located(self) -> float:
        """AP50 on the held-out photos, whatever the class, by the proposer and the descriptor's head together."""
        pool, weight = self.held_out_pool, self.proposer.model.weight
        positives, negatives = (
            self.proposer.judging.weight * self._log_odds(pool, samples) + weight * samples["log_odds"]
            for samples in (pool.positives, pool.hard_negatives)
        )
        ap50 = average_precision(best_per_object(pool.positives, positives), negatives, len(pool.objects))
        return ap50 * self._share_searched()

    def _share_searched(self) -> float:
        """Of the held-out objects. Mining leaves out the others, which a figure must count as missed."""
        proposer = self.proposer
        short = [Reach(proposer.model.min_size * proposer.shrink(p)).under_search(p)[~p.ignore] for p in self.held_out]
        return 1 - sum(map(sum, short)) / max(sum(map(len, short)), 1)
