"""Decoding and encoding pictures. OpenCV is imported late, because detection does not need it."""

import os
from pathlib import Path
from types import ModuleType

import numpy as np

from exdet.abi import MAX_SIDE
from exdet.errors import ExdetError
from exdet.files import write_atomically

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"})
VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".h264", ".mjpeg"})
MAX_PIXELS = 1 << 28
MAX_PICTURE_BYTES = 1 << 30
SIZE_LIMITS = f"{MAX_SIDE} pixels a side and {MAX_PIXELS // 10**6} megapixels"


def is_too_large(width: int, height: int) -> bool:
    return max(width, height) > MAX_SIDE or width * height > MAX_PIXELS


def too_large(path: Path) -> ExdetError:
    return ExdetError(f"{path} is too large: shrink it to at most {SIZE_LIMITS}")


def opencv() -> ModuleType:
    # OpenCV reads these once, on import, and then refuses a larger picture from its header alone.
    for name, most in (("PIXELS", MAX_PIXELS), ("WIDTH", MAX_SIDE), ("HEIGHT", MAX_SIDE)):
        os.environ.setdefault(f"OPENCV_IO_MAX_IMAGE_{name}", str(most))
    try:
        import cv2
    except ImportError as error:
        remedy = "install python3-opencv with apt, or opencv-python-headless with pip"
        raise ExdetError(f"reading and drawing pictures needs OpenCV: {remedy}") from error
    return cv2


def read_image(path: Path, *, upright: bool = True) -> np.ndarray:
    """A picture as uint8 BGR; `upright` applies its EXIF orientation."""
    cv2 = opencv()
    flags = cv2.IMREAD_COLOR | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    try:
        if path.stat().st_size > MAX_PICTURE_BYTES:
            raise ExdetError(f"{path} is over {MAX_PICTURE_BYTES >> 30} GiB: save it as a smaller JPEG or PNG")
        image = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    except OSError as error:
        raise ExdetError(f"cannot read {path}: {error.strerror}") from error
    except cv2.error as error:
        if "IO_MAX_IMAGE" in str(error):
            raise too_large(path) from error
        image = None
    if image is None:
        raise ExdetError(f"{path} is not a whole picture that OpenCV can decode: save it again as JPEG or PNG")
    if is_too_large(image.shape[1], image.shape[0]):  # the program had imported OpenCV before us
        raise too_large(path)
    return image


def encode_image(image: np.ndarray, suffix: str = ".jpg") -> bytes:
    return opencv().imencode(suffix, image)[1].tobytes()


def write_image(path: Path, image: np.ndarray) -> None:
    write_atomically(path, encode_image(image, path.suffix))
