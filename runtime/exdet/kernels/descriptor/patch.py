"""Cut a proposal out of the pyramid at a fixed size, with its contrast evened out."""

import numpy as np

from exdet.abi import BOX_SHIFT
from exdet.kernels.instructions import look_up
from exdet.kernels.language import Bytes, as_type, kernel, quotient
from exdet.kernels.records import Box, Header, Plane, Pose, rounded_up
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
from exdet.rules import COLOUR_GAIN, LEAST_SPREAD, PATCH_CENTRE, PATCH_SPREAD
from exdet.workspace import PLANE, POSE_SHIFT

_SLACK = 128  # vectors overrun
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
    pyramid: Bytes, plane: Plane, shrink: int, pose: Pose, coarse: int, width: int, height: int, out: Bytes
) -> None:
    """Bilinear samples, `1 << coarse` patch pixels apart, of a plane `1 << shrink` times smaller than the frame."""
    pixels, stride = pyramid + plane.at, plane.stride
    right_x, right_y = pose.right_x << coarse >> shrink, pose.right_y << coarse >> shrink
    down_x, down_y = pose.down_x << coarse >> shrink, pose.down_y << coarse >> shrink
    half = 1 << (POSE_SHIFT - 1)
    first_x = (pose.x >> shrink) - half - (((width - 1) * right_x + (height - 1) * down_x) >> 1)
    first_y = (pose.y >> shrink) - half - (((width - 1) * right_y + (height - 1) * down_y) >> 1)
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
def cut_patch(header: Header, pyramid: Bytes, pose: Pose, scratch: Bytes, patch: Bytes) -> None:
    """Fill `patch`, of (height / 2, width / 2, PATCH_DEPTH). `scratch` is twice `patch_bytes` long."""
    planes = as_type(pyramid, PLANE)
    width, height = header.patch_width, header.patch_height
    steps = max(abs(pose.right_x), abs(pose.right_y)) + max(abs(pose.down_x), abs(pose.down_y))
    octave = 0
    while planes[3 * octave + 3].width and steps >> octave >= _LONGEST_STEPS:
        octave += 1
    count = width * height
    luma = scratch
    blue = luma + rounded_up(count + 16, 16)
    red = blue + rounded_up((count >> 2) + 16, 16)
    _resample(pyramid, planes[3 * octave], octave, pose, 0, width, height, luma)
    mean = _deviation(luma, count, 0)
    gain = max(quotient(32 * PATCH_SPREAD, _deviation(luma, count, mean) + LEAST_SPREAD), 1)
    _stretch(luma, count, mean, gain)
    for channel in range(1, 3):
        colour = blue if channel == 1 else red
        _resample(pyramid, planes[3 * octave + channel], octave + 1, pose, 1, width >> 1, height >> 1, colour)
        _stretch(colour, count >> 2, 128, COLOUR_GAIN)
    for y in range(height >> 1):
        for x in range(0, width >> 1, 8):
            at, pair = y * (width >> 1) + x, luma + 2 * (y * width + x)
            upper, lower = reinterpret(load(pair, 16), np.uint16), reinterpret(load(pair + width, 16), np.uint16)
            colours = reinterpret(interleave((load(blue + at, 8), load(red + at, 8))), np.uint16)
            store(patch + at * PATCH_DEPTH, interleave((upper, lower, colours)))
