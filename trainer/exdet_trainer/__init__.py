"""Learn a detector from labelled photos."""

from exdet_trainer.crops import CropClassifier
from exdet_trainer.settings import Settings
from exdet_trainer.trained import Interrupted, Trained
from exdet_trainer.training import train

__all__ = ["CropClassifier", "Interrupted", "Settings", "Trained", "train"]
