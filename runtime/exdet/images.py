"""Decoding and encoding pictures. OpenCV and Pillow are imported late, because detection does not need them."""

import io
import os
import re
import struct
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from exdet.abi import MAX_SIDE
from exdet.errors import ExdetError
from exdet.files import write_atomically
from exdet.pixels import on_background, to_8_bits, turned_upright
from exdet.seals import sealed

JPEG_SUFFIXES = frozenset({".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"})
WRITTEN_SUFFIXES = JPEG_SUFFIXES | {".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm"}
IMAGE_SUFFIXES = WRITTEN_SUFFIXES | {".pgm", ".pbm", ".pnm", ".jp2", ".gif", ".heic", ".heif", ".hif", ".avif"}
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".3g2", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv"}
    | {".asf", ".flv", ".ogv", ".mxf", ".dav", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg"}
)
MAX_PIXELS = 1 << 28
MAX_PICTURE_BYTES = 1 << 30
SIZE_LIMITS = f"{MAX_SIDE} pixels a side and {MAX_PIXELS // 10**6} megapixels"

_JPEG_START, _JPEG_SCAN, _JPEG_END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"
_TIFF_STARTS = (b"II", b"MM")
_ORIENTATION_TAG = 0x112


def is_too_large(width: int, height: int) -> bool:
    return max(width, height) > MAX_SIDE or width * height > MAX_PIXELS


def too_large(name: Path | str) -> ExdetError:
    return ExdetError(f"{name} is too large: shrink it to at most {SIZE_LIMITS}")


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


def read_image(path: str | os.PathLike[str], *, upright: bool = True) -> np.ndarray:
    """A picture as opaque uint8 BGR, whatever its format and depth; `upright` applies its EXIF orientation."""
    path = Path(path)
    try:
        if path.stat().st_size > MAX_PICTURE_BYTES:
            raise ExdetError(f"{path} is over {MAX_PICTURE_BYTES >> 30} GiB: save it as a smaller JPEG or PNG")
        content = path.read_bytes()
    except OSError as error:
        raise ExdetError(f"cannot read {path}: {error.strerror}") from error
    return decode_image(content, path, upright=upright)


def decode_image(content: bytes, name: Path | str, *, upright: bool = True) -> np.ndarray:
    """As `read_image`, from a file's bytes; `name` is what errors call it."""
    cv2 = opencv()
    try:
        if content.startswith(_JPEG_START):
            image = _decode_jpeg(content, upright)
        elif content[4:8] == b"ftyp" or content.startswith(b"GIF8"):
            image = _decode_with_pillow(content, name)
        else:
            image = _decode_with_opencv(content, upright)
    except cv2.error as error:
        if "IO_MAX_IMAGE" in str(error):
            raise too_large(name) from error
        image = None
    if image is None:
        raise ExdetError(f"{name} is not a whole picture in a format that exdet reads: save it again as JPEG or PNG")
    if is_too_large(image.shape[1], image.shape[0]):  # the program had imported OpenCV before us
        raise too_large(name)
    return image


def _decode_jpeg(content: bytes, upright: bool) -> np.ndarray | None:
    cv2 = opencv()
    flags = cv2.IMREAD_COLOR | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    if content.endswith(_JPEG_END) or content.rfind(_JPEG_END) > content.rfind(_JPEG_SCAN):
        return cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    # Some cameras leave out the end marker. The picture is whole if it does not depend on what we put in its place.
    one, other = (cv2.imdecode(np.frombuffer(content + end, np.uint8), flags) for end in (_JPEG_END, b"U" * 256))
    return one if np.array_equal(one, other) else None


def _decode_with_opencv(content: bytes, upright: bool) -> np.ndarray | None:
    cv2 = opencv()
    stored = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)  # the one way to get the alpha
    if stored is None:
        return None
    stored = stored.reshape(*stored.shape[:2], -1)
    image = to_8_bits(stored[..., : 3 if stored.shape[2] >= 3 else 1])
    if image.shape[2] == 1:
        image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    if stored.shape[2] in (2, 4):
        alpha = stored[..., -1]
        # A TIFF's fourth channel may be a band of infrared, which unlike a mask is seldom at either end of its range.
        if not content.startswith(_TIFF_STARTS) or np.mean((alpha == 0) | (alpha == alpha.max())) > 0.5:
            image = on_background(image, alpha)
    return np.ascontiguousarray(turned_upright(image, _orientation(content) if upright else 1))


def _orientation(content: bytes) -> int:
    """That of a PNG or WebP file, which OpenCV does not apply to a picture that it decodes unchanged."""
    chunk = {b"\x89PNG": b"eXIf", b"RIFF": b"EXIF"}.get(content[:4])
    if chunk and (exif := re.search(chunk + rb"(?s:.{0,10}?)(II\*\0|MM\0\*)", content)):
        order = "<" if exif[1].startswith(b"II") else ">"
        _, tag, value = content[exif.end() :][: 1 << 16].partition(struct.pack(f"{order}HHI", _ORIENTATION_TAG, 3, 1))
        if tag and len(value) >= 2:
            return struct.unpack_from(f"{order}H", value)[0]
    return 1


def _decode_with_pillow(content: bytes, name: Path | str) -> np.ndarray | None:
    """GIF, AVIF and HEIC, which most builds of OpenCV lack. Their rotation is part of the picture, not a hint."""
    opener = _pillow_opener(content, name)
    try:
        with opener(io.BytesIO(content)) as picture:
            image = None if is_too_large(*picture.size) else from_pillow(picture)
            orientation = pillow_orientation(picture)
    except Exception:  # each plug-in has errors of its own
        return None
    if image is None:
        raise too_large(name)
    return np.ascontiguousarray(turned_upright(image, orientation))


def _pillow_opener(content: bytes, name: Path | str) -> Any:
    """A format's own class, since `Image.open` refuses the largest photos that phones take."""
    if content.startswith(b"GIF8"):
        kind, package, openers = "GIF", "pillow", ["PIL.GifImagePlugin.GifImageFile"]
    elif re.search(b"avi[fs]", content[: int.from_bytes(content[:4])]):
        kind, package, openers = "AVIF", "pillow", ["PIL.AvifImagePlugin.AvifImageFile"]
    else:
        kind, package, openers = "HEIC", "pillow-heif", ["pillow_heif.HeifImageFile", "pi_heif.HeifImageFile"]
    for module, _, opener in (each.rpartition(".") for each in openers):
        with suppress(ImportError):
            return getattr(import_module(module), opener)
    raise ExdetError(f"{name} is {kind}, which needs a library: run `pip install {package}`, or save it as JPEG")


def from_pillow(picture: Any) -> np.ndarray:
    """A Pillow image of any mode as opaque uint8 BGR, often a view."""
    if picture.mode.startswith(("I", "F")):
        return to_8_bits(np.asarray(picture))[..., None].repeat(3, axis=2)
    if "A" in picture.mode.upper().removeprefix("LAB") or "transparency" in picture.info:
        rgba = np.asarray(picture.convert("RGBA"))
        return on_background(rgba[..., 2::-1], rgba[..., 3])
    return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))[..., ::-1]


def pillow_orientation(picture: Any) -> int:
    return picture.getexif().get(_ORIENTATION_TAG, 1)


def encode_image(image: np.ndarray, suffix: str = ".jpg") -> bytes:
    return opencv().imencode(".jpg" if suffix.lower() in JPEG_SUFFIXES else suffix, image)[1].tobytes()


def write_image(path: Path, image: np.ndarray, kind: str = "drawing") -> None:
    """Write a picture in the format of its suffix, sealed as exdet's own output of this kind."""
    write_atomically(path, sealed(encode_image(image, path.suffix), kind))
