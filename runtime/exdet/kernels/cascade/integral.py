"""Channels, and the integral image from which every level of an octave reads its cells.

The integral runs down the columns, and only its newest row is kept, so it stays in the first-level cache. It is summed
across only where a row of cells ends: a running sum along every row costs twice the instructions. Its 16-bit sums
wrap, which the difference of two rows undoes.

A lane holds a pair of columns. A second row holds the odd columns alone, for cells that end inside a pair.
"""

import numpy as np

from exdet.kernels.instructions import byte_pairs, fold
from exdet.kernels.language import Bytes, Words, as_type, kernel, local
from exdet.kernels.pyramid import row_of
from exdet.kernels.records import rounded_up
from exdet.kernels.vectors import (
    REGISTER_BYTES,
    REGISTER_WORDS,
    Register,
    Words16,
    cast,
    fill,
    gather,
    interleave,
    join,
    load,
    maximum,
    minimum,
    ramp,
    reinterpret,
    store,
    take,
    where,
)
from exdet.workspace import PLANE

# What is summed: the gradient across, the gradient along, the lesser of them, that where it rises, brightness, colours.
SUMS = 7
_FINE = 5  # the others are colours, with one value for both columns of a pair
_ROWS = SUMS + _FINE
_RUNNING = _ROWS * REGISTER_WORDS
_MARGIN = 16  # windows start a little before a row


@kernel
def _row_items(width: int) -> int:
    return (rounded_up(width, 32) >> 1) + 80


@kernel
def integral_items(width: int) -> int:
    return _ROWS * _row_items(width)


@kernel
def clear(integral: Words, width: int) -> None:
    for at in range(0, integral_items(width), 64):
        store(integral + at, fill(0, np.uint16, 64))


@kernel
def _add(running: Words, index: int, values: Register) -> None:
    pairs, odds = running + index * REGISTER_WORDS, running + (SUMS + index) * REGISTER_WORDS
    store(pairs, load(pairs, REGISTER_WORDS) + byte_pairs(values))
    store(odds, load(odds, REGISTER_WORDS) + (reinterpret(values, np.uint16) >> 8))


@kernel
def add_rows(pyramid: Bytes, octave: int, top: int, bottom: int, integral: Words) -> None:
    """Move the integral down over some rows of pixels, one strip at a time so that its sums stay in registers."""
    planes = as_type(pyramid, PLANE) + 3 * octave
    luma, colour_stride, to_red = planes[0], planes[1].stride, planes[2].at - planes[1].at
    stride, last, items = luma.stride, luma.height - 1, _row_items(luma.width)
    first_row, first_blue = row_of(pyramid, luma, top), row_of(pyramid, planes[1], top >> 1)
    running = local(np.uint16, _RUNNING)
    for x in range(0, luma.width, REGISTER_BYTES):
        kept, row, blue = integral + (_MARGIN + (x >> 1)), first_row + x, first_blue + (x >> 1)
        for index in range(_ROWS):
            store(running + index * REGISTER_WORDS, load(kept + index * items, REGISTER_WORDS))
        up, middle = load(row + (-stride if top else 0), REGISTER_BYTES), load(row, REGISTER_BYTES)
        for y in range(top, bottom):
            left, right = load(row + -1, REGISTER_BYTES), load(row + 1, REGISTER_BYTES)
            row += stride if y < last else 0
            down = load(row, REGISTER_BYTES)
            across, along = maximum(left, right) - minimum(left, right), maximum(up, down) - minimum(up, down)
            diagonal = minimum(across, along)
            _add(running, 0, across)
            _add(running, 1, along)
            _add(running, 2, diagonal)
            _add(running, 3, where((right >= left) ^ (down >= up), diagonal, 0))
            _add(running, 4, middle)
            for colour in range(2):
                sums = running + (_FINE + colour) * REGISTER_WORDS
                store(sums, load(sums, REGISTER_WORDS) + cast(load(blue + colour * to_red, REGISTER_WORDS), np.uint16))
            blue += colour_stride if y & 1 else 0
            up, middle = middle, down
        for index in range(_ROWS):
            store(kept + index * items, load(running + index * REGISTER_WORDS, REGISTER_WORDS))


@kernel
def _windows(pairs: Words, cell: int, mask: Words16) -> Words16:
    """Four lanes for each of two cells, and the same for the two that lie eight cells on."""
    return join(load(pairs, 8), load(pairs + 4 * cell, 8)) & mask


@kernel
def _keep_difference(totals: Words16, previous: Words, sums: Words) -> None:
    store(sums, totals - load(previous, 16))
    store(previous, totals)


@kernel
def sum_across(integral: Words, width: int, cell: int, columns: int, previous: Words, sums: Words) -> None:
    """Write the sums of the cells between the last call's row and this one, as (columns / 16, SUMS, 16)."""
    items, split = _row_items(width), (cell - 1) >> 1  # `split` is the pair in which an even-numbered cell ends
    lanes = (ramp(np.uint16, 16) & 7) - (3 - split)  # a window has that pair in lane 3; earlier lanes wrap to be large
    mask, splits = where(lanes < cell, fill(-1, np.uint16, 16), 0), ramp(np.int32, 8) * (2 * cell)
    for index in range(SUMS):
        pairs = integral + (_MARGIN + index * items)
        odds, weight = (pairs + SUMS * items, 1) if index < _FINE else (pairs, 2)
        places = range(16 * index, 16 * index + SUMS * columns, 16 * SUMS)
        if cell == 4:
            for at in places:
                both = load(pairs, 32)
                _keep_difference((take(both, 0, 2, 16) + take(both, 1, 2, 16)) * weight, previous + at, sums + at)
                pairs += 32
            continue
        pairs += split - 3
        odds += split
        for at in places:
            first = fold(_windows(pairs, cell, mask), _windows(pairs + cell, cell, mask))
            second = fold(_windows(pairs + 2 * cell, cell, mask), _windows(pairs + 3 * cell, cell, mask))
            totals = fold(first, second) * weight
            if cell & 1:
                moved = gather(odds, splits, np.uint16)
                totals += interleave((fill(0, np.uint16, 8) - moved, moved))
            _keep_difference(totals, previous + at, sums + at)
            pairs += 8 * cell
            odds += 8 * cell
