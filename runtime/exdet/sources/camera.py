"""What a live camera offers."""

from typing import Protocol

from exdet.sources.frame import Planes

OPENING_SECONDS = 10.0  # a stream opens only at a key frame, which may be several seconds away


class CameraError(Exception):
    """The camera is out of reach for now. The message gives the reason, and never an address."""


class Camera(Protocol):
    def grab(self) -> None:
        """Wait for the next frame, or raise CameraError."""

    def retrieve(self) -> Planes:
        """The grabbed frame. It is a separate step so that a skipped frame is never converted."""

    def close(self) -> None: ...
