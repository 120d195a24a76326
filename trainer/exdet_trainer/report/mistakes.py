"""The misses and false alarms at a model's threshold, each with its likely cause."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from exdet_trainer.data import Photo
from exdet_trainer.evaluation import ModelEvaluation, Outcome
from exdet_trainer.evaluation.matching import MATCH_IOU
from exdet_trainer.geometry import iou

NEAR_IOU = 0.2
MOST_EXPLAINED = 2000  # of each kind; with more, an even sample stands for the rest


class Cause(StrEnum):
    SMALL = "smaller than was searched"
    WEAK = "under the threshold"
    CUT = "at the photo's edge"
    UNSEEN = "not found"
    CLASS = "classes confused"
    PLACE = "badly placed, or a repeat"
    BACKGROUND = "nothing labelled here"


@dataclass(frozen=True, eq=False)
class Mistake:
    photo: Photo
    box: np.ndarray
    class_id: int
    confidence: float  # 0 for an object that nothing found
    cause: Cause


def misses_of(result: ModelEvaluation) -> list[Mistake]:
    """Worst first: the least confident, and among equals the tallest."""
    objects, shown = result.evaluation.objects, result.evaluation.detections
    kept = np.flatnonzero((shown.confidence >= result.threshold) & (shown.outcome == Outcome.FALSE))
    confidence, heights = np.nan_to_num(objects.confidence), objects.xyxy[:, 3] - objects.xyxy[:, 1]
    order = np.lexsort((-heights, confidence))
    found = []
    for row in _some(order[(~objects.ignore & (confidence < np.float32(result.threshold)))[order]]):
        photo, box = result.dataset.photos[objects.photo[row]], objects.xyxy[row]
        others = kept[(shown.photo[kept] == objects.photo[row]) & (shown.class_id[kept] != objects.class_id[row])]
        if heights[row] < result.min_size:
            cause = Cause.SMALL
        elif confidence[row]:
            cause = Cause.WEAK
        elif (iou(box, shown.xyxy[others]) >= MATCH_IOU).any():
            cause = Cause.CLASS
        else:
            gap = min(*box[:2], photo.width - box[2], photo.height - box[3])
            cause = Cause.CUT if gap < 0.05 * heights[row] else Cause.UNSEEN
        found.append(Mistake(photo, box, int(objects.class_id[row]), float(confidence[row]), cause))
    return found


def false_alarms_of(result: ModelEvaluation) -> list[Mistake]:
    """The most confident first."""
    judged = result.evaluation.detections
    found = []
    for row in _some(np.flatnonzero((judged.outcome == Outcome.FALSE) & (judged.confidence >= result.threshold))):
        photo, box, class_id = result.dataset.photos[judged.photo[row]], judged.xyxy[row], int(judged.class_id[row])
        overlaps, is_own = iou(box, photo.boxes), photo.class_ids == class_id
        if (overlaps[~is_own] >= MATCH_IOU).any():
            cause = Cause.CLASS
        else:
            cause = Cause.PLACE if (overlaps[is_own] >= NEAR_IOU).any() else Cause.BACKGROUND
        found.append(Mistake(photo, box, class_id, float(judged.confidence[row]), cause))
    return found


def distinct(mistakes: Sequence[Mistake], most: int) -> list[Mistake]:
    """The first so many, less those that repeat one in another frame of a video."""
    kept: list[Mistake] = []
    for mistake in mistakes:
        repeats = (iou(mistake.box, other.box) > MATCH_IOU for other in kept if _share_a_clip(mistake, other))
        if len(kept) < most and not any(repeats):
            kept.append(mistake)
    return kept


def _share_a_clip(one: Mistake, other: Mistake) -> bool:
    return one.photo.frame != other.photo.frame and one.photo.path == other.photo.path


def share_of(cause: Cause, mistakes: Sequence[Mistake]) -> float:
    return sum(mistake.cause == cause for mistake in mistakes) / max(len(mistakes), 1)


def _some(rows: np.ndarray) -> np.ndarray:
    return rows[:: len(rows) // MOST_EXPLAINED + 1]
