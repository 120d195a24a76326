"""The size at which the learned channels see a frame, worked out from the labelled boxes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exdet.rules import FINEST_STEP
from exdet.workspace import POSE_SHIFT
from exdet_trainer.data import Photo
from exdet_trainer.geometry import areas, sizes

# Sizes are roots of areas, in pixels of the network's input. Frame time grows with the square of the resolution.
AMPLE_SIZE, SMALL_QUANTILE = 32, 0.25  # more resolution is of no use once the small objects have this size
USUAL_RESOLUTIONS = 224, 352  # below, large objects lose their detail; above, accuracy hardly pays for the time
TELLING_RESOLUTION = 304  # the least with several classes, which may differ only in details
LEAST_MEDIAN = 13  # but objects that would mostly be smaller get whatever resolution they need
MOST_RESOLUTION = 2048
MIN_HEIGHT, SHORTEST_QUANTILE = 16, 0.01  # objects are searched from this height, or from the shortest labelled ones'
LEAST_ZOOM = 0.5  # of those in training. Nothing smaller is learned, so a search for it must enlarge the frame
MOST_ZOOM = (1 << POSE_SHIFT) / FINEST_STEP


@dataclass(frozen=True)
class Framing:
    resolution: float  # the root of the input's area, for a typical photo
    photo_side: float  # the same of that photo
    min_size: float  # in its pixels
    median_size: float  # of the objects, in the input's
    follows_frame: bool  # whether any other frame is brought to the same resolution, or shrunk by the same factor

    @classmethod
    def of(cls, photos: Sequence[Photo], resolution: float | None, min_size: float | None) -> "Framing":
        labelled = [photo for photo in photos if (~photo.ignore).any()]
        side = float(np.median([photo.side for photo in labelled]))
        boxes = np.concatenate([p.boxes[~p.ignore] * (1 if min_size else side / p.side) for p in labelled])
        small, median = np.quantile(np.sqrt(areas(boxes)), [SMALL_QUANTILE, 0.5]) / side
        if resolution is None:
            asked = MIN_HEIGHT / 2 * side / min_size if min_size else 0
            has_classes = len(np.unique(np.concatenate([photo.class_ids for photo in labelled]))) > 1
            usual = max(np.clip(AMPLE_SIZE / small, *USUAL_RESOLUTIONS), TELLING_RESOLUTION * has_classes)
            resolution = max(usual, LEAST_MEDIAN / median, asked)
        resolution = float(min(resolution, MOST_RESOLUTION, MOST_ZOOM * side))
        shortest = float(np.quantile(sizes(boxes)[:, 1], SHORTEST_QUANTILE))
        least = float(np.clip(MIN_HEIGHT * side / resolution, LEAST_ZOOM * shortest, shortest))
        return cls(resolution, side, min_size or least, median * resolution, follows_frame=min_size is None)

    def zoom(self, photo: Photo) -> float:
        """From the photo's pixels to the input's."""
        return min(self.resolution / (photo.side if self.follows_frame else self.photo_side), MOST_ZOOM)
