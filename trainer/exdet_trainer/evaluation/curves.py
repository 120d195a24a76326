"""Precision, recall and false alarms at every threshold, and the figures that sum them up."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

MISS_RATE_POINTS = np.logspace(-2, 0, 9)  # false alarms per image, as the Caltech pedestrian benchmark samples them
SMALLEST_MISS_RATE = 1e-4  # keeps the logarithm finite


class OperatingPoint(NamedTuple):
    precision: float
    recall: float
    false_per_image: float


@dataclass(frozen=True, eq=False)
class Curve:
    """A point for each distinct confidence, highest first, counting the detections at or above it. Shares are 0..1."""

    confidence: np.ndarray
    hits: np.ndarray
    false_alarms: np.ndarray
    object_count: int
    photo_count: int

    @classmethod
    def of(cls, confidence: np.ndarray, is_hit: np.ndarray, object_count: int, photo_count: int) -> "Curve":
        levels, level_of = np.unique(-confidence, return_inverse=True)
        hits, false_alarms = (np.bincount(level_of[rows], minlength=len(levels)).cumsum() for rows in (is_hit, ~is_hit))
        return cls(-levels, hits, false_alarms, object_count, photo_count)

    @property
    def precision(self) -> np.ndarray:
        return self.hits / (self.hits + self.false_alarms)

    @property
    def recall(self) -> np.ndarray:
        return self.hits / max(self.object_count, 1)

    @property
    def false_per_image(self) -> np.ndarray:
        return self.false_alarms / max(self.photo_count, 1)

    @property
    def ap50(self) -> float:
        """The area under the precision-recall curve, with each dip filled to the best precision beyond it."""
        envelope = np.maximum.accumulate(self.precision[::-1])[::-1]
        return float(np.sum(envelope * np.diff(self.recall, prepend=0)))

    @property
    def lamr(self) -> float:
        """The log-average miss rate from 0.01 to 1 false alarms per image."""
        miss_rates = [max(1 - self.recall_at(rate), SMALLEST_MISS_RATE) for rate in MISS_RATE_POINTS]
        return float(np.exp(np.mean(np.log(miss_rates))))

    def recall_at(self, false_per_image: float) -> float:
        points = self._points_within(false_per_image)
        return float(self.recall[points - 1]) if points else 0.0

    def counts_at(self, threshold: float) -> tuple[int, int]:
        """The hits and the false alarms with confidences of `threshold` and above."""
        last = np.count_nonzero(self.confidence >= np.float32(threshold)) - 1
        return (int(self.hits[last]), int(self.false_alarms[last])) if last >= 0 else (0, 0)

    def at(self, threshold: float) -> OperatingPoint:
        """How a detector does that keeps confidences of `threshold` and above."""
        hits, false = self.counts_at(threshold)
        precision = hits / (hits + false) if hits + false else 1.0
        return OperatingPoint(precision, hits / max(self.object_count, 1), false / max(self.photo_count, 1))

    def threshold_for_best_f1(self, recall_weight: float = 1) -> float:
        """With `recall_weight` 2, for the best F2, in which recall matters twice as much as precision."""
        if not self.hits.any():
            return self._threshold_keeping(0)
        merit = self.hits / (self.hits + self.false_alarms + recall_weight**2 * self.object_count)
        return self._threshold_keeping(int(np.argmax(merit)) + 1)

    def threshold_for_recall(self, recall: float) -> float:
        """A threshold that finds this share of the objects, or as many as can be found, with fewest false alarms."""
        if not self.hits.any():
            return self._threshold_keeping(0)
        return self._threshold_keeping(int(np.searchsorted(self.recall, min(recall, self.recall[-1]))) + 1)

    def threshold_for_false_alarms(self, per_image: float) -> float:
        """The lowest threshold that gives at most this many false alarms per image."""
        return self._threshold_keeping(self._points_within(per_image))

    def _points_within(self, false_per_image: float) -> int:
        return int(np.searchsorted(self.false_alarms, false_per_image * self.photo_count, side="right"))

    def _threshold_keeping(self, points: int) -> float:
        """The confidence of the last point kept; just above the first, to keep none."""
        if points:
            return float(self.confidence[points - 1])
        return float(np.nextafter(self.confidence[0], np.float32(2))) if len(self.confidence) else 1.0
