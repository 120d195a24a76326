"""Descriptors with no learned part: each region's mean gradient direction, or its pooled channels."""

import math

import numpy as np
from numba.core import types

from exdet.kernels.descriptor.gradients import constant, projections
from exdet.kernels.language import Bytes, Int8s, kernel, quotient
from exdet.kernels.records import Header
from exdet.kernels.vectors import cast, fill, load, maximum, minimum, ramp, store, where
from exdet.layout import NO_DIRECTION, PATCH_DEPTH, REGION_BYTES, Descriptor

# After the patch's own channels come eight narrow orientations, then the plain horizontal and vertical gradients.
_ANGLES = [math.pi * step / 8 for step in range(8)]
_along_x = constant(types.int16, [0] * PATCH_DEPTH + [32 * math.cos(angle) for angle in _ANGLES] + [32, 0])
_along_y = constant(types.int16, [0] * PATCH_DEPTH + [32 * math.sin(angle) for angle in _ANGLES] + [0, 32])
_aside_x = constant(types.int16, [0] * PATCH_DEPTH + [-64 * math.sin(angle) for angle in _ANGLES] + [0, 0])
_aside_y = constant(types.int16, [0] * PATCH_DEPTH + [64 * math.cos(angle) for angle in _ANGLES] + [0, 0])


@kernel
def regions_along(header: Header, pixels: int) -> int:
    return quotient(pixels - header.region_side, header.region_step) + 1


@kernel
def _mean_direction(header: Header, across: Int8s, down: Int8s, region: Bytes) -> None:
    side = header.region_side
    cosine = sine = energy = np.int64(0)
    for y in range(side):
        for at in range(y * header.patch_width, y * header.patch_width + side):
            gx, gy = across[at], down[at]
            cosine, sine, energy = cosine + gx * gx - gy * gy, sine + 2 * gx * gy, energy + gx * gx + gy * gy
    code = where(projections(cosine, sine) > 0, fill(2 * NO_DIRECTION, np.uint8, REGION_BYTES), 0)
    store(region, code if energy >= header.edge_threshold * side * side else fill(NO_DIRECTION, np.uint8, REGION_BYTES))


@kernel
def _pool_channels(
    header: Header, patch: Bytes, across: Int8s, down: Int8s, left: int, top: int, region: Bytes
) -> None:
    side, width, sums = header.region_side, header.patch_width, fill(0, np.uint16, REGION_BYTES)
    for y in range(top, top + side):
        for x in range(left, left + side):
            gx, gy = across[y * width + x], down[y * width + x]
            along, aside = _along_x() * gx + _along_y() * gy, _aside_x() * gx + _aside_y() * gy
            oriented = maximum(maximum(along, along * -1) - maximum(aside, aside * -1), 0) >> 3
            own = cast(load(patch + ((y >> 1) * (width >> 1) + (x >> 1)) * PATCH_DEPTH, REGION_BYTES), np.int16)
            sums += cast(where(ramp(np.int8, REGION_BYTES) < PATCH_DEPTH, own, oriented), np.uint16)
    store(region, cast(minimum(cast(sums, np.int32) * quotient(4096, side * side) >> 12, 255), np.uint8))


@kernel
def describe_regions(header: Header, patch: Bytes, across: Int8s, down: Int8s, region: Bytes) -> None:
    width, step = header.patch_width, header.region_step
    for row in range(regions_along(header, header.patch_height)):
        for column in range(regions_along(header, width)):
            if header.descriptor == Descriptor.DIRECTIONS.value:
                at = (row * width + column) * step
                _mean_direction(header, across + at, down + at, region)
            else:
                _pool_channels(header, patch, across, down, column * step, row * step, region)
            region += REGION_BYTES
