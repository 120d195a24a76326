"""USB and built-in cameras, through OpenCV."""

import sys

from exdet.sources.camera import CameraError
from exdet.sources.frame import Planes
from exdet.sources.video import quiet_opencv

PERMISSIONS = {
    "darwin": "your terminal may use it (System Settings, Privacy & Security, Camera)",
    "win32": "desktop apps may use it (Settings, Privacy & security, Camera)",
}


def ask_for_camera(device: int | str) -> None:
    """Call it on the main thread: only from there can OpenCV have macOS ask the user for permission."""
    cv2 = quiet_opencv()
    if sys.platform == "darwin":
        cv2.VideoCapture(device, cv2.CAP_ANY).release()


class UsbCamera:
    def __init__(self, device: int | str, size: tuple[int, int]) -> None:
        cv2 = quiet_opencv()
        self._capture = cv2.VideoCapture(device, cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY)
        if not self._capture.isOpened():
            permission = PERMISSIONS.get(sys.platform, "you are in the group video")
            raise CameraError(f"it does not open; check that it is plugged in, not in use, and that {permission}")
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])

    def grab(self) -> None:
        if not self._capture.grab():
            raise CameraError("it stopped sending frames")

    def retrieve(self) -> Planes:
        decoded, image = self._capture.retrieve()
        if not decoded:
            raise CameraError("it sent a frame that does not decode")
        return (image,)

    def close(self) -> None:
        self._capture.release()
