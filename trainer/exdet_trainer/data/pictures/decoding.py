"""Decoding pictures at a fraction of their size, which for JPEG is also a fraction of the work."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin

from exdet.images import is_too_large, opencv, read_image, too_large

THUMBNAIL_SIDE = 16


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


def thumbnail_of(image: np.ndarray) -> bytes:
    cv2 = opencv()
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return cv2.resize(grey, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA).tobytes()


def preview(path: Path, *, upright: bool) -> tuple[tuple[int, int], bytes]:
    """A picture's width and height, and its thumbnail, by the cheapest decoding that proves it readable."""
    size = _jpeg_size(path, upright)
    if size:
        if is_too_large(*size):
            raise too_large(path)
        small = _reduced_jpeg(path, upright, 8)
        if small is not None and _divided(size, 8) == size_of(small):
            return size, thumbnail_of(small)
    image = read_image(path, upright=upright)
    return size_of(image), thumbnail_of(shrunk(image, 8))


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


def _jpeg_size(path: Path, upright: bool) -> tuple[int, int] | None:
    try:
        with JpegImagePlugin.JpegImageFile(path) as header:
            exif = Image.Exif()
            exif.load(header.info.get("exif", b""))
            sideways = upright and exif.get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            return (header.height, header.width) if sideways else header.size
    except Exception:  # another format, or one of Pillow's many errors for odd metadata; OpenCV has the last word
        return None
