"""Decoding pictures at a fraction of their size, which for JPEG is also a fraction of the work."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin

from exdet.images import is_too_large, opencv, read_image, too_large

THUMBNAIL_SIDE = 16
PREVIEW_SHRINK = 8  # the most that a JPEG decoder can skip
SIDEWAYS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height


class Preview(NamedTuple):
    size: tuple[int, int]
    thumbnail: bytes
    orientation: int = 1  # as the EXIF of a JPEG file states it, whether or not it was applied


def read_picture(path: Path, *, upright: bool, shrink: int) -> np.ndarray:
    image = _reduced_jpeg(path, upright, shrink) if shrink > 1 else None
    return shrunk(read_image(path, upright=upright), shrink) if image is None else image


def shrunk(image: np.ndarray, shrink: int) -> np.ndarray:
    if shrink == 1:
        return image
    cv2 = opencv()
    return cv2.resize(image, _divided(size_of(image), shrink), interpolation=cv2.INTER_AREA)


def size_of(image: np.ndarray) -> tuple[int, int]:
    return image.shape[1], image.shape[0]


def preview_picture(path: Path, *, upright: bool) -> Preview:
    """By the cheapest decoding that proves the picture readable."""
    size, orientation = _jpeg_header(path)
    if size:
        size = size[::-1] if upright and orientation in SIDEWAYS else size
        if is_too_large(*size):
            raise too_large(path)
        small = _reduced_jpeg(path, upright, PREVIEW_SHRINK)
        if small is not None and _divided(size, PREVIEW_SHRINK) == size_of(small):
            return Preview(size, _thumbnail(small), orientation)
    return preview_image(read_image(path, upright=upright))._replace(orientation=orientation)


def preview_image(image: np.ndarray) -> Preview:
    return Preview(size_of(image), _thumbnail(shrunk(image, PREVIEW_SHRINK)))


def _thumbnail(image: np.ndarray) -> bytes:
    cv2 = opencv()
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return cv2.resize(grey, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA).tobytes()


def _divided(size: tuple[int, int], shrink: int) -> tuple[int, int]:
    return -(-size[0] // shrink), -(-size[1] // shrink)


def _reduced_jpeg(path: Path, upright: bool, shrink: int) -> np.ndarray | None:
    """None for other formats, which OpenCV reduces with aliasing, and for failures, which `read_image` explains."""
    cv2 = opencv()
    flags = getattr(cv2, f"IMREAD_REDUCED_COLOR_{shrink}") | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    with suppress(OSError, cv2.error), path.open("rb") as file:
        if file.peek(2).startswith(b"\xff\xd8"):
            return cv2.imdecode(np.frombuffer(file.read(), np.uint8), flags)
    return None


def _jpeg_header(path: Path) -> tuple[tuple[int, int] | None, int]:
    """The size as stored, and the EXIF orientation."""
    try:
        with JpegImagePlugin.JpegImageFile(path) as header:
            exif = Image.Exif()
            exif.load(header.info.get("exif", b""))
            return header.size, exif.get(ExifTags.Base.Orientation, 1)
    except Exception:  # another format, or one of Pillow's many errors for odd metadata; `read_image` has the last word
        return None, 1
