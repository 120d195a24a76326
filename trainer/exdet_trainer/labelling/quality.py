"""How well the proposals do on pictures that the model had not learned from, and whether that still improves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exdet.detections import Detections
from exdet_trainer.evaluation import Evaluation, evaluate
from exdet_trainer.labelling.labels import Box, edges_of
from exdet_trainer.labelling.picture import Picture

WINDOW = 12  # a figure is of this many pictures: the latest
LEAST_GAIN = 0.02  # in AP50, from one window to the next, for more labels to be worth their time
LEAST_USEFUL = 0.5  # the AP50 under which a level curve means too few labels, rather than enough
MOST_POINTS = 24
FIRST_THRESHOLD, THRESHOLDS, LEAST_OBJECTS = 0.35, (0.2, 0.6), 10  # it is fitted once so many objects have been tried

Trial = tuple[Picture, Sequence[Box]]  # with what a model found there that had not learned from it


@dataclass(frozen=True)
class Quality:
    photos: int
    objects: int
    ap50: float
    found: int
    false_alarms: int
    history: list[float]  # the AP50 of each window so far, or of some
    has_levelled: bool | None  # None while it is too early to tell


def measured(trials: Sequence[Trial], held_out: Sequence[Trial]) -> tuple[Quality | None, float]:
    """And the threshold with the best F1. `trials` come in the order of their labelling."""
    latest = [*held_out, *trials[-WINDOW:]]
    evaluation = _evaluated(latest)
    curve = evaluation.overall
    if not curve.object_count:
        return None, FIRST_THRESHOLD
    is_known = curve.object_count >= LEAST_OBJECTS and curve.hits.any()
    threshold = float(np.clip(curve.threshold_for_best_f1(), *THRESHOLDS)) if is_known else FIRST_THRESHOLD
    ends = np.unique(np.linspace(1, len(trials), MOST_POINTS).astype(int)).tolist() if trials else []
    windows = (_evaluated(trials[max(end - WINDOW, 0) : end]) for end in ends)
    history = [window.ap50 for window in windows if window.overall.object_count]
    point = curve.at(threshold)
    counts = round(point.recall * curve.object_count), round(point.false_per_image * len(latest))
    return Quality(len(latest), curve.object_count, evaluation.ap50, *counts, history, _has_levelled(trials)), threshold


def _has_levelled(trials: Sequence[Trial]) -> bool | None:
    if len(trials) < 2 * WINDOW:
        return None
    earlier, later = _evaluated(trials[-2 * WINDOW : -WINDOW]).ap50, _evaluated(trials[-WINDOW:]).ap50
    return LEAST_USEFUL <= later < earlier + LEAST_GAIN


def _evaluated(trials: Sequence[Trial]) -> Evaluation:
    names = sorted({box.label for picture, found in trials for box in (*picture.labels.boxes, *found)})

    def detections(found: Sequence[Box]) -> Detections:
        class_ids = np.array([names.index(box.label) for box in found], np.int32)
        return Detections(edges_of(found), np.array([box.score for box in found], np.float32), class_ids, 0 * class_ids)

    return evaluate([picture.photo(names) for picture, _ in trials], [detections(found) for _, found in trials], names)
