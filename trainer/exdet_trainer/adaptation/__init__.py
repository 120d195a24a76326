"""Fit a finished model to one scene, or add classes to it, without the photos that it was trained on."""

from exdet_trainer.adaptation.adapting import Adapted, adapt
from exdet_trainer.adaptation.extending import Extended, add_classes

__all__ = ["Adapted", "Extended", "adapt", "add_classes"]
