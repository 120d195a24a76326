"""Resample the pyramid as a network takes it: a proposal, with its contrast evened out, or the whole frame."""

import numpy as np

from exdet.abi import BOX_SHIFT
from exdet.kernels.instructions import look_up
from exdet.kernels.language import Bytes, as_type, kernel, local, quotient
from exdet.kernels.records import Box, Header, Pose, rounded_up
from exdet.kernels.vectors import (
    Ints8,
    Words8,
    cast,
    fill,
    gather,
    greatest,
    interleave,
    load,
    maximum,
    minimum,
    ramp,
    reinterpret,
    store,
    total,
    where,
)
from exdet.layout import MAX_ACTIVATION, PATCH_DEPTH
from exdet.rules import COLOUR_GAIN, FRAME_GAIN, LEAST_SPREAD, PATCH_CENTRE, PATCH_SPREAD
from exdet.workspace import PLANE, POSE_SHIFT

_SLACK = 128  # vectors overrun
_VECTOR_BYTES = 8 * PATCH_DEPTH
_LONGEST_STEPS = 7 << (POSE_SHIFT - 1)  # across and down together: 1.75 pixels each


@kernel
def patch_bytes(header: Header) -> int:
    return (header.patch_width * header.patch_height >> 2) * PATCH_DEPTH + _SLACK


@kernel
def pose_of(header: Header, box: Box, mirrored: bool, pose: Pose) -> None:
    up = POSE_SHIFT - BOX_SHIFT
    pose.x, pose.y = (box.left + box.right) << (up - 1), (box.top + box.bottom) << (up - 1)
    step = quotient((box.right - box.left) << up, header.patch_width - 2 * header.patch_margin_x)
    pose.right_x, pose.right_y, pose.down_x = -step if mirrored else step, 0, 0
    pose.down_y = quotient((box.bottom - box.top) << up, header.patch_height - 2 * header.patch_margin_y)


@kernel
def _sixteenths(positions: Ints8) -> Words8:
    return cast(positions >> (POSE_SHIFT - 4), np.uint16) & 15


@kernel
def _blend(upper: Words8, lower: Words8, across: Words8, down: Words8, out: Bytes) -> None:
    """`upper` and `lower` hold two neighbouring pixels in each lane."""
    before = fill(16, np.uint16, 8) - across
    top, bottom = (upper & 255) * before + (upper >> 8) * across, (lower & 255) * before + (lower >> 8) * across
    store(out, cast(((top << 4) + (bottom - top) * down + 128) >> 8, np.uint8))


@kernel
def _resample(
    pyramid: Bytes, octave: int, channel: int, pose: Pose, width: int, height: int, top: int, bottom: int, out: Bytes
) -> None:
    """The rows `top` to `bottom` of a grid of bilinear samples. Those of colour are two patch pixels apart."""
    plane, coarse = as_type(pyramid, PLANE)[3 * octave + channel], min(channel, 1)
    shrink = octave + coarse
    pixels, stride = pyramid + plane.at, plane.stride
    right_x, right_y = pose.right_x << coarse >> shrink, pose.right_y << coarse >> shrink
    down_x, down_y = pose.down_x << coarse >> shrink, pose.down_y << coarse >> shrink
    half = 1 << (POSE_SHIFT - 1)
    first_x = (pose.x >> shrink) - half - (((width - 1) * right_x + (height - 1) * down_x) >> 1)
    first_y = (pose.y >> shrink) - half - (((width - 1) * right_y + (height - 1) * down_y) >> 1)
    first_x, first_y, height = first_x + top * down_x, first_y + top * down_y, bottom - top
    last_x, last_y = (plane.width - 1) << POSE_SHIFT, ((plane.height - 1) << POSE_SHIFT) - 1
    below = pixels + (stride if plane.height > 1 else 0)
    for column in range((width - 1) & -8, -1, -8):  # backwards, since the last vector of a row overruns into the next
        xs, target = ramp(np.int32, 8) * right_x + (first_x + column * right_x), out + column
        x = maximum(minimum(xs, last_x), 0)
        start = -greatest(fill(0, np.int32, 8) - (x >> POSE_SHIFT))
        lefts = (x >> POSE_SHIFT) - start
        if right_y == 0 and down_x == 0 and greatest(lefts) < 15:  # as a rule, one load a row holds all the pixels
            pairs, across = reinterpret(cast(lefts, np.uint16) * 0x101 + 0x100, np.uint8), _sixteenths(x)
            for row in range(height):
                y = max(min(first_y + row * down_y, last_y), 0)
                at, down = (y >> POSE_SHIFT) * stride + start, fill(y >> (POSE_SHIFT - 4) & 15, np.uint16, 8)
                upper = reinterpret(look_up(load(pixels + at, 16), pairs), np.uint16)
                lower = reinterpret(look_up(load(below + at, 16), pairs), np.uint16)
                _blend(upper, lower, across, down, target + row * width)
            continue
        ys = ramp(np.int32, 8) * right_y + (first_y + column * right_y)
        for row in range(height):
            x, turned = maximum(minimum(xs + row * down_x, last_x), 0), maximum(minimum(ys + row * down_y, last_y), 0)
            places = (turned >> POSE_SHIFT) * stride + (x >> POSE_SHIFT)
            upper, lower = gather(pixels, places, np.uint16), gather(below, places, np.uint16)
            _blend(upper, lower, _sixteenths(x), _sixteenths(turned), target + row * width)


@kernel
def _deviation(values: Bytes, count: int, centre: int) -> int:
    """The mean absolute difference from `centre`, rounded down."""
    sums, middle = fill(0, np.int32, 16), fill(centre, np.uint8, 16)
    for at in range(0, count, 16):
        block = where(ramp(np.int8, 16) < min(count - at, 16), load(values + at, 16), middle)
        sums += cast(maximum(block, middle) - minimum(block, middle), np.int32)
    return quotient(total(sums), count)


@kernel
def _stretch(values: Bytes, count: int, centre: int, gain: int) -> None:
    """Centre on `PATCH_CENTRE` and multiply by `gain` 32nds."""
    reach = min(quotient(2 * 32 * PATCH_CENTRE, gain), 255)  # beyond it the result is clipped anyway
    for at in range(0, count, 16):
        offset = maximum(minimum(cast(load(values + at, 16), np.int16) - centre, reach), -reach)
        store(
            values + at, cast(maximum(minimum(((offset * gain + 16) >> 5) + PATCH_CENTRE, MAX_ACTIVATION), 0), np.uint8)
        )


@kernel
def resampling_bytes(width: int, height: int) -> int:
    """The scratch for that many pixels."""
    return rounded_up(width * height + 16, 16) + 2 * rounded_up((width * height >> 2) + 16, 16) + _SLACK


@kernel
def _cut(
    pyramid: Bytes, pose: Pose, columns: int, rows: int, top: int, bottom: int, evens_out: bool, luma: Bytes, out: Bytes
) -> None:
    planes, octave, count = as_type(pyramid, PLANE), 0, columns * (bottom - top)
    steps = max(abs(pose.right_x), abs(pose.right_y)) + max(abs(pose.down_x), abs(pose.down_y))
    while planes[3 * octave + 3].width and steps >> octave >= _LONGEST_STEPS:
        octave += 1
    blue = luma + rounded_up(4 * count + 16, 16)
    red = blue + rounded_up(count + 16, 16)
    _resample(pyramid, octave, 0, pose, 2 * columns, 2 * rows, 2 * top, 2 * bottom, luma)
    if evens_out:
        mean = _deviation(luma, 4 * count, 0)
        gain = quotient(32 * PATCH_SPREAD, _deviation(luma, 4 * count, mean) + LEAST_SPREAD)
        _stretch(luma, 4 * count, mean, max(gain, 1))
    else:
        _stretch(luma, 4 * count, 128, FRAME_GAIN)
    for channel in range(1, 3):
        colour = blue if channel == 1 else red
        _resample(pyramid, octave, channel, pose, columns, rows, top, bottom, colour)
        _stretch(colour, count, 128, COLOUR_GAIN)
    last = local(np.uint8, _VECTOR_BYTES)
    for y in range(bottom - top):
        for x in range(0, columns, 8):
            at, pair = y * columns + x, luma + 2 * (2 * y * columns + x)
            upper, lower = reinterpret(load(pair, 16), np.uint16), reinterpret(load(pair + 2 * columns, 16), np.uint16)
            colours = reinterpret(interleave((load(blue + at, 8), load(red + at, 8))), np.uint16)
            is_last = at + 8 > count and bottom < rows  # an overrun would spoil another thread's rows
            store(last if is_last else out + at * PATCH_DEPTH, interleave((upper, lower, colours)))
            for byte in range(min(count - at, columns - x) * PATCH_DEPTH if is_last else 0):
                out[at * PATCH_DEPTH + byte] = last[byte]


@kernel
def cut_patch(header: Header, pyramid: Bytes, pose: Pose, scratch: Bytes, patch: Bytes) -> None:
    """Fill `patch`, of (height / 2, width / 2, PATCH_DEPTH). `scratch` is twice `patch_bytes` long."""
    rows = header.patch_height >> 1
    _cut(pyramid, pose, header.patch_width >> 1, rows, 0, rows, True, scratch, patch)


@kernel
def cut_rows(
    pyramid: Bytes, pose: Pose, columns: int, rows: int, top: int, bottom: int, scratch: Bytes, out: Bytes
) -> None:
    """Some rows of a grid of such positions, at a fixed contrast."""
    _cut(pyramid, pose, columns, rows, top, bottom, False, scratch, out)
