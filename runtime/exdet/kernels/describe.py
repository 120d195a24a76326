"""Turn a patch into its descriptor, a grid of regions: with the model's learned filters, or in a fixed way."""

import numpy as np

from exdet.kernels.edges import find_edges, match_edges
from exdet.kernels.gradients import find_gradients, plane_bytes
from exdet.kernels.language import ISA, Bytes, Int8s, Int16s, as_type, kernel, local
from exdet.kernels.patch import patch_bytes
from exdet.kernels.records import BIASES, LAYERS, WEIGHTS, Layer, header_of, rounded_up, section
from exdet.kernels.regions import describe_regions
from exdet.kernels.vectors import PAIR_SUM_LANES, cast, fill, load, maximum, minimum, pair_products, pair_sums, store
from exdet.layout import LAYER, MAX_ACTIVATION, PATCH_DEPTH, Descriptor

TILE = 3 if ISA == "neon32" else 6  # positions filtered at once; their sums fill the registers
_TILE_SUMS = TILE * PAIR_SUM_LANES


@kernel
def convolved(size: int, layer: Layer) -> int:
    return ((size + 2 * layer.padding - layer.kernel) >> (layer.stride - 1)) + 1


@kernel
def grid_bytes(model: Bytes) -> int:
    """Room for the patch, for any layer's output, or for a fixed descriptor and its planes."""
    header, layers = header_of(model), as_type(section(model, LAYERS), LAYER)
    width, height, most = header.patch_width >> 1, header.patch_height >> 1, patch_bytes(header)
    if header.descriptor != Descriptor.LEARNED.value:
        most = header.descriptor_bytes + 7 * plane_bytes(header)
    for index in range(header.layers):
        width, height = convolved(width, layers[index]), convolved(height, layers[index])
        most = max(most, (width + 2) * (height + 2) * layers[index].outputs)
    return rounded_up(most, 64)


@kernel
def _convolve(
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
    size, stride, shift = layer.kernel, layer.stride, layer.shift
    row_bytes, out_row_bytes, pairs = (
        (width + 2 * layer.padding) * depth,
        (columns + 2 * border) * outputs,
        size * depth >> 1,
    )
    for at in range(0, out_row_bytes * (rows + 2) if border else 0, 16):
        store(out + at, fill(0, np.uint8, 16))
    sources, targets, sums = local(np.int64, TILE), local(np.int64, TILE), local(np.int16, _TILE_SUMS)
    x = y = 0
    while y < rows:
        for lane in range(TILE):
            row = min(y, rows - 1)  # the last tile repeats some positions
            sources[lane] = stride * (row * row_bytes + x * depth)
            targets[lane] = (row + border) * out_row_bytes + (x + border) * outputs
            x, y = (x + 1, y) if x + 1 < columns else (0, y + 1)
        filters = weights
        for first in range(0, outputs, 16):
            for lane in range(TILE):
                store(sums + lane * PAIR_SUM_LANES, fill(0, np.int16, PAIR_SUM_LANES))
            for line in range(size):
                values = grid + line * row_bytes
                for _ in range(pairs):
                    block = load(filters, 32)
                    for lane in range(TILE):
                        products = pair_products(as_type(values + sources[lane], np.uint16)[0], block)
                        store(
                            sums + lane * PAIR_SUM_LANES, load(sums + lane * PAIR_SUM_LANES, PAIR_SUM_LANES) + products
                        )
                    filters += 32
                    values += 2
            for lane in range(TILE):
                response = (
                    pair_sums(load(sums + lane * PAIR_SUM_LANES, PAIR_SUM_LANES)) + load(biases + first, 16)
                ) >> shift
                store(out + (targets[lane] + first), cast(minimum(maximum(response, 0), MAX_ACTIVATION), np.uint8))


@kernel
def _describe_fixed(model: Bytes, patch: Bytes, descriptor: Bytes) -> None:
    """An edge map takes the place of the patch."""
    header = header_of(model)
    plane, across = plane_bytes(header), as_type(descriptor + header.descriptor_bytes, np.int8)
    down, scratch = across + plane, descriptor + (header.descriptor_bytes + 2 * plane)
    find_gradients(header, patch, scratch, across, down)
    if header.descriptor == Descriptor.EDGES.value:
        find_edges(model, across, down, as_type(scratch, np.int32), patch)
        match_edges(model, patch, descriptor)
    else:
        describe_regions(header, patch, across, down, descriptor)


@kernel
def describe(model: Bytes, patch: Bytes, spare: Bytes) -> Bytes:
    """The descriptor, in one of the two buffers. Each is `grid_bytes` long, and both are overwritten."""
    header, layers = header_of(model), as_type(section(model, LAYERS), LAYER)
    if header.descriptor != Descriptor.LEARNED.value:
        _describe_fixed(model, patch, spare)
        return spare
    weights, biases = as_type(section(model, WEIGHTS), np.int8), as_type(section(model, BIASES), np.int16)
    grid, width, height, depth = patch, header.patch_width >> 1, header.patch_height >> 1, PATCH_DEPTH
    for index in range(header.layers):
        layer = layers[index]
        border = layers[index + 1].padding if index + 1 < header.layers else 0
        _convolve(layer, weights, biases, grid, width, height, depth, spare, border)
        weights += layer.kernel * layer.kernel * depth * layer.outputs
        biases += layer.outputs
        grid, spare = spare, grid
        width, height, depth = convolved(width, layer), convolved(height, layer), layer.outputs
    return grid
