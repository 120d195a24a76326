"""A convolution in which every output reads every input, 16 outputs at `TILE` positions at a time."""

from typing import Any

import numpy as np

from exdet.kernels.language import HAS_DOT, Bytes, Int8s, Int16s, Int64s, as_type, kernel, local
from exdet.kernels.network.outputs import store_activations
from exdet.kernels.network.products import READS_SIXTEEN, TILE
from exdet.kernels.network.sums import run_summer, short_summer, whole_summer
from exdet.kernels.records import Layer, Tensor
from exdet.kernels.vectors import cast, load, maximum, minimum, store
from exdet.layout import MAX_ACTIVATION, PATCH_DEPTH

_TILE_TOTALS, _TILE_PLACES = TILE * 16, TILE * 3


def _tile_kernel(sum_windows: Any, wraps: bool = False) -> Any:
    @kernel
    def filter_tile(
        layer: Layer, weights: Int8s, factors: Int16s, space: Bytes, source: Tensor, places: Int64s
    ) -> None:
        """`places` holds the offsets of the positions' windows, then of their outputs, then of what is skipped to."""
        outputs, lines, run, has_skip = layer.outputs, layer.kernel, layer.run, layer.skip > 0
        fours, row_bytes = lines * source.depth >> 2, source.row_bytes
        totals, windows = local(np.int32, _TILE_TOTALS), local(np.int64, TILE)
        for position in range(TILE):
            windows[position] = places[position]
        for first in range(0, outputs, 16):
            biases, out = as_type(factors, np.int32) + first, space + first
            sum_windows(space, windows, lines, fours, row_bytes, run, weights, biases, totals)
            weights += 64 * lines * fours
            if wraps:
                shift, offsets = layer.shift, load(factors + first, 16)
                for position in range(TILE):
                    response = (cast(load(totals + 16 * position, 16), np.int16) + offsets) >> shift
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


_filter_wrapping_tile = _tile_kernel(whole_summer(True, 1), wraps=True)
if HAS_DOT:  # a line of a window is a multiple of 12 bytes in a network's input, and of 16 after that
    _filter_tile = _filter_short_tile = _tile_kernel(whole_summer(False, 4 if READS_SIXTEEN else 1))
else:
    _filter_tile, _filter_short_tile = _tile_kernel(run_summer()), _tile_kernel(short_summer())
_filter_input_tile = _tile_kernel(whole_summer(False, 3)) if READS_SIXTEEN else _filter_tile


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
    places, coarser = local(np.int64, _TILE_PLACES), skip.stride > target.stride
    columns, depth = target.columns, target.depth
    step, corner = layer.stride * source.depth, source.at - layer.padding * (source.row_bytes + source.depth)
    x, y, has_skip = 0, top, layer.skip > 0
    window, out = corner + top * layer.stride * source.row_bytes, target.at + top * target.row_bytes
    for _ in range(0, (bottom - top) * columns, TILE):
        if x + TILE < columns and not has_skip:
            for position in range(TILE):
                places[position], places[TILE + position] = window, out
                x, window, out = x + 1, window + step, out + depth
        else:
            for position in range(TILE):
                places[position], places[TILE + position] = window, out
                if has_skip:
                    places[2 * TILE + position] = skip.at + (y >> coarser) * skip.row_bytes + (x >> coarser) * depth
                if x + 1 < columns:
                    x, window, out = x + 1, window + step, out + depth
                elif y + 1 < bottom:  # otherwise the last tile repeats the last position
                    x, y = 0, y + 1
                    window, out = corner + y * layer.stride * source.row_bytes, target.at + y * target.row_bytes
        if not layer.operation:
            _filter_wrapping_tile(layer, weights, factors, space, source, places)
        elif READS_SIXTEEN and source.depth == PATCH_DEPTH:
            _filter_input_tile(layer, weights, factors, space, source, places)
        elif not HAS_DOT and layer.kernel == 1 and source.depth <= 4 * layer.run:
            _filter_short_tile(layer, weights, factors, space, source, places)
        else:
            _filter_tile(layer, weights, factors, space, source, places)
