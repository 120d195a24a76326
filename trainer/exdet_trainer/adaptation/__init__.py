"""Fit a finished model to one scene, without the photos that it was trained on."""

from exdet_trainer.adaptation.adapting import Adapted, adapt

__all__ = ["Adapted", "adapt"]
