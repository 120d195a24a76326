"""Measuring detections against labelled photos."""

from exdet_trainer.evaluation.curves import Curve
from exdet_trainer.evaluation.matching import Outcome
from exdet_trainer.evaluation.metrics import USELESS_AP, Evaluation, Judged, Objects, evaluate
from exdet_trainer.evaluation.model import ModelEvaluation, evaluate_model

__all__ = [
    "USELESS_AP",
    "Curve",
    "Evaluation",
    "Judged",
    "ModelEvaluation",
    "Objects",
    "Outcome",
    "evaluate",
    "evaluate_model",
]
