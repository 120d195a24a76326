"""Work through an epoch of augmented images on all cores, holding only a few at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from exdet.parallel import Map
from exdet_trainer.augment.image import LabelledImage
from exdet_trainer.augment.sampler import ImageSpec, Sampler
from exdet_trainer.progress import Progress

SECONDS_PER_PIXEL = 2e-8  # to make and scan it, for the time estimate
Result = TypeVar("Result")


@dataclass(frozen=True)
class ImageStream:
    sampler: Sampler
    area: float  # of an epoch, in pixels
    scale: float  # an epoch's share of a full one's samples
    map_: Map
    progress: Progress

    def epoch(
        self,
        work: Callable[[LabelledImage, int, np.random.Generator], Result],
        quota: int,
        rng: np.random.Generator,
        share: float = 1,
    ) -> Iterator[Result]:
        """`work(image, its part of the quota, rng)` for each image of a new epoch, or of a share of one."""
        specs = self.sampler.draw(share * self.area, rng)
        most = int(quota * self.scale / len(specs)) + 1

        def one(spec: ImageSpec) -> Result:
            self.progress.advance(SECONDS_PER_PIXEL * share * self.area / len(specs))
            return work(self.sampler.make(spec), most, np.random.default_rng(spec.seed + 1))

        return self.map_(one, specs)
