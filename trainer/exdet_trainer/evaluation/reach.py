"""Which objects a search cannot be expected to find, for their size. Figures count them all the same."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from exdet.detector import Detector
from exdet.rules import AMPLE_HEIGHT, FINEST_STEP
from exdet.workspace import POSE_SHIFT
from exdet_trainer.data import Photo
from exdet_trainer.data.wording import counted, listed
from exdet_trainer.geometry import areas, sizes
from exdet_trainer.mining.matching import SIZE_SLACK

LEAST_SEEN = 6  # the root of an object's area, in pixels of the learned channels' input, whose cells are 8 apart
LEAST_SHRINK = FINEST_STEP / (1 << POSE_SHIFT)
LEAST_MIN_SIZE = 4  # that training takes
_CLOSER = "move the camera closer"


@dataclass(frozen=True)
class Reach:
    default_size: float  # the least height searched,
    frame_side: float = 0  # in a frame with this root of its area, and in proportion in others; 0 if in any
    shrink: float = 0  # of such a frame, for the learned channels; 0 for the cascade
    finest_size: float = 0  # the cascade's, in any frame
    given_size: float | None = None  # the `min_size` that was asked for
    others: tuple[tuple[int, "Reach"], ...] = ()  # of the classes that another part of the model finds, by their ids

    @classmethod
    def of(cls, detector: Detector, min_size: float | None = None) -> "Reach":
        side, steps = int(detector.model["frame_side"].sum()), detector.model["channels"]["step"]
        finest = 0 if len(steps) else detector.finest_size
        return cls(detector.min_size, side, int(steps.sum()) / (1 << POSE_SHIFT), finest, min_size)

    def searched(self, photo: Photo) -> float:
        """The least height, in this photo's pixels."""
        return max(self.given_size or self.default_size * self._scale(photo), self.finest_size, 1)

    def zoom(self, photo: Photo) -> float:
        """From the photo's pixels to those of the learned channels' input."""
        usual, ratio = self.shrink * self._scale(photo), self.searched(photo) / self.default_size / self._scale(photo)
        return 1 / max(usual * ratio if ratio < 1 else max(usual, self.searched(photo) / AMPLE_HEIGHT), LEAST_SHRINK)

    def under_search(self, photo: Photo) -> np.ndarray:
        """Which of its boxes are too short to be proposed."""
        return sizes(photo.boxes)[:, 1] < SIZE_SLACK * self._by_box(photo, lambda reach: reach.searched(photo))

    def too_fine(self, photo: Photo) -> np.ndarray:
        """Which have too few pixels as the learned channels see them."""
        least = self._by_box(photo, lambda reach: LEAST_SEEN / reach.zoom(photo) if reach.shrink else 0)
        return np.sqrt(areas(photo.boxes)) < least

    def _by_box(self, photo: Photo, figure: Callable[["Reach"], float]) -> np.ndarray:
        figures = np.full(len(photo.boxes), float(figure(self)))
        for class_id, reach in self.others:
            figures[photo.class_ids == class_id] = figure(reach)
        return figures

    def heights(self, photos: Sequence[Photo]) -> str:
        """The least that are searched in these photos, in words."""
        searched = [round(reach.searched(photo)) for reach in (self, *dict(self.others).values()) for photo in photos]
        searched = searched or [round(self.given_size or self.default_size)]
        low, high = min(searched), max(searched)
        return f"{low} px" if low == high else f"{low}-{high} px"

    def warnings(self, photos: Sequence[Photo], class_names: Sequence[str]) -> list[str]:
        """A sentence for each way in which some labelled objects are out of reach."""
        fine = {photo: self.too_fine(photo) & ~photo.ignore for photo in photos}
        short = {photo: self.under_search(photo) & ~photo.ignore & ~fine[photo] for photo in photos}
        fine, short = ({photo: rows for photo, rows in each.items() if rows.any()} for each in (fine, short))
        total, lines = sum(int((~photo.ignore).sum()) for photo in photos), []
        if short:
            least = min(sizes(photo.boxes[rows])[:, 1].min() for photo, rows in short.items())
            cause = f"the search starts at {self.heights(list(short))} tall, and the shortest has {least:.0f}"
            can_fall = max(map(self.searched, short)) >= LEAST_MIN_SIZE + 1
            lines.append(_warning(short, total, class_names, cause, "lower --min-size" if can_fall else _CLOSER))
        if fine:
            can_rise = any(self.zoom(photo) * LEAST_SHRINK < 1 for photo in fine)
            how = "at the learned channels' resolution" if can_rise else f"even enlarged {1 / LEAST_SHRINK:.0f} times"
            cause = f"they are under {LEAST_SEEN} px {how}"
            lines.append(_warning(fine, total, class_names, cause, "raise --resolution" if can_rise else _CLOSER))
        return lines

    def _scale(self, photo: Photo) -> float:
        return photo.side / self.frame_side if self.frame_side else 1


def _warning(chosen: dict[Photo, np.ndarray], total: int, class_names: Sequence[str], cause: str, remedy: str) -> str:
    counts = np.bincount(np.concatenate([photo.class_ids[rows] for photo, rows in chosen.items()]))
    classes = (f"{class_names[i]} {counts[i]}" for i in np.argsort(-counts, kind="stable") if counts[i])
    where = f"{listed(classes)}; " * (len(class_names) > 1) + f"in {listed((photo.name for photo in chosen), 2)}"
    which = f"{counts.sum()} of {counted(total, 'object')} ({where})"
    return f"Out of reach: {which}, as {cause}. To reach more, {remedy}."
