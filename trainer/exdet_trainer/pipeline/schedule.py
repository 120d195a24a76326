"""How much a run does, from its effort and its data, and how long that should take."""

from dataclasses import dataclass, replace

import numpy as np

from exdet_export.classifier import Patch
from exdet_trainer.augment.sampler import Sampler
from exdet_trainer.augment.stream import SECONDS_PER_PIXEL
from exdet_trainer.descriptor.learner import BATCH
from exdet_trainer.options.settings import Settings

# At effort 1:
EPOCH_OBJECTS, EPOCH_AREA = 2000, (50e6, 80e6)  # an epoch has images for this many objects, within these pixels
ROUNDS, STEPS = 6, 450  # a round mines an epoch, and trains the descriptor on it for this many steps
MANY_OBJECTS, MOST_EXTRA = 8000, 3  # a larger set gets more rounds, by the root of its size, up to this many times
EXEMPLARS, MANY_CLASSES = 40, 9  # for one class, and more by the root of the classes, up to this many

HURRIED_SHARE, HURRIED_STEPS, HURRIED_EXEMPLARS, HURRIED_PHOTOS = 0.25, 150, 12, 40  # a few seconds' work after Ctrl-C
SECONDS_PER_PATCH_PIXEL, SECONDS_PER_EXEMPLAR = 8e-8, 0.08
FINISHING = 1.5  # times the exemplars' seconds, for tightening and calibration too


@dataclass(frozen=True)
class Schedule:
    rounds: int  # 0 when the descriptor is not learned
    steps: int
    exemplars: int
    epoch_area: float
    sample_scale: float
    step_seconds: float

    @classmethod
    def of(cls, settings: Settings, sampler: Sampler, patch: Patch, classes: int) -> "Schedule":
        objects, scale = sum(int((~photo.ignore).sum()) for photo in sampler.photos), settings.sample_scale
        due = ROUNDS * settings.effort * min(max(objects / MANY_OBJECTS, 1) ** 0.5, MOST_EXTRA)
        rounds = max(round(due), 2)
        return cls(
            rounds=rounds * settings.learns_descriptor,
            steps=max(round(STEPS * due / rounds), 1),
            exemplars=settings.exemplars or round(EXEMPLARS * (scale * min(classes, MANY_CLASSES)) ** 0.5),
            epoch_area=scale * float(np.clip(sampler.area_for(EPOCH_OBJECTS), *EPOCH_AREA)),
            sample_scale=scale,
            step_seconds=SECONDS_PER_PATCH_PIXEL * BATCH * patch.width * patch.height,
        )

    def hurried(self, rounds_done: int) -> "Schedule":
        """With no more rounds, unless the descriptor has had none."""
        return replace(
            self,
            rounds=rounds_done or min(self.rounds, 1),
            steps=min(self.steps, HURRIED_STEPS),
            exemplars=min(self.exemplars, HURRIED_EXEMPLARS),
            epoch_area=self.epoch_area * HURRIED_SHARE,
            sample_scale=self.sample_scale * HURRIED_SHARE,
        )

    @property
    def round_seconds(self) -> float:
        return SECONDS_PER_PIXEL * self.epoch_area + self.steps * self.step_seconds

    @property
    def final_seconds(self) -> float:
        return FINISHING * (SECONDS_PER_PIXEL * self.epoch_area + SECONDS_PER_EXEMPLAR * self.exemplars)
