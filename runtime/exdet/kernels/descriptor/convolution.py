"""One convolution layer of the learned descriptor."""

import numpy as np

from exdet.kernels.instructions import PAIR, PAIR_COPIES, PAIR_SUM_LANES, pair_products, pair_sums
from exdet.kernels.language import ISA, Bytes, Int8s, Int16s, Int64s, as_type, kernel, local
from exdet.kernels.records import Layer, rounded_up
from exdet.kernels.vectors import cast, fill, load, maximum, minimum, reinterpret, repeat, store
from exdet.layout import MAX_ACTIVATION

TILE = {"neon64": 7, "avx2": 7, "ssse3": 6}.get(ISA, 3)  # positions filtered at once; their sums fill the registers
_TILE_SUMS = TILE * PAIR_SUM_LANES
GRID_COPIES = 1 + PAIR_COPIES if PAIR_COPIES > 1 else 1  # the room that an input needs, in its own lengths


@kernel
def convolved(size: int, layer: Layer) -> int:
    return ((size + 2 * layer.padding - layer.kernel) >> (layer.stride - 1)) + 1


@kernel
def _with_copies(grid: Bytes, size: int) -> Bytes:
    """The grid with each pair of bytes as a `PAIR`, written after its own end."""
    if PAIR_COPIES == 1:
        return grid
    copies = grid + rounded_up(size, 16)
    for at in range(0, size, 16):
        store(copies + at * PAIR_COPIES, repeat(reinterpret(load(grid + at, 16), np.uint16), PAIR_COPIES))
    return copies


@kernel
def _filter_tile(
    filters: Int8s,
    biases: Int16s,
    shift: int,
    lines: int,
    pairs: int,
    grid: Bytes,
    row_bytes: int,
    sources: Int64s,
    out: Bytes,
    targets: Int64s,
) -> None:
    """16 outputs at `TILE` positions."""
    sums, places = local(np.int16, _TILE_SUMS), local(np.int64, TILE)
    for lane in range(TILE):
        store(sums + lane * PAIR_SUM_LANES, fill(0, np.int16, PAIR_SUM_LANES))
        places[lane] = sources[lane]
    while True:  # with `range`, LLVM would keep a second set of sums in case a loop were empty
        left = pairs
        while True:
            block = load(filters, 32)
            for lane in range(TILE):
                products = pair_products(as_type(grid + places[lane], PAIR)[0], block)
                store(sums + lane * PAIR_SUM_LANES, load(sums + lane * PAIR_SUM_LANES, PAIR_SUM_LANES) + products)
            filters, grid, left = filters + 32, grid + 2 * PAIR_COPIES, left - 1
            if left == 0:
                break
        grid, lines = grid + (row_bytes - 2 * PAIR_COPIES * pairs), lines - 1
        if lines == 0:
            break
    offsets = load(biases, 16)
    for lane in range(TILE):
        response = (pair_sums(load(sums + lane * PAIR_SUM_LANES, PAIR_SUM_LANES)) + offsets) >> shift
        store(out + targets[lane], maximum(cast(minimum(maximum(response, -128), MAX_ACTIVATION), np.int8), 0))


@kernel
def convolve(
    layer: Layer,
    weights: Int8s,
    biases: Int16s,
    grid: Bytes,
    width: int,
    height: int,
    depth: int,
    out: Bytes,
    border: int,
) -> None:
    """Filter a grid that already has its padding, and leave a border of zeros round the result.

    Sums wrap in 16 bits. Export scales the weights so that whole sums fit, and partial ones may overflow freely.
    """
    columns, rows, outputs = convolved(width, layer), convolved(height, layer), layer.outputs
    size, stride, shift, padding = layer.kernel, layer.stride, layer.shift, 2 * layer.padding
    grid = _with_copies(grid, (width + padding) * (height + padding) * depth)
    step, pairs = depth * PAIR_COPIES, size * depth >> 1
    row_bytes, out_row_bytes = (width + padding) * step, (columns + 2 * border) * outputs
    for at in range(0, out_row_bytes * (rows + 2) if border else 0, 16):
        store(out + at, fill(0, np.uint8, 16))
    sources, targets = local(np.int64, TILE), local(np.int64, TILE)
    source, target, x = 0, border * (out_row_bytes + outputs), 0
    last_source = stride * ((rows - 1) * row_bytes + (columns - 1) * step)
    for _ in range(0, rows * columns, TILE):
        for lane in range(TILE):
            sources[lane], targets[lane] = source, target
            if source < last_source:  # the last tile repeats the last position
                source, target, x = source + stride * step, target + outputs, x + 1
                if x == columns:
                    source, target, x = source + stride * (row_bytes - columns * step), target + 2 * border * outputs, 0
        for first in range(0, outputs, 16):
            filters = weights + first * size * size * depth
            _filter_tile(filters, biases + first, shift, size, pairs, grid, row_bytes, sources, out + first, targets)
