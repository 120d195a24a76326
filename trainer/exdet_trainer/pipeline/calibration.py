"""Calibrate the confidence and choose the threshold, on photos that training has not seen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from exdet.detector import Detector
from exdet.parallel import ordered_map
from exdet_export.classifier import Classifier, sigmoid
from exdet_export.quantise import quantise
from exdet_trainer.data import Photo
from exdet_trainer.evaluation import Evaluation, Outcome, evaluate
from exdet_trainer.workers import threads_for

# A false alarm that outscores this share of the hits, and these log-odds, is likely an object that has no label.
DOUBTFUL_QUANTILE, DOUBTFUL_SCORE = 0.25, 2
THRESHOLDS = np.linspace(0.2, 0.8, 13)  # a few held-out photos cannot justify a more extreme one
SHARPNESS = 2  # of a soft threshold. It gives a smooth F1 curve, whose top does not hang on one or two detections
PULL_TO_HALF = 0.03  # the F1 that a threshold must gain for each unit that it lies from 0.5, which settles near ties
UNRELATED_FRAMES = 3  # for each like the labelled photos: a camera mostly sees none of the objects
PRIOR_PRECISION = 15.0, 1.0  # few detections cannot move the slope and the intercept far from where they start
NEWTON_STEPS, LONGEST_STEP = 50, 0.2
LEAST_SLOPE = 0.1  # confidence must rise with the score
_PLAIN_SLOPE = 0.125  # keeps confidence far from 0 and 1, so that scores can be read back from it


def measured(detector: Detector, photos: Sequence[Photo]) -> Evaluation:
    with ordered_map(threads_for(photos)) as map_:
        found = list(map_(lambda photo: detector(photo.read(), threshold=0), photos))
    return evaluate(photos, found, detector.class_names)


def calibrated(classifier: Classifier, photos: Sequence[Photo], background_scores: np.ndarray) -> Classifier:
    """Fit confidence to the share of detections that are right, and take the threshold with the best F1.

    False alarms in unrelated scenes, whose highest scores are given, count against a threshold too.
    """
    evaluation = measured(Detector(quantise(replace(classifier, calibration=(_PLAIN_SLOPE, 0)))), photos)
    judged = evaluation.detections
    scores = np.log(judged.confidence / (1 - judged.confidence)).astype(float) / _PLAIN_SLOPE
    is_hit, is_false = judged.outcome == Outcome.HIT, judged.outcome == Outcome.FALSE
    if is_hit.any():
        has_labels = np.array([len(photo.boxes) > 0 for photo in photos])[judged.photo]
        is_false &= ~has_labels | (scores < max(np.quantile(scores[is_hit], DOUBTFUL_QUANTILE), DOUBTFUL_SCORE))
    scores, is_hit = scores[is_hit | is_false], is_hit[is_hit | is_false]
    slope, intercept = _logistic_fit(scores, is_hit, np.array(classifier.calibration))
    log_odds = np.log(THRESHOLDS / (1 - THRESHOLDS))[:, None]
    passes, strays = (sigmoid(SHARPNESS * (slope * own + intercept - log_odds)) for own in (scores, background_scores))
    unrelated = UNRELATED_FRAMES * len(photos) * strays.sum(axis=1) / max(len(background_scores), 1)
    f1 = 2 * passes @ is_hit / (passes.sum(axis=1) + unrelated + evaluation.overall.object_count + 1e-9)
    threshold = float(THRESHOLDS[np.argmax(f1 - PULL_TO_HALF * np.abs(THRESHOLDS - 0.5))])
    return replace(classifier, calibration=(slope, intercept), threshold=round(threshold, 2))


def _logistic_fit(scores: np.ndarray, is_hit: np.ndarray, prior: np.ndarray) -> tuple[float, float]:
    """Platt scaling with a Gaussian prior, by Newton's method."""
    precision = np.diag(PRIOR_PRECISION)
    inputs, fit = np.c_[scores, np.ones(len(scores))], prior.copy()
    for _ in range(NEWTON_STEPS):
        p = sigmoid(inputs @ fit)
        curvature = inputs.T @ (inputs * (p * (1 - p))[:, None]) + precision
        gradient = inputs.T @ (p - is_hit) + precision @ (fit - prior)
        fit -= np.clip(np.linalg.solve(curvature, gradient), -LONGEST_STEP, LONGEST_STEP)
    return max(float(fit[0]), LEAST_SLOPE), float(fit[1])
