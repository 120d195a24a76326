"""exdet's runtime: load a model and find objects in frames."""

from exdet.detections import Detections
from exdet.detector import Detector, load
from exdet.errors import ExdetError

__all__ = ["Detections", "Detector", "ExdetError", "load"]
