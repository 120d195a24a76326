"""Channels, their integral image, and the grids of cell averages that the focus of attention reads.

Only the integral image's newest row is kept, so it stays in the first-level cache. Its 16-bit sums wrap, which a
cell's four corners undo. A level's rows hold `PLANES` planes each, and its edge cells repeat beyond the frame.
"""

import numpy as np

from exdet.kernels.language import Bytes, Words, as_type, kernel, local, quotient
from exdet.kernels.pyramid import row_of
from exdet.kernels.records import Level, Plan, rounded_up
from exdet.kernels.vectors import (
    average,
    cast,
    excess,
    fill,
    interleave,
    load,
    maximum,
    minimum,
    ramp,
    reinterpret,
    store,
    take,
    where,
)
from exdet.layout import CHANNELS, PLANES
from exdet.workspace import LEVEL, PLANE

_NOISE = 2  # added to a mean before its logarithm, so that flat areas stay quiet
_FIRST_COLOUR = 6
_ROW_BUFFERS = 7  # the integral row, one row of cell sums, and the last corners of up to five levels


@kernel
def _row_items(width: int) -> int:
    return (rounded_up(width, 32) + 160) * CHANNELS


@kernel
def cells_scratch_bytes(width: int) -> int:
    return 2 * _ROW_BUFFERS * _row_items(width)


@kernel
def _add_row(pyramid: Bytes, octave: int, y: int, integral: Words) -> None:
    """Move the integral row down by one row of pixels."""
    planes = as_type(pyramid, PLANE) + 3 * octave
    luma = planes[0]
    above, row = row_of(pyramid, luma, max(y - 1, 0)), row_of(pyramid, luma, y)
    below = row_of(pyramid, luma, min(y + 1, luma.height - 1))
    blue_row, red_row = row_of(pyramid, planes[1], y >> 1), row_of(pyramid, planes[2], y >> 1)
    running, pixels = fill(0, np.uint16, CHANNELS), local(np.uint8, 256)
    for x in range(0, luma.width, 32):
        left, right, up, down = (
            load(row + (x - 1), 32),
            load(row + (x + 1), 32),
            load(above + x, 32),
            load(below + x, 32),
        )
        across, along = maximum(left, right) - minimum(left, right), maximum(up, down) - minimum(up, down)
        # A gradient is split between the axis and the diagonal that it lies between.
        diagonal = minimum(across, along)
        rising = where((right > left) ^ (down > up), diagonal, 0)
        blue, red = load(blue_row + (x >> 1), 16), load(red_row + (x >> 1), 16)
        axes = reinterpret(interleave((excess(across, along), excess(along, across))), np.uint16)
        diagonals = reinterpret(interleave((rising, diagonal - rising)), np.uint16)
        light = reinterpret(interleave((maximum(across, along), load(row + x, 32))), np.uint16)
        colour = reinterpret(interleave((blue, red)), np.uint16)
        edges = reinterpret(interleave((axes, diagonals)), np.uint32)
        rest = reinterpret(interleave((light, interleave((colour, colour)))), np.uint32)
        store(pixels, interleave((edges, rest)))
        sums = integral + (x + 1) * CHANNELS
        for at in range(0, 32 * CHANNELS, CHANNELS):
            running += cast(load(pixels + at, CHANNELS), np.uint16)
            store(sums + at, load(sums + at, CHANNELS) + running)


@kernel
def _store_cells(sums: Words, level: Level, planes: Bytes, stride: int) -> None:
    """Turn a row of interleaved cell sums into planes of values under 128.

    Edges and brightness become logarithms, 16 steps to a doubling, so a stump's difference is a ratio that the
    light does not change. A float's top bits are that logarithm, exactly.
    """
    area = level.cell * level.cell
    floor = reinterpret(cast(fill(_NOISE * area, np.int32, 128), np.float32), np.int32) >> 19
    is_colour = (ramp(np.int16, 128) & (CHANNELS - 1)) >= _FIRST_COLOUR
    gain, block = quotient(256, area), local(np.uint8, 128)
    for x in range(0, level.columns, 16):
        for part in range(0, 128, 32):
            cells = cast(load(sums + (x * CHANNELS + part), 32), np.int16)
            bits = reinterpret(cast(cast(cast(cells + _NOISE * area, np.uint16), np.int32), np.float32), np.int32)
            logarithm = cast(bits >> 19, np.int16) - take(cast(floor, np.int16), 0, 1, 32)
            colour = minimum(maximum((((cells - 128 * area) * gain) >> 8) + 64, 0), 127)
            store(block + part, cast(where(take(is_colour, 0, 1, 32), colour, logarithm), np.uint8))
        # Four perfect shuffles transpose 16 cells of 8 channels.
        values = load(block, 128)
        for _ in range(4):
            values = interleave((take(values, 0, 1, 64), take(values, 64, 1, 64)))
        store(block, values)
        for channel in range(CHANNELS):
            store(planes + (channel * stride + x), load(block + 16 * channel, 16))


@kernel
def _clear(row: Words, count: int) -> None:
    for at in range(0, count, 16):
        store(row + at, fill(0, np.uint16, 16))


@kernel
def pool_band(space: Bytes, plan: Plan, octave: int, top: int, bottom: int, scratch: Bytes) -> None:
    """Fill the rows of cells, on each level of an octave, that start between pixel rows `top` and `bottom`."""
    pyramid, levels = space + plan.pyramid_at, as_type(space + plan.levels_at, LEVEL)
    first = count = 0
    for index in range(plan.levels):
        first += levels[index].octave < octave
        count += levels[index].octave == octave
    luma = as_type(pyramid, PLANE)[3 * octave]
    items = _row_items(luma.width)
    integral = as_type(scratch, np.uint16)
    sums = integral + items
    _clear(integral, items)
    end = min(bottom + 6, luma.height & -2)
    for y in range(top, end + 1 if count else top):
        for index in range(count):
            level = levels[first + index]
            cell, row = level.cell, quotient(y, level.cell)
            if row * cell != y or y - cell >= bottom:
                continue
            corners, previous = sums + (index + 1) * items, fill(0, np.uint16, CHANNELS)
            for x in range(level.columns):
                corner = load(integral + (x + 1) * cell * CHANNELS, CHANNELS)
                strip = corner - load(corners + x * CHANNELS, CHANNELS)
                store(corners + x * CHANNELS, corner)
                store(sums + x * CHANNELS, strip - previous)
                previous = strip
            if y - cell >= top:
                at = level.at + (row - 1 + plan.pad_y) * PLANES * plan.cell_stride + plan.pad_x
                _store_cells(sums, level, space + at, plan.cell_stride)
        if y < end:
            _add_row(pyramid, octave, y, integral)


@kernel
def finish_level(space: Bytes, plan: Plan, level: Level) -> None:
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
