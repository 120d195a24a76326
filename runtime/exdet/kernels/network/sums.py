"""Add up a tile's windows, of `lines` lines of `fours` fours of inputs, into 16 `totals` for each position.

Each function makes a kernel, so that a processor compiles only those that it uses. Their loops test at the end: with
`range`, LLVM would keep a second set of sums in case a loop were empty.
"""

from typing import Any

import numpy as np

from exdet.kernels.language import Bytes, Int8s, Int32s, Int64s, as_type, kernel, local
from exdet.kernels.network.products import SUM, SUM_LANES, TILE, accumulator, widened
from exdet.kernels.vectors import fill, load, store

_TILE_SUMS, _TILE_TOTALS = TILE * SUM_LANES, TILE * 16


def whole_summer(wraps: bool, together: int) -> Any:
    """For sums of 32 bits, or those that are meant to wrap, which leave their biases out."""
    accumulate = accumulator(wraps, together)

    @kernel
    def sum_whole(
        space: Bytes,
        windows: Int64s,
        lines: int,
        fours: int,
        row_bytes: int,
        run: int,
        weights: Int8s,
        biases: Int32s,
        totals: Int32s,
    ) -> None:
        sums = local(SUM, _TILE_SUMS)
        start = fill(0, SUM, SUM_LANES) if wraps else load(as_type(biases, SUM), SUM_LANES)
        for position in range(TILE):
            store(sums + SUM_LANES * position, start)
        while True:
            accumulate(sums, space, windows, weights, fours)
            weights, space, lines = weights + 64 * fours, space + row_bytes, lines - 1
            if lines == 0:
                break
        for position in range(TILE):
            store(totals + 16 * position, widened(load(sums + SUM_LANES * position, SUM_LANES)))

    return sum_whole


def short_summer() -> Any:
    """For a window of one line that is one run, as most are."""
    begin, accumulate = accumulator(False, 1, from_zero=True), accumulator(False, 1)

    @kernel
    def sum_short(
        space: Bytes,
        windows: Int64s,
        lines: int,
        fours: int,
        row_bytes: int,
        run: int,
        weights: Int8s,
        biases: Int32s,
        totals: Int32s,
    ) -> None:
        sums = local(SUM, _TILE_SUMS)
        begin(sums, space, windows, weights, 1)
        accumulate(sums, space + 4, windows, weights + 64, fours - 1)
        for position in range(TILE):
            store(totals + 16 * position, widened(load(sums + SUM_LANES * position, SUM_LANES)) + load(biases, 16))

    return sum_short


def run_summer() -> Any:
    """For any window: sums of 16 bits are widened after each `run` fours, which may end within a line."""
    begin, accumulate = accumulator(False, 1, from_zero=True), accumulator(False, 1)

    @kernel
    def sum_in_runs(
        space: Bytes,
        windows: Int64s,
        lines: int,
        fours: int,
        row_bytes: int,
        run: int,
        weights: Int8s,
        biases: Int32s,
        totals: Int32s,
    ) -> None:
        sums, earlier_runs = local(SUM, _TILE_SUMS), local(np.int32, _TILE_TOTALS)
        line_left, so_far, apart = fours, biases, 0
        while True:
            begin(sums, space, windows, weights, 1)
            weights, space, line_left, run_left = weights + 64, space + 4, line_left - 1, run - 1
            while True:
                left = min(line_left, run_left)
                if left:
                    accumulate(sums, space, windows, weights, left)
                weights, space = weights + 64 * left, space + 4 * left
                line_left, run_left = line_left - left, run_left - left
                if line_left == 0:
                    space, lines, line_left = space + (row_bytes - 4 * fours), lines - 1, fours
                if lines == 0 or run_left == 0:
                    break
            for position in range(TILE):
                total = widened(load(sums + SUM_LANES * position, SUM_LANES)) + load(so_far + apart * position, 16)
                store(totals + 16 * position, total)
            if lines == 0:
                break
            for position in range(TILE):  # `totals` stay in registers, which the next run needs
                store(earlier_runs + 16 * position, load(totals + 16 * position, 16))
            so_far, apart = earlier_runs, 16

    return sum_in_runs
