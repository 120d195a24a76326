"""Turn a frame into YCbCr 4:2:0 pictures, each half the size of the last."""

import numpy as np

from exdet.abi import Pixels
from exdet.kernels.instructions import byte_pairs
from exdet.kernels.language import Bytes, as_type, kernel, local
from exdet.kernels.records import Plane, Request
from exdet.kernels.vectors import Bytes32, Words16, average, cast, fill, load, store, take
from exdet.workspace import PLANE

_RED, _GREEN, _BLUE = 77, 150, 29  # in 256ths
_CB_GAIN, _CR_GAIN = 72, 91  # in 128ths


@kernel
def row_of(pyramid: Bytes, plane: Plane, y: int) -> Bytes:
    return pyramid + (plane.at + y * plane.stride)


@kernel
def _halved(upper: Bytes32, lower: Bytes32) -> Words16:
    return byte_pairs(average(upper, lower)) >> 1  # rounds down, to offset the average's rounding up


@kernel
def _brightness(first: Bytes32, green: Bytes32, third: Bytes32, is_rgb: bool) -> Bytes32:
    """BT.601, as cameras and JPEG compute it."""
    outer = cast(first, np.uint16) * (_RED if is_rgb else _BLUE) + cast(third, np.uint16) * (_BLUE if is_rgb else _RED)
    return cast((outer + cast(green, np.uint16) * _GREEN + 128) >> 8, np.uint8)


@kernel
def _store_colour(row: Bytes, primary: Words16, brightness: Words16, gain: int) -> None:
    store(row, cast(((cast(primary - brightness, np.int16) * gain + 64) >> 7) + 128, np.uint8))


@kernel
def _convert_block(upper: Bytes, lower: Bytes, pixels: int, luma: Bytes, stride: int, cb: Bytes, cr: Bytes) -> None:
    """Two rows of 32 colour pixels."""
    if pixels < Pixels.BGRX.value:
        top, bottom = load(upper, 96), load(lower, 96)
        first, green, third = take(top, 0, 3, 32), take(top, 1, 3, 32), take(top, 2, 3, 32)
        first2, green2, third2 = take(bottom, 0, 3, 32), take(bottom, 1, 3, 32), take(bottom, 2, 3, 32)
    else:
        top4, bottom4 = load(upper, 128), load(lower, 128)
        first, green, third = take(top4, 0, 4, 32), take(top4, 1, 4, 32), take(top4, 2, 4, 32)
        first2, green2, third2 = take(bottom4, 0, 4, 32), take(bottom4, 1, 4, 32), take(bottom4, 2, 4, 32)
    is_rgb = pixels & 1 == 1
    y, y2 = _brightness(first, green, third, is_rgb), _brightness(first2, green2, third2, is_rgb)
    store(luma, y)
    store(luma + stride, y2)
    _store_colour(cr if is_rgb else cb, _halved(first, first2), _halved(y, y2), _CR_GAIN if is_rgb else _CB_GAIN)
    _store_colour(cb if is_rgb else cr, _halved(third, third2), _halved(y, y2), _CB_GAIN if is_rgb else _CR_GAIN)


@kernel
def _copy(target: Bytes, source: Bytes, count: int) -> None:
    for x in range(0, count - 15, 16):
        store(target + x, load(source + x, 16))
    for x in range(count & -16, count):
        target[x] = source[x]


@kernel
def _convert_rows(
    request: Request, frame: Bytes, frame_cb: Bytes, frame_cr: Bytes, pyramid: Bytes, half_y: int
) -> None:
    planes = as_type(pyramid, PLANE)
    width, stride, pixels = planes[0].width, planes[0].stride, request.pixels
    luma, cb, cr = (
        row_of(pyramid, planes[0], 2 * half_y),
        row_of(pyramid, planes[1], half_y),
        row_of(pyramid, planes[2], half_y),
    )
    upper = frame + 2 * half_y * request.stride
    lower = upper + request.stride
    if pixels >= Pixels.GREY.value:
        _copy(luma, upper, width)
        _copy(luma + stride, lower, width)
        if pixels == Pixels.YUV420.value:
            _copy(cb, frame_cb + half_y * request.chroma_stride, width >> 1)
            _copy(cr, frame_cr + half_y * request.chroma_stride, width >> 1)
        else:
            for x in range(0, width >> 1, 32):
                store(cb + x, fill(128, np.uint8, 32))
                store(cr + x, fill(128, np.uint8, 32))
        return
    pixel_bytes = 3 if pixels < Pixels.BGRX.value else 4
    tail = local(np.uint8, 256)
    for x in range(0, width, 32):
        if x + 32 > width:  # never read past the caller's row
            _copy(tail, upper, (width - x) * pixel_bytes)
            _copy(tail + 128, lower, (width - x) * pixel_bytes)
            upper, lower = tail, tail + 128
        _convert_block(upper, lower, pixels, luma + x, stride, cb + (x >> 1), cr + (x >> 1))
        upper += 32 * pixel_bytes
        lower += 32 * pixel_bytes


@kernel
def build_band(
    request: Request,
    frame: Bytes,
    frame_cb: Bytes,
    frame_cr: Bytes,
    pyramid: Bytes,
    octaves: int,
    top: int,
    bottom: int,
) -> None:
    """Fill the rows of every plane that come from the frame's rows `top` to `bottom`."""
    planes = as_type(pyramid, PLANE)
    for half_y in range(top >> 1, min(bottom >> 1, planes[1].height)):
        _convert_rows(request, frame, frame_cb, frame_cr, pyramid, half_y)
    for octave in range(octaves):
        for channel in range(3):
            plane, shrink = planes[3 * octave + channel], octave + (channel > 0)
            width = plane.width
            for y in range(top >> shrink, min(bottom >> shrink, plane.height)):
                row = row_of(pyramid, plane, y)
                if octave:
                    larger = planes[3 * octave + channel - 3]
                    upper, lower = row_of(pyramid, larger, 2 * y), row_of(pyramid, larger, 2 * y + 1)
                    for x in range(0, width, 16):
                        store(row + x, cast(_halved(load(upper + 2 * x, 32), load(lower + 2 * x, 32)), np.uint8))
                row[-1], row[width] = row[0], row[width - 1]
