"""The misses and false alarms at a model's threshold, each with its likely cause."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from exdet_trainer.data import Photo
from exdet_trainer.data.validation.duplicates import NEAR_DUPLICATE, likeness
from exdet_trainer.evaluation import Judged, ModelEvaluation, Objects, Outcome
from exdet_trainer.evaluation.matching import MATCH_IOU, overlapping_pairs
from exdet_trainer.geometry import iou, sizes

NEAR_IOU = 0.2
FAINTEST = 0.01  # the lowest confidence that a threshold would be set to
EDGE_GAP = 0.05  # in its heights, within which an object touches the photo's edge
SAME_SCENE = 0.7  # the likeness of two thumbnails from a fixed camera, whatever passes in front of it
MOST_COMPARED = 2000  # mistakes, in the search for repeats


class Cause(StrEnum):
    SMALL = "too small for the search"
    WEAK = "under the threshold"
    CUT = "at the photo's edge"
    UNSEEN = "not found at all"
    CLASS = "wrong class"
    PLACE = "badly fitted box"
    BACKGROUND = "nothing labelled there"


@dataclass(frozen=True, eq=False, slots=True)
class Mistake:
    photo: Photo
    box: np.ndarray
    class_id: int
    confidence: float  # 0 for an object that nothing found
    cause: Cause
    other_class_id: int  # in a confusion, what a missed object was taken for, or what a false alarm really is


@dataclass(frozen=True, eq=False)
class WrongPhoto:
    photo: Photo
    misses: list[Mistake] = field(default_factory=list)
    false_alarms: list[Mistake] = field(default_factory=list)


def misses_of(result: ModelEvaluation) -> list[Mistake]:
    """Worst first: the least confident, and among equals the tallest."""
    objects, photos, reach = result.evaluation.objects, result.dataset.photos, result.reach
    confidence, heights = np.nan_to_num(objects.confidence), sizes(objects.xyxy)[:, 1]
    order = np.lexsort((-heights, confidence))
    rows = order[(~objects.ignore & (confidence < np.float32(result.threshold)))[order]]
    taken_for, is_near = _neighbours(objects, rows, result.evaluation.detections, _false_rows(result))
    is_small = {i: reach.under_search(photos[i]) | reach.too_fine(photos[i]) for i in set(objects.photo[rows].tolist())}
    found = []
    for row, other, near in zip(rows.tolist(), taken_for.tolist(), is_near.tolist(), strict=True):
        photo, box = photos[objects.photo[row]], objects.xyxy[row]
        gap = min(*box[:2], photo.width - box[2], photo.height - box[3])
        causes = {
            Cause.CLASS: other >= 0,
            Cause.WEAK: confidence[row] >= FAINTEST,
            Cause.SMALL: is_small[objects.photo[row]][objects.row[row]],
            Cause.PLACE: near,
            Cause.CUT: gap < EDGE_GAP * heights[row],
        }
        cause = next(filter(causes.get, causes), Cause.UNSEEN)
        shown = float(confidence[row]) if causes[Cause.WEAK] else 0
        found.append(Mistake(photo, box, int(objects.class_id[row]), shown, cause, other))
    return found


def false_alarms_of(result: ModelEvaluation) -> list[Mistake]:
    """The most confident first."""
    judged, objects, rows = result.evaluation.detections, result.evaluation.objects, _false_rows(result)
    really, is_near = _neighbours(judged, rows, objects, np.flatnonzero(~objects.ignore))
    return [
        Mistake(
            result.dataset.photos[judged.photo[row]],
            judged.xyxy[row],
            int(judged.class_id[row]),
            float(judged.confidence[row]),
            Cause.CLASS if other >= 0 else Cause.PLACE if near else Cause.BACKGROUND,
            other,
        )
        for row, other, near in zip(rows.tolist(), really.tolist(), is_near.tolist(), strict=True)
    ]


def _false_rows(result: ModelEvaluation) -> np.ndarray:
    judged = result.evaluation.detections
    return np.flatnonzero((judged.outcome == Outcome.FALSE) & (judged.confidence >= np.float32(result.threshold)))


def _neighbours(
    ours: Judged | Objects, rows: np.ndarray, theirs: Judged | Objects, others: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each of our rows: the class of another class's box on it, or -1; and whether any box is near it."""
    boxes = ours.xyxy[rows], ours.photo[rows], theirs.xyxy[others], theirs.photo[others]
    own, other, overlap = overlapping_pairs(*boxes, np.zeros(len(others), bool), NEAR_IOU)
    class_ids, confused = theirs.class_id[others[other]], np.full(len(rows), -1)
    is_confusion = (overlap >= MATCH_IOU) & (class_ids != ours.class_id[rows[own]])
    confused[own[is_confusion]] = class_ids[is_confusion]
    return confused, np.bincount(own, minlength=len(rows)) > 0


def of_cause(cause: Cause, mistakes: Iterable[Mistake]) -> list[Mistake]:
    return [mistake for mistake in mistakes if mistake.cause == cause]


def confusions(false_alarms: Iterable[Mistake]) -> list[tuple[tuple[int, int], int]]:
    """An object's class and the one that it was taken for, and how often; the commonest first."""
    return Counter((each.other_class_id, each.class_id) for each in of_cause(Cause.CLASS, false_alarms)).most_common()


def wrong_photos(misses: Iterable[Mistake], false_alarms: Iterable[Mistake]) -> list[WrongPhoto]:
    """Those with the most mistakes first."""
    wrong: dict[Photo, WrongPhoto] = {}
    for mistake in misses:
        wrong.setdefault(mistake.photo, WrongPhoto(mistake.photo)).misses.append(mistake)
    for mistake in false_alarms:
        wrong.setdefault(mistake.photo, WrongPhoto(mistake.photo)).false_alarms.append(mistake)
    return sorted(wrong.values(), key=lambda each: -len(each.misses) - len(each.false_alarms))


def varied(wrong: Sequence[WrongPhoto], most: int) -> list[WrongPhoto]:
    """The worst that are not near-duplicates; if those are too few, as from a fixed camera, a spread of the rest."""
    chosen: list[WrongPhoto] = []
    for each in wrong[:MOST_COMPARED]:
        if len(chosen) < most and all(likeness(each.photo, other.photo) < NEAR_DUPLICATE for other in chosen):
            chosen.append(each)
    shown = set(list(dict.fromkeys([*chosen, *wrong[:: max(len(wrong) // most, 1)]]))[:most])
    return [each for each in wrong if each in shown]


def examples(mistakes: Sequence[Mistake], most: int) -> list[tuple[Mistake, int]]:
    """The worst of each cause and photo in turn, each with the number of its repeats in other photos of its scene."""
    left = _in_turns(_in_turns(mistakes, "photo"), "cause")
    boxes = np.array([mistake.box for mistake in left])
    is_left = np.ones(len(left), bool)
    shown: list[tuple[Mistake, int]] = []
    while len(shown) < most and is_left.any():
        first = left[row := int(is_left.argmax())]
        is_left[row] = False
        near = np.flatnonzero(is_left & (iou(first.box, boxes) > MATCH_IOU))[:MOST_COMPARED]
        repeats = [row for row in near.tolist() if _is_repeat(first, left[row])]
        is_left[repeats] = False
        shown.append((first, len({left[row].photo for row in repeats})))
    return shown


def _in_turns(mistakes: Sequence[Mistake], field: str) -> list[Mistake]:
    """The first with each value of that field, then the second, and so on."""
    seen: Counter[object] = Counter()
    turns = {}
    for mistake in mistakes:
        seen[getattr(mistake, field)] += 1
        turns[mistake] = seen[getattr(mistake, field)]
    return sorted(mistakes, key=turns.__getitem__)


def _is_repeat(one: Mistake, other: Mistake) -> bool:
    a, b = one.photo, other.photo
    if a is b or (one.class_id, a.width, a.height) != (other.class_id, b.width, b.height):
        return False
    return a.path == b.path or likeness(a, b) > SAME_SCENE
