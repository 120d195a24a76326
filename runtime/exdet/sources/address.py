"""From what the user calls a source to the source itself."""

import os
import re
from functools import partial
from pathlib import Path

from exdet.errors import ExdetError
from exdet.sources.clip import Clip
from exdet.sources.frame import Orientation
from exdet.sources.live import LiveSource
from exdet.sources.picamera import PiCamera, import_picamera2
from exdet.sources.source import Source
from exdet.sources.stream import Stream, import_av
from exdet.sources.usb import UsbCamera, ask_for_camera

KINDS = "picamera, a USB camera's number, an rtsp:// or http:// address, or a video file"
CAMERA_SIZE = (640, 480)
PICAMERA_ATTEMPTS = 10  # Picamera2 leaks a descriptor with each failed opening, so a new process must take over

PICAMERA = re.compile(r"picamera(?::([0-9]))?")
USB_CAMERA = re.compile(r"([0-9]{1,3})|/dev/.+")
STREAM = re.compile(r"(rtsps?|https?)(://\S+)", re.IGNORECASE)


def is_file(address: str) -> bool:
    return "://" not in address and not PICAMERA.fullmatch(address) and not USB_CAMERA.fullmatch(address)


def without_secrets(text: str) -> str:
    """A URL cut down to its scheme, host and port, since cameras take passwords in paths and queries too."""
    if not re.search(r"://|[@=]", text):
        return text
    # With an @ after the host, part of an unescaped password could pass for the host.
    url = re.fullmatch(r"([\w-]+://|--[\w-]+=\w+://)(?:[^/?#]*@)?([\w.-]+|\[[\w:]+\])(:[0-9]+)?(?:[/?#][^@]*)?", text)
    return "".join(url.groups("")) if url else "(hidden address)"


def open_source(
    address: str, *, size: tuple[int, int] | None, orientation: Orientation, fps: float | None, timeout: float
) -> Source:
    """Check an address and return its source. A camera is not read until frames are asked for."""
    # With these on, Windows can take a minute to open a webcam. It must be said before OpenCV is imported.
    os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")
    live = partial(LiveSource, orientation=orientation, fps=fps, timeout=timeout)
    if match := PICAMERA.fullmatch(address):
        import_picamera2()
        connect = partial(PiCamera, int(match[1] or 0), size or CAMERA_SIZE, fps, timeout)
        return live(address, connect, attempts=PICAMERA_ATTEMPTS)
    if match := USB_CAMERA.fullmatch(address):
        device = int(address) if match[1] else address
        ask_for_camera(device)
        return live(f"camera {address}", partial(UsbCamera, device, size or CAMERA_SIZE))
    if size:
        raise ExdetError("size is for Pi and USB cameras: remove it, and choose a stream's size in its camera")
    if (match := STREAM.fullmatch(address)) and address.isprintable():
        import_av()
        return live(without_secrets(address), partial(Stream, match[1].lower() + match[2], timeout))
    if is_file(address) and Path(address).is_file():
        return Clip(Path(address), orientation, fps)
    raise ExdetError(f"there is no source {without_secrets(address)}: give {KINDS}")
