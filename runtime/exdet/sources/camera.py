"""What a live camera offers, and the two kinds that OpenCV reads: USB cameras and network streams."""

import math
import sys
import time
from typing import Any, Protocol

from exdet.sources.frame import Planes
from exdet.sources.video import quiet_opencv

OPENING_SECONDS = 10.0  # a stream opens only at a key frame, which may be several seconds away


class CameraError(Exception):
    """The camera is out of reach for now. The message gives the reason, and never an address."""


class Camera(Protocol):
    def grab(self) -> None:
        """Wait for the next frame, or raise CameraError."""

    def retrieve(self) -> Planes:
        """The grabbed frame. It is a separate step so that a skipped frame is never converted."""

    def close(self) -> None: ...


class OpenCvCamera:
    def __init__(self, capture: Any, advice: str, timeout: float = math.inf) -> None:
        if not capture.isOpened():
            raise CameraError(f"it does not open; {advice}")
        self._capture, self._timeout = capture, timeout

    def grab(self) -> None:
        start = time.monotonic()
        # When a read times out, OpenCV 5 still succeeds, with an old frame that was left in the decoder.
        if not self._capture.grab() or time.monotonic() - start >= self._timeout:
            raise CameraError("it stopped sending frames")

    def retrieve(self) -> Planes:
        decoded, image = self._capture.retrieve()
        if not decoded:
            raise CameraError("it sent a frame that does not decode")
        return (image,)

    def close(self) -> None:
        self._capture.release()


def open_usb_camera(device: int | str, size: tuple[int, int]) -> Camera:
    cv2 = quiet_opencv()
    capture = cv2.VideoCapture(device, cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY)
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
    return OpenCvCamera(capture, "check that it is plugged in, not in use, and that you are in the group video")


def open_stream(url: str, timeout: float) -> Camera:
    cv2 = quiet_opencv()
    limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, round(max(timeout, OPENING_SECONDS) * 1000)]
    limits += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, round(timeout * 1000)]
    return OpenCvCamera(cv2.VideoCapture(url, cv2.CAP_FFMPEG, limits), "check the address, user and password", timeout)
