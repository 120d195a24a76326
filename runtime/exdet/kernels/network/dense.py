"""A convolution in which every output reads every input, 16 outputs at `TILE` positions at a time."""

from typing import Any

import numpy as np

from exdet.kernels.language import HAS_DOT, Bytes, Int8s, Int16s, Int64s, as_type, kernel, local
from exdet.kernels.network.outputs import store_activations
from exdet.kernels.network.products import SUM, SUM_LANES, TILE, accumulate, load_fours, load_pairs, widened
from exdet.kernels.records import Layer, Tensor
from exdet.kernels.vectors import cast, fill, load, maximum, minimum, store
from exdet.layout import MAX_ACTIVATION

_TILE_SUMS, _TILE_TOTALS, _TILE_PLACES = TILE * SUM_LANES, TILE * 16, TILE * 3


def _tile_kernel(wraps: bool) -> Any:
    load_weights, has_runs = load_pairs if wraps else load_fours, not (wraps or HAS_DOT)

    @kernel
    def filter_tile(
        layer: Layer, weights: Int8s, factors: Int16s, space: Bytes, source: Tensor, places: Int64s
    ) -> None:
        """`places` holds the offsets of the positions' windows, then of their outputs, then of what is skipped to."""
        outputs, kernel_size, run, has_skip = layer.outputs, layer.kernel, layer.run, layer.skip > 0
        fours = kernel_size * source.depth >> 2
        to_next_line = source.row_bytes - 4 * fours
        sums, totals, windows = local(SUM, _TILE_SUMS), local(np.int32, _TILE_TOTALS), local(np.int64, TILE)
        for position in range(TILE):
            windows[position] = places[position]
        for first in range(0, outputs, 16):
            biases = as_type(factors, np.int32) + first
            for position in range(TILE):
                store(totals + 16 * position, cast(load(factors + first, 16), np.int32) if wraps else load(biases, 16))
            inputs, lines, line_left = space, np.int64(kernel_size), fours
            while True:  # with `range`, LLVM would keep a second set of sums in case a loop were empty
                for position in range(TILE):
                    store(sums + SUM_LANES * position, fill(0, SUM, SUM_LANES))
                run_left = np.int64(run)
                while True:
                    left = min(line_left, run_left) if has_runs else fours
                    line_left, run_left = line_left - left, run_left - left
                    while True:
                        block = load_weights(weights)
                        for position in range(TILE):
                            own = sums + SUM_LANES * position
                            store(own, accumulate(load(own, SUM_LANES), inputs + windows[position], block))
                        weights, inputs, left = weights + 64, inputs + 4, left - 1
                        if left == 0:
                            break
                    if not has_runs or line_left == 0:
                        inputs, lines, line_left = inputs + to_next_line, lines - 1, fours
                    if lines == 0 or (has_runs and run_left == 0):
                        break
                for position in range(TILE):
                    total = totals + 16 * position
                    store(total, load(total, 16) + widened(load(sums + SUM_LANES * position, SUM_LANES)))
                if not has_runs or lines == 0:
                    break
            out = space + first
            if wraps:
                shift = layer.shift
                for position in range(TILE):
                    response = cast(load(totals + 16 * position, 16), np.int16) >> shift
                    clipped = maximum(cast(minimum(maximum(response, -128), MAX_ACTIVATION), np.int8), 0)
                    store(out + places[TILE + position], clipped)
            elif has_skip:
                gains, skip_gains = load(biases + outputs, 16), load(biases + 2 * outputs, 16)
                for position in range(TILE):
                    skipped = cast(load(out + places[2 * TILE + position], 16), np.int32) * skip_gains
                    store_activations(out + places[TILE + position], load(totals + 16 * position, 16) * gains + skipped)
            else:
                gains = load(biases + outputs, 16)
                for position in range(TILE):
                    store_activations(out + places[TILE + position], load(totals + 16 * position, 16) * gains)

    return filter_tile


_filter_tile, _filter_wrapping_tile = _tile_kernel(False), _tile_kernel(True)


@kernel
def convolve_dense(
    layer: Layer,
    weights: Int8s,
    factors: Int16s,
    space: Bytes,
    source: Tensor,
    skip: Tensor,
    target: Tensor,
    top: int,
    bottom: int,
) -> None:
    places, columns, depth, coarser = (
        local(np.int64, _TILE_PLACES),
        target.columns,
        target.depth,
        skip.stride > target.stride,
    )
    step, corner = layer.stride * source.depth, source.at - layer.padding * (source.row_bytes + source.depth)
    x, y, has_skip = 0, top, layer.skip > 0
    window, out = corner + top * layer.stride * source.row_bytes, target.at + top * target.row_bytes
    for _ in range(0, (bottom - top) * columns, TILE):
        for position in range(TILE):
            places[position], places[TILE + position] = window, out
            if has_skip:
                places[2 * TILE + position] = skip.at + (y >> coarser) * skip.row_bytes + (x >> coarser) * depth
            if x + 1 < columns:
                x, window, out = x + 1, window + step, out + depth
            elif y + 1 < bottom:  # otherwise the last tile repeats the last position
                x, y = 0, y + 1
                window, out = corner + y * layer.stride * source.row_bytes, target.at + y * target.row_bytes
        if layer.operation:
            _filter_tile(layer, weights, factors, space, source, places)
        else:
            _filter_wrapping_tile(layer, weights, factors, space, source, places)
