"""Raspberry Pi ribbon cameras, through Picamera2."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from exdet.errors import ExdetError
from exdet.sources.camera import OPENING_SECONDS, CameraError
from exdet.sources.frame import Planes

SLOWEST_FPS = 5  # exposure and white balance settle over a number of frames, so a slower sensor would lag the light
NIGHT_MICROSECONDS = 83_333  # Picamera2's own longest frame, which lets the exposure grow in the dark


def import_picamera2() -> Any:
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:ERROR")
    try:
        from picamera2 import Picamera2
    except ImportError as error:
        raise ExdetError(
            "a Pi camera needs `sudo apt install python3-picamera2`, and a venv made with --system-site-packages"
        ) from error
    except ValueError as error:  # how its compiled parts report a numpy newer than their own
        raise ExdetError("Picamera2 does not work with this numpy: `pip uninstall numpy` to use apt's") from error
    return Picamera2


class PiCamera:
    """Delivers YUV420 as the image processor writes it, so no colour conversion is paid for."""

    def __init__(self, number: int, size: tuple[int, int], fps: float | None, timeout: float) -> None:
        self._timeout, self._wait = timeout, max(timeout, OPENING_SECONDS)  # libcamera discards its first frames
        with _as_camera_error("it does not open; check `rpicam-hello --list-cameras`, and that it is not in use"):
            self._camera = import_picamera2()(number)
        try:
            with _as_camera_error("it does not start; try another size"):
                self._start(size, fps)
        except CameraError:
            self.close()
            raise

    def _start(self, size: tuple[int, int], fps: float | None) -> None:
        camera = self._camera
        # Left to itself, libcamera serves a small size from a sensor mode that crops away much of the view.
        binned = tuple(side // 2 for side in camera.sensor_resolution)
        controls = {}
        if fps and "FrameDurationLimits" in camera.camera_controls:
            shortest = int(1e6 / max(fps, SLOWEST_FPS))
            controls["FrameDurationLimits"] = shortest, max(shortest, NIGHT_MICROSECONDS)
        # The preview configuration is full range, as the detector expects; the video one is not.
        main = {"format": "YUV420", "size": size}
        camera.configure(camera.create_preview_configuration(main, raw={"size": binned}, controls=controls))
        stream = camera.stream_configuration("main")
        if stream["format"] != "YUV420":
            raise CameraError("it offers no YUV420; give a USB camera by its number instead")
        self._width, self._height = stream["size"]
        camera.start()

    def grab(self) -> None:
        with _as_camera_error("it stopped sending frames; check its cable"):
            self._buffer: np.ndarray = self._camera.capture_array("main", wait=self._wait)
        self._wait = self._timeout

    def retrieve(self) -> Planes:
        # Rows keep their padding, and each row after the Y plane holds two chroma rows.
        width, height = self._width, self._height
        u, v = self._buffer[height:].reshape(2, height // 2, -1)[:, :, : width // 2]
        return self._buffer[:height, :width], u, v

    def close(self) -> None:
        # A capture that timed out stays queued and would block closing. Older releases cannot cancel it.
        if hasattr(self._camera, "cancel_all_and_flush"):
            self._camera.cancel_all_and_flush()
        self._camera.close()


@contextmanager
def _as_camera_error(reason: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, IndexError, OSError) as error:  # TimeoutError is an OSError
        raise CameraError(reason) from error
