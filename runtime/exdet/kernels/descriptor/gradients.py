"""A patch's gradients, and their directions, for the descriptors that are not learned."""

import math
from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
from numba.core import types

from exdet.kernels.language import Bytes, Call, Int8s, kernel, primitive
from exdet.kernels.records import Header
from exdet.kernels.vectors import Vector, cast, load, store
from exdet.layout import PATCH_DEPTH, REGION_BYTES

Int32x16 = Annotated[Any, Vector(types.int32, REGION_BYTES)]


def constant(item: types.Type, values: Iterable[float]) -> Any:
    """A function that gives kernels a vector of these values, rounded."""
    lanes = [round(value) for value in values]

    def vector(call: Call) -> Any:
        return call.ir_type(call.result)(lanes)

    return primitive(lambda: Vector(item, len(lanes)))(vector)


_cosines = constant(types.int32, (64 * math.cos(math.pi * lane / REGION_BYTES) for lane in range(REGION_BYTES)))
_sines = constant(types.int32, (64 * math.sin(math.pi * lane / REGION_BYTES) for lane in range(REGION_BYTES)))


@kernel
def plane_bytes(header: Header) -> int:
    """Room for a byte a pixel, with a border, and for vectors to overrun."""
    return (header.patch_width + 2) * (header.patch_height + 2) + 64


@kernel
def find_gradients(header: Header, patch: Bytes, luma: Bytes, across: Int8s, down: Int8s) -> None:
    """A quarter of Sobel's gradients, rounded down, with the outermost pixels repeated. `luma` is scratch."""
    width, height = header.patch_width, header.patch_height
    stride = width + 2
    for row in range(height + 2):
        y = min(max(row - 1, 0), height - 1)
        pairs, line = patch + ((y >> 1) * (width >> 1) * PATCH_DEPTH + 2 * (y & 1)), luma + row * stride
        for x in range(width >> 1):
            store(line + (2 * x + 1), load(pairs + x * PATCH_DEPTH, 2))
        line[0], line[width + 1] = line[1], line[width]
    for y in range(height):
        for x in range(0, width, 16):
            top = luma + (y * stride + x)
            middle, bottom = top + stride, top + 2 * stride
            falling = cast(load(bottom + 2, 16), np.int16) - cast(load(top, 16), np.int16)
            rising = cast(load(top + 2, 16), np.int16) - cast(load(bottom, 16), np.int16)
            level = cast(load(middle + 2, 16), np.int16) - cast(load(middle, 16), np.int16)
            upright = cast(load(bottom + 1, 16), np.int16) - cast(load(top + 1, 16), np.int16)
            store(across + (y * width + x), cast((falling + rising + level * 2) >> 2, np.int8))
            store(down + (y * width + x), cast((falling - rising + upright * 2) >> 2, np.int8))


@kernel
def projections(cosine: int, sine: int) -> Int32x16:
    """A doubled angle's projections on 16 axes. The number of signs in which two of these differ is their angle apart.

    Doubling makes opposite gradients alike, so that a dark object on a light ground matches a light one on dark.
    """
    return _cosines() * cosine + _sines() * sine
