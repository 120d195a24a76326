"""The grids of cell averages that the stumps read.

A level's rows hold `PLANES` planes each, and its edge cells repeat beyond the frame.
"""

import numpy as np

from exdet.kernels.cascade.integral import SUMS, add_rows, clear, integral_items, sum_across
from exdet.kernels.language import Bytes, Words, as_type, kernel, quotient
from exdet.kernels.records import CascadePlan, Level, rounded_up
from exdet.kernels.vectors import (
    Words16,
    average,
    cast,
    fill,
    load,
    maximum,
    minimum,
    ramp,
    reinterpret,
    store,
    where,
)
from exdet.layout import CHANNELS, PLANES
from exdet.rules import CELL_NOISE
from exdet.workspace import LEVEL, PLANE, SMALLEST_CELL

_FIRST_COLOUR = 6
_MOST_LEVELS = 8 - SMALLEST_CELL  # on one octave


@kernel
def _cell_items(width: int) -> int:
    """Room for the sums of one row of cells."""
    return SUMS * rounded_up(quotient(width, SMALLEST_CELL), 16)


@kernel
def cells_scratch_bytes(width: int) -> int:
    return 2 * (integral_items(width) + (1 + _MOST_LEVELS) * _cell_items(width))


@kernel
def _logarithms(values: Words16) -> Words16:
    """16 steps to a doubling, plus a constant. A float's top bits are that logarithm, exactly."""
    both = reinterpret(values, np.uint32)
    even = reinterpret(cast(both & 0xFFFF, np.float32), np.uint32) >> 19
    odd = reinterpret(cast(both >> 16, np.float32), np.uint32) >> 19
    return reinterpret(even ^ (odd << 16), np.uint16)


@kernel
def _store_logarithms(plane: Bytes, sums: Words16, noise: int) -> None:
    least = cast(_logarithms(fill(noise, np.uint16, 16)), np.uint8)
    store(plane, cast(_logarithms(sums + noise), np.uint8) - least)


@kernel
def _store_cells(sums: Words, level: Level, planes: Bytes, stride: int) -> None:
    """Turn a row of cell sums into planes of values under 128.

    Edges and brightness become logarithms, so a stump's difference is a ratio that the light does not change.
    """
    area = level.cell * level.cell
    noise, gain = CELL_NOISE * area, quotient(256, area)
    for x in range(0, level.columns, 16):
        block, cells = sums + SUMS * x, planes + x
        across, along, diagonal, rising = (
            load(block, 16),
            load(block + 16, 16),
            load(block + 32, 16),
            load(block + 48, 16),
        )
        # A gradient is split between the axis and the diagonal that it lies between; its magnitude is both parts.
        _store_logarithms(cells, across - diagonal, noise)
        _store_logarithms(cells + stride, along - diagonal, noise)
        _store_logarithms(cells + 2 * stride, rising, noise)
        _store_logarithms(cells + 3 * stride, diagonal - rising, noise)
        _store_logarithms(cells + 4 * stride, across + along - diagonal, noise)
        _store_logarithms(cells + 5 * stride, load(block + 64, 16), noise)
        for channel in range(_FIRST_COLOUR, CHANNELS):
            colour = cast(load(block + 16 * (channel - 1), 16), np.int16) - 128 * area
            store(cells + channel * stride, cast(minimum(maximum(((colour * gain) >> 8) + 64, 0), 127), np.uint8))


@kernel
def pool_band(
    space: Bytes, pyramid: Bytes, plan: CascadePlan, octave: int, top: int, bottom: int, scratch: Bytes
) -> None:
    """Fill the rows of cells, on each level of an octave, that start between pixel rows `top` and `bottom`."""
    levels = as_type(space + plan.levels_at, LEVEL)
    first = count = 0
    for index in range(plan.levels):
        first += levels[index].octave < octave
        count += levels[index].octave == octave
    luma = as_type(pyramid, PLANE)[3 * octave]
    integral, items = as_type(scratch, np.uint16), _cell_items(luma.width)
    sums = integral + integral_items(luma.width)
    clear(integral, luma.width)
    y, end = top, luma.height & -2
    while y <= end:
        next_y = end + 1
        for index in range(count):
            level = levels[first + index]
            cell, row = level.cell, quotient(y, level.cell)
            if row * cell < bottom:
                next_y = min(next_y, (row + 1) * cell)
            if row * cell == y and y - cell < bottom:
                sum_across(integral, luma.width, cell, level.columns, sums + (index + 1) * items, sums)
                if y - cell >= top:
                    at = level.at + (row - 1 + plan.pad_y) * PLANES * plan.cell_stride + plan.pad_x
                    _store_cells(sums, level, space + at, plan.cell_stride)
        if next_y <= end:
            add_rows(pyramid, octave, y, next_y, integral)
        y = next_y


@kernel
def finish_level(space: Bytes, plan: CascadePlan, level: Level) -> None:
    """Repeat the edge cells into the padding, and add the planes of 2x2 blocks and of zeros."""
    stride, pad_x, pad_y = plan.cell_stride, plan.pad_x, plan.pad_y
    cells, row_bytes = space + level.at, PLANES * stride
    columns, rows = level.columns + 2 * pad_x, level.rows + 2 * pad_y
    for y in range(pad_y, pad_y + level.rows):
        for channel in range(CHANNELS):
            row = cells + (y * row_bytes + channel * stride)
            edge = fill(row[pad_x], np.uint8, 16)
            for x in range(0, pad_x, 16):
                store(row + x, where(ramp(np.int8, 16) < pad_x - x, edge, load(row + x, 16)))
            edge = fill(row[columns - pad_x - 1], np.uint8, 16)
            for x in range(columns - pad_x, columns + 1, 16):
                store(row + x, edge)
    for y in range(rows):
        row = cells + y * row_bytes
        upper = cells + min(max(y, pad_y), rows - pad_y - 1) * row_bytes
        lower = cells + min(max(y + 1, pad_y), rows - pad_y - 1) * row_bytes
        is_padding = y < pad_y or y >= rows - pad_y
        for x in range(0, columns, 32):
            for channel in range(CHANNELS):
                at = channel * stride + x
                if is_padding:
                    store(row + at, load(upper + at, 32))
                left = average(load(upper + at, 32), load(lower + at, 32))
                right = average(load(upper + (at + 1), 32), load(lower + (at + 1), 32))
                store(row + (at + CHANNELS * stride), average(left, right))
            store(row + (2 * CHANNELS * stride + x), fill(0, np.uint8, 32))
