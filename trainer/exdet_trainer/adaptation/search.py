"""Suit a model's least size and its threshold to new photos. Each change is checked with each fold of them left out."""

import math

import numpy as np

from exdet.detector import Detector
from exdet.layout import CONFIDENCE_UNITS
from exdet.model import Model
from exdet_export.editing import edited, with_min_size
from exdet_trainer.data import Dataset
from exdet_trainer.evaluation import Outcome, evaluate_model
from exdet_trainer.evaluation.curves import Curve
from exdet_trainer.geometry import sizes
from exdet_trainer.mining.matching import SIZE_SLACK

FOLDS = 10
# A finer search takes longer, and learned channels then lose large objects. So it needs this share of the photos to
# ask for it and this gain in AP50, and must not lose as much without any one fold.
MANY_PHOTOS, LEAST_AP_GAIN = 0.3, 0.01
SIZE_ROOM = 0.8  # a few photos will not show the smallest objects of the scene
LEAST_OBJECTS, LOWEST_THRESHOLD = 10, 0.1  # for moving the threshold
LEAST_F1_GAIN = 0.05  # on ten photos, a smaller one is often luck


def at_min_size(model: Model, dataset: Dataset, min_size: float) -> Model:
    """One whose default in these photos is `min_size`."""
    return with_min_size(model, max(round(min_size / np.median(_scales(model, dataset))), 1))


def with_suited_size(model: Model, dataset: Dataset) -> Model:
    """Searching finer, if many photos have objects that are too small for it, and it then does better."""
    heights, scales = [sizes(photo.boxes[~photo.ignore])[:, 1] for photo in dataset.photos], _scales(model, dataset)
    shortest = [own.min() / scale for own, scale in zip(heights, scales, strict=True) if len(own)]
    if not shortest or (least := float(np.quantile(shortest, MANY_PHOTOS))) >= SIZE_SLACK * model.header["min_size"]:
        return model
    finest = Detector(model).finest_size / (1 if len(model["channels"]) else np.median(scales))
    finer = with_min_size(model, min(round(max(SIZE_ROOM * least, finest)), model.header["min_size"]))
    gains = [new.ap50 - old.ap50 for old, new in zip(_curves(model, dataset), _curves(finer, dataset), strict=True)]
    return finer if gains[0] >= LEAST_AP_GAIN > -min(gains) else model


def with_suited_threshold(model: Model, dataset: Dataset) -> Model:
    """Lower, where this camera's objects score less. It favours recall, as corrections will remove false alarms."""
    if dataset.object_counts().sum() < LEAST_OBJECTS:
        return model
    curves, old = _curves(model, dataset), model.header["threshold"] / CONFIDENCE_UNITS
    best = max(curve.threshold_for_best_f1(recall_weight=2) for curve in curves)
    new = max(math.floor(100 * best) / 100, LOWEST_THRESHOLD)
    helps = new < old and all(_f1(curve, new) >= _f1(curve, old) + LEAST_F1_GAIN for curve in curves)
    return edited(model, threshold=round(new * CONFIDENCE_UNITS)) if helps else model


def _f1(curve: Curve, threshold: float) -> float:
    hits, false_alarms = curve.counts_at(threshold)
    return 2 * hits / (hits + false_alarms + curve.object_count)


def _scales(model: Model, dataset: Dataset) -> np.ndarray:
    """From the frames that the model's sizes are for to each photo."""
    side = int(model["frame_side"].sum())
    return np.array([photo.side / side if side else 1 for photo in dataset.photos])


def _curves(model: Model, dataset: Dataset) -> list[Curve]:
    """Of the labelled classes together: on all photos, and without each fold of those that have objects."""
    evaluation = evaluate_model(Detector(model), dataset).evaluation
    found, objects = evaluation.detections, evaluation.objects.photo[~evaluation.objects.ignore]
    counts = (found.outcome != Outcome.IGNORED) & (dataset.object_counts() > 0)[found.class_id]
    folds, curves = [np.unique(objects)[fold::FOLDS] for fold in range(FOLDS)], []
    for fold in (np.empty(0), *filter(len, folds)):
        rows = counts & ~np.isin(found.photo, fold)
        if left := int(np.count_nonzero(~np.isin(objects, fold))):
            is_hit = found.outcome[rows] == Outcome.HIT
            curves.append(Curve.of(found.confidence[rows], is_hit, left, len(dataset.photos) - len(fold)))
    return curves
