"""Measuring detections against labelled photos."""

from exdet_trainer.evaluation.curves import Curve
from exdet_trainer.evaluation.matching import Outcome
from exdet_trainer.evaluation.metrics import Evaluation, Judged, Objects, evaluate

__all__ = ["Curve", "Evaluation", "Judged", "Objects", "Outcome", "evaluate"]
