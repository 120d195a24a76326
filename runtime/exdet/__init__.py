"""exdet's runtime: load a model and find objects in frames."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from exdet.errors import ExdetError

if TYPE_CHECKING:
    from exdet.detections import Detections
    from exdet.detector import Detector, load
    from exdet.draw import annotate
    from exdet.images import read_image
    from exdet.tracking.video import track

__all__ = ["Detections", "Detector", "ExdetError", "annotate", "load", "read_image", "track"]
_MODULES = {
    "Detections": "detections",
    "Detector": "detector",
    "annotate": "draw",
    "load": "detector",
    "read_image": "images",
    "track": "tracking.video",
}


def __getattr__(name: str) -> Any:
    """Import numpy only when it is needed, so that `exdet --help` answers at once."""
    if name in _MODULES:
        return getattr(import_module(f"exdet.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'exdet' has no attribute {name!r}")
