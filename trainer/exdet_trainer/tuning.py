"""The last choices, made on photos that training has not seen: how much to reject, confidence, and the threshold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from exdet.detector import Detector
from exdet.parallel import ordered_map
from exdet_export.classifier import VOTE_UNITS, Classifier
from exdet_export.quantise import quantise
from exdet_trainer.data import Photo
from exdet_trainer.evaluation import Evaluation, Outcome, evaluate
from exdet_trainer.focus import MINING_FLOOR, with_final_floor
from exdet_trainer.scans import SIZE_SLACK
from exdet_trainer.shards import Shard, best_per_object
from exdet_trainer.workers import threads_for

# Few held-out objects say little, so the floor stays between two rates of false candidates, in windows for each.
COMMONEST_ALARMS = 250
RAREST_ALARMS = 50_000  # times the share of objects that may be lost
_PLAIN_SLOPE = 0.125  # keeps confidence far from 0 and 1, so that scores can be read back from it


def with_floors(classifier: Classifier, mined: Shard, held_out: Shard, recall: float) -> Classifier:
    """Let through as few false candidates as keeps this share of objects, within limits that bound the frame time."""
    alarms = np.r_[np.sort(mined.alarms["votes"])[::-1], MINING_FLOOR]
    rates = max(RAREST_ALARMS * (1 - recall), COMMONEST_ALARMS), COMMONEST_ALARMS
    highest, lowest = (alarms[min(int(mined.windows / windows), len(alarms) - 1)] for windows in rates)
    found = best_per_object(held_out.hits, held_out.hits["votes"])
    wanted = np.quantile(found, 1 - recall) - VOTE_UNITS / 2 if len(found) >= 20 else lowest
    floor = int(np.clip(wanted, lowest, highest))
    return replace(classifier, cascades=[with_final_floor(cascade, floor) for cascade in classifier.cascades])


def measured(detector: Detector, photos: Sequence[Photo]) -> Evaluation:
    with ordered_map(threads_for(photos)) as map_:
        found = list(map_(lambda photo: detector(photo.read(), threshold=0), photos))
    return evaluate(photos, found, detector.class_names, min_height=SIZE_SLACK * detector.min_size)


def calibrated(classifier: Classifier, photos: Sequence[Photo]) -> Classifier:
    """Fit confidence to the share of detections that are right, and take the threshold with the best F1."""
    evaluation = measured(Detector(quantise(replace(classifier, calibration=(_PLAIN_SLOPE, 0)))), photos)
    judged = evaluation.detections
    scores = np.log(judged.confidence / (1 - judged.confidence)).astype(float) / _PLAIN_SLOPE
    is_hit, is_false = judged.outcome == Outcome.HIT, judged.outcome == Outcome.FALSE
    # Among labelled objects, a false alarm that outscores many of them is likely one that was left out.
    if is_hit.any():
        has_labels = np.array([len(photo.boxes) > 0 for photo in photos])[judged.photo]
        is_false &= ~has_labels | (scores < max(np.quantile(scores[is_hit], 0.25), 2))
    scores, is_hit = scores[is_hit | is_false], is_hit[is_hit | is_false]
    slope, intercept = _logistic_fit(scores, is_hit)
    # Soft cuts give a smooth curve, whose top does not hang on one or two detections.
    cuts = np.linspace(0.2, 0.8, 13)
    passes = _probability(2 * (slope * scores + intercept - np.log(cuts / (1 - cuts))[:, None]))
    f1 = 2 * passes @ is_hit / (passes.sum(axis=1) + evaluation.overall.object_count + 1e-9)
    threshold = float(cuts[np.argmax(f1 - 0.03 * np.abs(cuts - 0.5))])
    return replace(classifier, calibration=(slope, intercept), threshold=round(threshold, 2))


def _probability(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def _logistic_fit(scores: np.ndarray, is_hit: np.ndarray) -> tuple[float, float]:
    """Newton's method, with a prior that few detections cannot move far."""
    prior, strength = np.array([0.8, -1.5]), np.diag([15.0, 1.0])
    inputs, fit = np.c_[scores, np.ones(len(scores))], prior.copy()
    for _ in range(50):
        p = _probability(inputs @ fit)
        curvature = inputs.T @ (inputs * (p * (1 - p))[:, None]) + strength
        fit -= np.clip(np.linalg.solve(curvature, inputs.T @ (p - is_hit) + strength @ (fit - prior)), -0.2, 0.2)
    return max(float(fit[0]), 0.1), float(fit[1])
