"""Turn a patch into its descriptor, a grid of regions: with the model's learned filters, or in a fixed way."""

import numpy as np

from exdet.kernels.descriptor.edges import find_edges, match_edges
from exdet.kernels.descriptor.gradients import find_gradients, plane_bytes
from exdet.kernels.descriptor.regions import describe_regions
from exdet.kernels.language import Bytes, address_of, as_type, kernel, local
from exdet.kernels.network.layers import factor_words, run_layer, weight_count
from exdet.kernels.network.outputs import convolved, place_tensor
from exdet.kernels.patch import patch_bytes
from exdet.kernels.records import FACTORS, LAYERS, WEIGHTS, header_of, rounded_up, section
from exdet.layout import LAYER, PATCH_DEPTH, Descriptor
from exdet.workspace import TENSOR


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
    weights, factors = as_type(section(model, WEIGHTS), np.int8), as_type(section(model, FACTORS), np.int16)
    tensors, spare_at = local(TENSOR, 2), address_of(spare) - address_of(patch)
    tensors[0].stride = tensors[1].stride = 1
    place_tensor(tensors[0], 0, header.patch_width >> 1, header.patch_height >> 1, PATCH_DEPTH, 0)
    for index in range(header.layers):
        layer, source, target = layers[index], tensors[index & 1], tensors[~index & 1]
        columns, rows = convolved(source.columns, layer), convolved(source.rows, layer)
        border = layers[index + 1].padding if index + 1 < header.layers else 0
        place_tensor(target, 0 if index & 1 else spare_at, columns, rows, layer.outputs, border)
        run_layer(layer, weights, factors, patch, source, source, target, 0, rows)
        weights, factors = weights + weight_count(layer, source.depth), factors + factor_words(layer)
    return spare if header.layers & 1 else patch
