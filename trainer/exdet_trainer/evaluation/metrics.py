"""Scoring a detector's output on labelled photos."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from exdet.detections import Detections
from exdet.errors import ExdetError
from exdet_trainer.data import Photo
from exdet_trainer.evaluation import matching
from exdet_trainer.evaluation.curves import Curve
from exdet_trainer.evaluation.matching import Outcome

USELESS_AP = 0.15  # a model under this has learned next to nothing
HEIGHT_TOLERANCE = 1.25  # a detection may be this much shorter than `min_height` and still count as a false alarm


@dataclass(frozen=True, eq=False)
class Judged:
    """Every detection, most confident first, as parallel arrays."""

    photo: np.ndarray  # an index into the photos
    row: np.ndarray  # an index into that photo's Detections
    xyxy: np.ndarray  # as detected, before any change of aspect or calibration
    confidence: np.ndarray
    class_id: np.ndarray
    exemplar_id: np.ndarray
    outcome: np.ndarray  # Outcome values
    object: np.ndarray  # for a hit, an index into the Objects; otherwise -1


@dataclass(frozen=True, eq=False)
class Objects:
    """Every labelled box, in the photos' order, as parallel arrays."""

    photo: np.ndarray
    row: np.ndarray  # an index into that photo's boxes
    xyxy: np.ndarray
    class_id: np.ndarray
    ignore: np.ndarray  # marked so, or shorter than `min_height`
    confidence: np.ndarray  # of the detection that found it; NaN if none did

    @property
    def missed(self) -> np.ndarray:
        return np.isnan(self.confidence) & ~self.ignore


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Figures are shares in 0..1, averaged over the classes that have objects."""

    class_names: list[str]
    curves: dict[str, Curve]  # by class name
    overall: Curve  # all classes pooled: the one to choose a threshold on
    detections: Judged
    objects: Objects
    scoring: dict[str, Any]  # the options that `evaluate` was given
    class_aps: dict[str, float]  # as `ap`, by class name

    @property
    def ap(self) -> float:
        """The mean of the average precisions at intersections over union of 0.5, 0.55 and so on to 0.95."""
        return float(np.mean([ap for name, ap in self.class_aps.items() if self.curves[name].object_count] or [0]))

    @property
    def ap50(self) -> float:
        return self._mean(lambda curve: curve.ap50, otherwise=0)

    @property
    def lamr(self) -> float:
        return self._mean(lambda curve: curve.lamr, otherwise=1)

    def recall_at(self, false_per_image: float = 0.1) -> float:
        return self._mean(lambda curve: curve.recall_at(false_per_image), otherwise=0)

    def _mean(self, figure: Callable[[Curve], float], otherwise: float) -> float:
        figures = [figure(curve) for curve in self.curves.values() if curve.object_count]
        return float(np.mean(figures or [otherwise]))


def evaluate(
    photos: Sequence[Photo],
    detections: Sequence[Detections],
    class_names: Sequence[str],
    *,
    aspect: float = 0,
    min_height: float = 0,
    calibrate: bool = False,
) -> Evaluation:
    """Match one Detections a photo with its boxes, at an intersection over union of 0.5.

    `aspect` sets every width to that share of the height. Objects shorter than `min_height` are ignored.
    `calibrate` gives each class's detections one shift and stretch, for a model taught another way of drawing boxes.
    """
    if len(photos) != len(detections):
        raise ExdetError(f"{len(photos)} photos need as many Detections, not {len(detections)}")
    objects, found = _objects(photos, min_height), _unjudged(detections)
    found_boxes, object_boxes = found.xyxy.astype(float), objects.xyxy.astype(float)
    found_groups, object_groups = (each.photo * len(class_names) + each.class_id for each in (found, objects))

    def pairs(least: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return matching.overlapping_pairs(found_boxes, found_groups, object_boxes, object_groups, objects.ignore, least)

    if calibrate:
        _calibrate(found_boxes, found, objects, *pairs(matching.CALIBRATION_IOU)[:2])
    if aspect:
        found_boxes = matching.with_aspect(found_boxes, aspect)
        # An ignored region may be a whole crowd, so it keeps its width.
        object_boxes[~objects.ignore] = matching.with_aspect(object_boxes[~objects.ignore], aspect)

    found_rows, object_rows, overlap = pairs(matching.MATCH_IOU)
    real = ~objects.ignore[object_rows]
    is_excused = found_boxes[:, 3] - found_boxes[:, 1] < min_height / HEIGHT_TOLERANCE
    is_excused[found_rows[~real]] = True
    counts = np.bincount(objects.class_id[~objects.ignore], minlength=len(class_names)).tolist()
    by_class = [np.flatnonzero(found.class_id == class_id) for class_id in range(len(class_names))]

    def judged(least: float) -> Judged:
        close, claimed = real & (overlap >= least), np.full(len(found_boxes), -1)
        claims = matching.claim_objects(found_rows[close], object_rows[close], overlap[close])
        claimed[list(claims)] = list(claims.values())
        outcome = np.select([claimed >= 0, is_excused], [Outcome.HIT, Outcome.IGNORED], Outcome.FALSE)
        return replace(found, outcome=outcome.astype(np.int8), object=claimed)

    def curve(judged: Judged, rows: np.ndarray, object_count: int) -> Curve:
        rows = rows[judged.outcome[rows] != Outcome.IGNORED]
        return Curve.of(judged.confidence[rows], judged.outcome[rows] == Outcome.HIT, object_count, len(photos))

    def curves(judged: Judged) -> dict[str, Curve]:
        return {name: curve(judged, by_class[i], counts[i]) for i, name in enumerate(class_names)}

    found = judged(matching.MATCH_IOU)
    is_hit = found.outcome == Outcome.HIT
    objects.confidence[found.object[is_hit]] = found.confidence[is_hit]
    levels = [curves(found), *(curves(judged(least)) for least in matching.STRICTER_IOUS)]
    class_aps = {name: float(np.mean([level[name].ap50 for level in levels])) for name in class_names}
    overall = curve(found, np.arange(len(is_hit)), sum(counts))
    scoring = {"aspect": aspect, "min_height": min_height, "calibrate": calibrate}
    return Evaluation(list(class_names), levels[0], overall, found, objects, scoring, class_aps)


def _calibrate(
    boxes: np.ndarray, found: Judged, objects: Objects, found_rows: np.ndarray, object_rows: np.ndarray
) -> None:
    """Refit `boxes` in place, class by class, pairing each object with the most confident detection near it."""
    object_rows, first = np.unique(object_rows, return_index=True)
    real = ~objects.ignore[object_rows]
    found_rows, object_rows = found_rows[first][real], object_rows[real]
    for class_id in np.unique(objects.class_id[object_rows]):
        own, rows = objects.class_id[object_rows] == class_id, found.class_id == class_id
        boxes[rows] = matching.refitted(boxes[rows], boxes[found_rows[own]], objects.xyxy[object_rows[own]])


def _objects(photos: Sequence[Photo], min_height: float) -> Objects:
    xyxy = _joined((photo.boxes for photo in photos), np.float32, 4)
    # Corners are float32, so a box labelled exactly `min_height` tall can come out a shade under it.
    ignore = _joined((photo.ignore for photo in photos), bool) | (xyxy[:, 3] - xyxy[:, 1] < min_height - 1e-3)
    class_id = _joined((photo.class_ids for photo in photos), np.int32)
    photo, row = matching.places([len(photo.boxes) for photo in photos])
    return Objects(photo, row, xyxy, class_id, ignore, np.full(len(xyxy), np.nan, np.float32))


def _unjudged(detections: Sequence[Detections]) -> Judged:
    confidence = _joined((found.confidence for found in detections), np.float32)
    xyxy = _joined((found.xyxy for found in detections), np.float32, 4)
    class_id = _joined((found.class_id for found in detections), np.int32)
    exemplar_id = _joined((found.exemplar_id for found in detections), np.int32)
    order = np.argsort(-confidence, kind="stable")
    columns = (*matching.places([len(found) for found in detections]), xyxy, confidence, class_id, exemplar_id)
    photo, row, xyxy, confidence, class_id, exemplar_id = (column[order] for column in columns)
    outcome = np.full(len(order), Outcome.FALSE, np.int8)
    return Judged(photo, row, xyxy, confidence, class_id, exemplar_id, outcome, np.full(len(order), -1))


def _joined(arrays: Iterable[np.ndarray], dtype: type, *columns: int) -> np.ndarray:
    return np.concatenate([np.empty((0, *columns), dtype), *arrays]).astype(dtype, copy=False)
