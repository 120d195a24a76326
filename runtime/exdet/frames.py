"""Check a caller's frame and describe it to the kernels, copying it only when its pixels are not in rows."""

import os
import sys
from typing import Any, NamedTuple

import numpy as np

from exdet.abi import Pixels
from exdet.errors import ExdetError
from exdet.images import SIZE_LIMITS, from_pillow, is_too_large, pillow_orientation
from exdet.pixels import to_8_bits, turned_upright

_PIXELS = {("bgr", 3): Pixels.BGR, ("rgb", 3): Pixels.RGB, ("bgr", 4): Pixels.BGRX, ("rgb", 4): Pixels.RGBX}


class Frame(NamedTuple):
    pixels: Pixels
    planes: tuple[np.ndarray, ...]  # one, or the three of YUV420


def as_frame(frame: Any, order: str) -> Frame:
    if order == "yuv420":
        return _as_planes(frame)
    if order not in ("bgr", "rgb"):
        raise ExdetError(f"order is {order!r}; it must be 'bgr', 'rgb' or 'yuv420'")
    if is_pillow_image(frame):
        frame, order = turned_upright(from_pillow(frame), orientation_of(frame)), "bgr"
    elif isinstance(frame, np.ndarray) and frame.dtype == np.uint16 and frame.ndim in (2, 3):
        frame = to_8_bits(frame if frame.ndim == 2 else frame[..., :3])
    _check(frame)
    if frame.ndim == 2 or frame.shape[2:] == (1,):
        pixels, frame = Pixels.GREY, frame if frame.ndim == 2 else frame[..., 0]
    elif frame.ndim == 3 and frame.shape[2] in (3, 4):
        if frame.shape[2] == 3 and frame.strides[2] == -1:  # frame[..., ::-1] needs no copy
            frame, order = frame[..., ::-1], "rgb" if order == "bgr" else "bgr"
        pixels = _PIXELS[order, frame.shape[2]]
    else:
        raise ExdetError(f"the frame's shape is {frame.shape}; it must be (height, width) or (height, width, 3 or 4)")
    return Frame(pixels, (_in_rows(frame),))


def is_pillow_image(frame: Any) -> bool:
    return "PIL.Image" in sys.modules and isinstance(frame, sys.modules["PIL.Image"].Image)


def orientation_of(frame: Any) -> int:
    """Pillow leaves a phone's photo on its side, with an EXIF orientation other than 1."""
    return pillow_orientation(frame) if is_pillow_image(frame) else 1


def _as_planes(frame: Any) -> Frame:
    if not isinstance(frame, tuple | list) or len(frame) != 3:
        raise ExdetError("a yuv420 frame must be a tuple of its three planes, (y, u, v)")
    for plane in frame:
        _check(plane)
    y, u, v = frame
    if (
        y.ndim != 2
        or u.shape != v.shape
        or u.ndim != 2
        or any(n - 2 * h > 1 or 2 * h - n > 1 for n, h in zip(y.shape, u.shape, strict=True))
    ):
        raise ExdetError(
            f"the planes' shapes are {y.shape}, {u.shape} and {v.shape}; u and v must be half of y each way"
        )
    u, v = _in_rows(u), _in_rows(v)
    if u.strides != v.strides:
        u, v = u.copy(), v.copy()
    return Frame(Pixels.YUV420, (_in_rows(y), u, v))


def _check(frame: Any) -> None:
    if not isinstance(frame, np.ndarray):
        hint = "make it an array, and give order='rgb' if red comes first"
        if frame is None:
            hint = "cv2.imread gives None for a file that it cannot read"
        elif isinstance(frame, str | os.PathLike):
            hint = "read the file with exdet.read_image"
        raise ExdetError(f"the frame is a {type(frame).__name__}, not a numpy array or a Pillow image; {hint}")
    if frame.dtype != np.uint8:
        raise ExdetError(f"the frame is {frame.dtype}; scale it to 0..255 and convert it with astype(np.uint8)")
    if frame.ndim >= 2 and is_too_large(frame.shape[1], frame.shape[0]):
        raise ExdetError(f"the frame's shape is {frame.shape}; shrink it to at most {SIZE_LIMITS}")


def _in_rows(frame: np.ndarray) -> np.ndarray:
    depth = frame.shape[2] if frame.ndim == 3 else 1
    packed = frame.strides[1:] == (depth, 1)[: frame.ndim - 1]
    return frame if packed and depth * frame.shape[1] <= abs(frame.strides[0]) < 1 << 31 else frame.copy()
