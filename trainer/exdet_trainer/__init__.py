"""Learn a detector from labelled photos."""

# ruff: noqa: E402
from exdet.images import opencv

opencv()  # before any plain `import cv2`, so that it takes our limits on a picture's size

from exdet_trainer.options.settings import Settings
from exdet_trainer.pipeline.crops import CropClassifier
from exdet_trainer.pipeline.trained import Interrupted, Trained
from exdet_trainer.pipeline.training import train

__all__ = ["CropClassifier", "Interrupted", "Settings", "Trained", "train"]
