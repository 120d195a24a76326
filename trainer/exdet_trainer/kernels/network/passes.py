"""Run a table of `records.LAYER` forwards or backwards. A tensor has the same place in `values` and `gradients`."""

from typing import Annotated, Any

import numpy as np
from numba import from_dtype

from exdet.kernels.language import Floats, Int32s, Pointer, kernel
from exdet.kernels.vectors import fill, load, store, where
from exdet_trainer.kernels.network.depthwise import depthwise_backward_3, depthwise_backward_5, depthwise_forward
from exdet_trainer.kernels.network.products import multiply
from exdet_trainer.kernels.network.records import BLOCK, LAYER

Layer = Annotated[Any, from_dtype(LAYER)]
Layers = Annotated[Any, Pointer(from_dtype(LAYER))]


@kernel
def _start_from_skip(layer: Layer, tables: Int32s, values: Floats, biases: Floats) -> None:
    for row in range(layer.forward.rows):
        out, skip = values + tables[layer.forward.out_rows_at + row], values + tables[layer.skips_at + row]
        for channel in range(0, BLOCK * layer.forward.blocks, BLOCK):
            store(out + channel, load(skip + channel, BLOCK) + load(biases + channel, BLOCK))


def run_forward(layers: Layers, count: int, tables: Int32s, parameters: Floats, values: Floats) -> int:
    for index in range(count):
        layer = layers[index]
        weights, biases = parameters + layer.weights_at, parameters + layer.biases_at
        if layer.depthwise:
            depthwise_forward(layer.forward, tables, values, weights, biases, layer.relu > 0)
            continue
        if layer.skips_at >= 0:
            _start_from_skip(layer, tables, values, biases)
        multiply(layer.forward, tables, values, values, weights, biases, layer.skips_at < 0, layer.relu > 0)
    return 0


@kernel
def _through_relu(layer: Layer, tables: Int32s, values: Floats, gradients: Floats, of_biases: Floats) -> None:
    """Zero the gradients of outputs that were cut off, and add the others to the biases' and the skip tensor's."""
    relu, skips_at, depth = layer.relu, layer.skips_at, BLOCK * layer.forward.blocks
    for row in range(layer.forward.rows):
        place = tables[layer.forward.out_rows_at + row]
        skip = gradients + (tables[skips_at + row] if skips_at >= 0 else 0)
        for channel in range(0, depth, BLOCK):
            passed = load(gradients + (place + channel), BLOCK)
            if relu:
                passed = where(load(values + (place + channel), BLOCK) > 0, passed, 0)
                store(gradients + (place + channel), passed)
            if skips_at >= 0:
                store(skip + channel, load(skip + channel, BLOCK) + passed)
            store(of_biases + channel, load(of_biases + channel, BLOCK) + passed)


@kernel
def _clear(layer: Layer, tables: Int32s, gradients: Floats) -> None:
    places = tables + layer.forward.out_rows_at
    for at in range(places[0], places[layer.forward.rows - 1] + BLOCK * layer.forward.blocks, BLOCK):
        store(gradients + at, fill(0, np.float32, BLOCK))


def run_backward(
    layers: Layers,
    count: int,
    tables: Int32s,
    parameters: Floats,
    transposed: Floats,
    values: Floats,
    gradients: Floats,
    of_parameters: Floats,
) -> int:
    """Add to `of_parameters`, and leave these layers' `gradients` at zero for the next pass."""
    for index in range(count - 1, -1, -1):
        layer = layers[index]
        weights, of_weights = parameters + layer.weights_at, of_parameters + layer.weights_at
        _through_relu(layer, tables, values, gradients, of_parameters + layer.biases_at)
        if layer.depthwise and layer.forward.terms == 9:
            depthwise_backward_3(layer.forward, tables, values, gradients, weights, of_weights)
        elif layer.depthwise:
            depthwise_backward_5(layer.forward, tables, values, gradients, weights, of_weights)
        else:
            multiply(layer.of_weights, tables, of_weights, values, gradients, weights, False, False)
            if layer.passes_back:
                turned = transposed + layer.weights_at
                multiply(layer.of_inputs, tables, gradients, gradients, turned, weights, False, False)
        _clear(layer, tables, gradients)
    return 0
