"""One training run, step by step: the focus of attention, the descriptor, then the exemplar stages."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import repeat
from operator import call
from typing import Any

import numpy as np

from exdet.errors import ExdetError
from exdet.layout import STUMPS_PER_GATE
from exdet.parallel import Map
from exdet_export.classifier import Classifier
from exdet_export.quantise import quantise
from exdet_trainer import focus
from exdet_trainer.data import Photo
from exdet_trainer.descriptor import batches
from exdet_trainer.descriptor.learner import BATCH, DEEP, SHALLOW, Learner
from exdet_trainer.descriptor.optimiser import paces_at
from exdet_trainer.design import Design
from exdet_trainer.progress import Progress
from exdet_trainer.settings import Settings
from exdet_trainer.shards import Shard, best_per_object, joined, scan_sheet
from exdet_trainer.sheets import Order, Sheets
from exdet_trainer.stages import Lesson, learn_stages
from exdet_trainer.symmetry import Symmetry
from exdet_trainer.tuning import with_floors

# At effort 1:
ROUND_OBJECTS, ROUND_PIXELS = 2000, (50e6, 80e6)  # a round has sheets for this many objects, within these pixels
FOCUS_GATES = (4, 16, 64)  # after each round of mining
FOCUS_ALARMS = 8000  # mined for each window in such a round
ROUNDS, STEPS = 6, 450  # of the descriptor's training
MANY_OBJECTS = 8000  # a larger set gets more rounds
ALARMS = 24_000  # kept in such a round
EXEMPLARS = 40

DOUBT = 1.0  # a false alarm with higher log-odds, on a photo that has labels, may be an object that has none
HELD_OUT_PIXELS = 20e6
FOCUS_WEIGHT, SECOND_LOOK, CANDIDATE_OVERLAP = 0.9, 0.0, 0.75
SECONDS = {"pixel": 2e-8, "stump": 4e-3, "patch pixel": 8e-8, "exemplar": 0.08}  # for the time estimate


class Run:
    """Sizes here are in the pixels of the sheets, which are `design.shrink` times smaller than the photos."""

    def __init__(
        self,
        photos: Sequence[Photo],
        held_out: Sequence[Photo],
        class_names: list[str],
        design: Design,
        symmetry: Symmetry,
        settings: Settings,
        map_: Map,
        progress: Progress,
    ) -> None:
        self.photos, self.held_out, self.settings, self.symmetry = photos, held_out, settings, symmetry
        self._map, self._progress, self.shrink = map_, progress, design.shrink
        self.design = replace(design, windows=[replace(w, min_size=w.min_size / self.shrink) for w in design.windows])
        self.sheets = Sheets(photos, self.shrink, symmetry)
        self.learner = Learner(
            design.patch, DEEP if settings.effort >= 2 else SHALLOW, len(class_names), self._rng("filters")
        )
        self.classifier = Classifier(
            class_names,
            [focus.untrained(window) for window in self.design.windows],
            design.patch,
            focus_weight=FOCUS_WEIGHT,
            second_look=SECOND_LOOK,
            candidate_overlap=CANDIDATE_OVERLAP,
            mirror_look=symmetry.mirror,
            merge_overlap=design.merge_overlap,
            merge_cover=design.merge_cover,
        )
        self.classifier = settings.shaped(self.classifier)
        self.has_cascades = self.has_focus = False
        objects = sum(int((~photo.ignore).sum()) for photo in photos)
        rounds = ROUNDS * settings.effort * min(max(objects / MANY_OBJECTS, 1) ** 0.5, 3)
        self.rounds, self.rounds_done = max(round(rounds), 2), 0
        self.steps = max(round(STEPS * rounds / self.rounds), 1)
        self.rounds *= settings.learns_descriptor
        self.scale = min(max(settings.effort, 0.1), 1)  # less effort also means smaller rounds
        self.gates = [max(round(gates * self.scale**0.5), 2) for gates in FOCUS_GATES]
        self.gates += self.gates[-1:] * (settings.effort >= 2)
        self.exemplars = settings.exemplars or round(EXEMPLARS * (self.scale * min(len(class_names), 9)) ** 0.5)
        self.pixels = self.scale * float(np.clip(self.sheets.pixels_for(ROUND_OBJECTS), *ROUND_PIXELS))
        self._room = np.empty(int(2.5 * self.pixels) + (32 << 20), np.uint8)

    def megabytes(self) -> int:
        return round(300 + (len(self._room) >> 20), -2)

    def work(self) -> tuple[float, float]:
        """The whole run's, and what is done."""
        mining = SECONDS["pixel"] * self.pixels
        stumps = SECONDS["stump"] * STUMPS_PER_GATE * sum(self.gates) * len(self.design.windows)
        first, each = len(self.gates) * mining + stumps, mining + self.steps * self._step_seconds()
        last = mining + SECONDS["exemplar"] * self.exemplars
        return first + self.rounds * each + 1.5 * last, self.has_focus * first + self.rounds_done * each

    def _step_seconds(self) -> float:
        return SECONDS["patch pixel"] * BATCH * self.design.patch.width * self.design.patch.height

    def hurry(self, progress: Progress) -> None:
        """Make the last step short, and give it a descriptor if there is none yet."""
        self._progress, self.scale, self.pixels = progress, self.scale / 4, self.pixels / 4
        self.steps = min(self.steps, 150)
        if self.rounds and not self.rounds_done:
            self.rounds = 1
            self.learn_descriptor()
        self.exemplars, self.held_out = min(self.exemplars, 12), self.held_out[:: len(self.held_out) // 40 + 1]

    def _rng(self, purpose: str, number: int = 0) -> np.random.Generator:
        """Each step has a stream of its own, so a resumed run draws what an unbroken one would."""
        return np.random.default_rng([self.settings.seed, number, *purpose.encode()])

    def _tick(self, seconds: float) -> Callable[[], None]:
        return partial(self._progress.advance, seconds)

    def _each_sheet(
        self, work: Callable[..., Any], quota: int, rng: np.random.Generator, share: float = 1
    ) -> Iterator[Any]:
        """`work(sheet, its part of the quota, rng)` for a round of sheets, or a share of one."""
        orders = self.sheets.orders(share * self.pixels, rng)
        most, tick = (
            int(quota * self.scale / len(orders)) + 1,
            self._tick(SECONDS["pixel"] * share * self.pixels / len(orders)),
        )

        def one(order: Order) -> Any:
            tick()
            return work(self.sheets.make(order), most, np.random.default_rng(order.seed + 1))

        return self._map(one, orders)

    def learn_focus(self) -> None:
        self._progress.enter("focus of attention")
        rng, windows = self._rng("focus"), self.design.windows
        pools: list[list[focus.Samples]] = [[] for _ in windows]
        for number, gates in enumerate(self.gates):
            harvest = partial(focus.harvest, quantise(self.classifier), self.design, number > 0)
            found = zip(*self._each_sheet(harvest, FOCUS_ALARMS, rng), strict=True)
            pools = [[focus.pooled([*old, *new], rng)] for old, new in zip(pools, found, strict=True)]
            learn = partial(focus.learn_cascade, gates, self._tick(SECONDS["stump"]))
            jobs = map(partial, repeat(learn), windows, (pool for (pool,) in pools), rng.spawn(len(windows)))
            cascades = list(self._map(call, jobs))
            self.classifier, self.has_cascades = replace(self.classifier, cascades=cascades), True
        self.has_focus = True

    def _mine(self, rng: np.random.Generator) -> Shard:
        shard = joined(self._each_sheet(partial(scan_sheet, quantise(self.classifier)), ALARMS, rng), self._room)
        if not len(shard.objects):
            least = max(window.min_size for window in self.design.windows) * self.shrink
            raise ExdetError(
                f"no labelled object is {least:.0f} px tall or more; lower --min-size, or use larger photos"
            )
        return shard

    @cached_property
    def held_out_shard(self) -> Shard:
        model, sheets = quantise(self.classifier), Sheets(self.held_out, self.shrink, self.symmetry)
        orders = sheets.orders(min(HELD_OUT_PIXELS, sheets.pixels()), self._rng("held out"))
        shards = self._map(
            lambda order: scan_sheet(model, sheets.make(order, varied=False), 100, np.random.default_rng(0)), orders
        )
        return joined(shards, np.empty(int(2.5 * HELD_OUT_PIXELS) + (32 << 20), np.uint8))

    def _log_odds(self, shard: Shard, samples: np.ndarray) -> np.ndarray:
        """That each sample is an object, by the descriptor's head."""
        model, layers = quantise(self.classifier), self.classifier.layers
        if not layers:  # in the first round
            return np.zeros(len(samples))
        parts = np.array_split(samples, len(samples) // 500 + 1)
        logits = self._map(lambda part: self.learner.logits(layers, shard.descriptors(model, part)), parts)
        return np.concatenate(list(logits)).max(axis=1)

    def _without_doubtful(self, shard: Shard) -> tuple[Shard, np.ndarray]:
        """The shard less the false alarms that may be unlabelled objects, and the log-odds of the others."""
        log_odds = self._log_odds(shard, shard.alarms)
        trusted = shard.alarms["is_certain"] | (log_odds < DOUBT)
        return replace(shard, alarms=shard.alarms[trusted]), log_odds[trusted]

    def learn_descriptor(self) -> None:
        number, rng = self.rounds_done, self._rng("descriptor", self.rounds_done)
        self._progress.enter(f"round {number + 1} of {self.rounds}")
        (shard, log_odds), model = self._without_doubtful(self._mine(rng)), quantise(self.classifier)
        hardness = 0.03 + np.sqrt(0.5 + 0.5 * np.tanh(log_odds / 2))
        drawn = batches.draw(model, shard, hardness, self.steps * BATCH, self.symmetry, rng)
        paces = paces_at(number * self.steps + np.arange(self.steps), self.rounds * self.steps)
        layers = self.learner.train(model, shard, drawn, paces, rng, self._map, self._tick(self._step_seconds()))
        self.classifier, self.rounds_done = replace(self.classifier, layers=layers), number + 1
        held_out = self.held_out_shard
        if len(held_out.objects):
            alarms = np.sort(self._log_odds(held_out, held_out.alarms))[::-1][held_out.sheets :]
            found = best_per_object(held_out.hits, self._log_odds(held_out, held_out.hits)) > alarms.max(
                initial=-np.inf
            )
            share = found.sum() / len(held_out.objects)
            self._progress.say(
                f"round {number + 1} of {self.rounds}: locates {share:.0%} of held-out objects, one false alarm a photo"
            )

    def learn_exemplars(self) -> Shard:
        """Also gives the shard that they were learned on."""
        self._progress.enter("exemplars")
        rng = self._rng("exemplars")
        mined = self._mine(rng)
        shard, log_odds = self._without_doubtful(mined)
        shard = replace(shard, alarms=shard.alarms[np.argsort(-log_odds, kind="stable")])
        teacher = partial(self.learner.logits, self.classifier.layers) if self.rounds else None
        lesson = Lesson(shard, self.held_out_shard, self.photos, teacher, self.exemplars, self.scale)
        tick = self._tick(SECONDS["exemplar"])
        self.classifier = learn_stages(self.classifier, lesson, self.settings, rng, self._map, tick)
        return mined

    def set_floors(self, mined: Shard) -> None:
        """Mining wanted many false alarms; a finished model wants to reject windows as early as it can."""
        if self.sheets.are_crops:  # nothing shows how objects score in their real surroundings, so leave room
            return
        self.classifier = with_floors(self.classifier, mined, self.held_out_shard, self.settings.focus_recall)
        harvest = partial(focus.harvest, quantise(self.classifier), self.design, True)
        found = zip(*self._each_sheet(harvest, FOCUS_ALARMS, self._rng("floors"), share=0.4), strict=True)
        cells = (np.concatenate([rows for each in own for rows in (each.positives, each.negatives)]) for own in found)
        self.classifier = replace(self.classifier, cascades=list(map(focus.tightened, self.classifier.cascades, cells)))

    def in_photo_pixels(self, classifier: Classifier) -> Classifier:
        cascades = [
            replace(c, window=replace(c.window, min_size=c.window.min_size * self.shrink)) for c in classifier.cascades
        ]
        return replace(classifier, cascades=cascades)
