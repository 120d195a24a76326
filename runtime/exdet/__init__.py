"""exdet's runtime: load a model and find objects in frames."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from exdet.errors import ExdetError

if TYPE_CHECKING:
    from exdet.detector import Detections, Detector, load

__all__ = ["Detections", "Detector", "ExdetError", "load"]


def __getattr__(name: str) -> Any:
    """Import numpy only when it is needed, so that `exdet --help` answers at once."""
    if name in __all__:
        return getattr(import_module("exdet.detector"), name)
    raise AttributeError(f"module 'exdet' has no attribute {name!r}")
