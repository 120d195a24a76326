"""Exemplar stages behind a proposer whose own scores and boxes are already good."""

from dataclasses import replace

import numpy as np

from exdet_export.classifier import Classifier
from exdet_export.quantise import quantise
from exdet_trainer.mining.pool import SamplePool, box_deltas

LIKELY = -2.0  # the log-odds of the proposals whose boxes matter
DOUBT = 0.1  # a sum of squared moves: on no more evidence than this, the regression is half trusted at most
# Such a proposer repeats itself little, and of two boxes within each other either may be right.
NMS_IOU, NMS_CONTAINMENT = 0.5, 1.0
RESCORED_TRUST = 0.6  # a box that moves less is not worth a second pass


def as_second_opinion(classifier: Classifier, weight: float, held_out: SamplePool) -> Classifier:
    """They count `weight` times and reject nothing, and move a box only as far as helps on the held-out photos."""
    stages = [
        replace(
            stage,
            weak=[replace(weak, leaves=weight * weak.leaves) for weak in stage.weak],
            vote=weight * stage.vote,
            reject_below=-np.inf,
        )
        for stage in classifier.stages
    ]
    regression, trust = classifier.box_regression, 0.0
    samples = held_out.positives[held_out.positives["log_odds"] > LIKELY]
    if regression is not None and len(samples):
        moves = held_out.descriptors(quantise(classifier), samples) @ regression[:, :-1].T + regression[:, -1]
        weighted = moves / (1 + np.exp(-samples["log_odds"][:, None]))
        trust = float(np.clip((weighted * box_deltas(samples)).sum() / ((weighted * moves).sum() + DOUBT), 0, 1))
    return replace(
        classifier,
        stages=stages,
        box_regression=None if regression is None else trust * regression,
        nms_iou=max(classifier.nms_iou, NMS_IOU),
        nms_containment=NMS_CONTAINMENT,
        rescore_from=classifier.rescore_from if trust >= RESCORED_TRUST else np.inf,
    )
