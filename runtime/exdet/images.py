"""Decoding and encoding pictures. OpenCV is imported late, because detection does not need it."""

import os
from pathlib import Path
from types import ModuleType

import numpy as np

from exdet.errors import ExdetError
from exdet.files import write_atomically

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"})
VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".h264", ".mjpeg"})
MAX_PIXELS = 1 << 28


def opencv() -> ModuleType:
    # OpenCV reads this once, on import, and then refuses a larger picture from its header alone.
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_PIXELS))
    try:
        import cv2
    except ImportError as error:
        raise ExdetError("reading and drawing pictures needs OpenCV: install python3-opencv") from error
    return cv2


def read_image(path: Path, *, upright: bool = True) -> np.ndarray:
    """A picture as uint8 BGR; `upright` applies its EXIF orientation."""
    cv2 = opencv()
    flags = cv2.IMREAD_COLOR | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    try:
        image = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    except OSError as error:
        raise ExdetError(f"cannot read {path}: {error.strerror}") from error
    except cv2.error:
        image = None
    if image is None:
        raise ExdetError(f"{path} is not a whole picture of at most {MAX_PIXELS // 10**6} megapixels: save it again")
    return image


def encode_image(image: np.ndarray, suffix: str = ".jpg") -> bytes:
    return opencv().imencode(suffix, image)[1].tobytes()


def write_image(path: Path, image: np.ndarray) -> None:
    write_atomically(path, encode_image(image, path.suffix))
