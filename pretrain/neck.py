"""The layers that join the trunk's three scales, and the heads on them."""

from dataclasses import replace

import numpy as np

from exdet_export.network import Layer, Network, strides
from exdet_trainer.channels.start import at_random

WIDTHS = 48, 64, 96  # at strides 8, 16 and 32
STUDENT_WIDTH = 128


def with_neck(trunk: Network, outputs: int, teacher_components: int, rng: np.random.Generator) -> Network:
    """Its last seven layers are two pairs that predict the teacher at strides 16 and 32, then the head's outputs."""
    layers = list(trunk.layers)
    steps = [2 * stride for stride in strides(layers)]
    ends = [tensor for tensor, layer in enumerate(layers, 1) if not layer.relu]  # of the trunk's blocks
    fine, middle, coarse = (max(tensor for tensor in ends if steps[tensor] == step) for step in (8, 16, 32))

    def add(layer: Layer) -> int:
        layers.append(layer)
        return len(layers)

    def separable(source: int, kernel: int, residual: bool) -> int:
        width = layers[source - 1].outputs
        spatial = add(Layer(source, width, kernel, padding=kernel // 2, depthwise=True, relu=False))
        return add(Layer(spatial, width, skip=source * residual))

    def joined(source: int, coarser: int, width: int) -> int:
        return add(Layer(source, width, skip=add(Layer(coarser, width, relu=False))))

    coarse = separable(add(Layer(coarse, WIDTHS[2])), 5, residual=True)
    middle = separable(joined(middle, coarse, WIDTHS[1]), 5, residual=True)
    fine = separable(joined(fine, middle, WIDTHS[0]), 3, residual=True)
    towers = [separable(level, 3, residual=False) for level in (fine, middle, coarse)]
    for level in (middle, coarse):
        add(Layer(add(Layer(level, STUDENT_WIDTH)), teacher_components, relu=False))
    for tower in towers:
        add(Layer(tower, outputs, relu=False))

    return at_random(Network(tuple(layers), trunk.weights, trunk.biases), len(trunk.layers), rng)


def without_student(network: Network) -> Network:
    layers, weights, biases = ([*each[:-7], *each[-3:]] for each in (network.layers, network.weights, network.biases))
    return Network(tuple(layers), weights, biases)


def folded(network: Network) -> Network:
    """With the first block's projection multiplied into its only reader. That saves a rounding where it hurts most."""
    layers, weights, biases = (list(each) for each in (network.layers, network.weights, network.biases))
    at = [layer.relu for layer in layers].index(False)
    biases[at + 1] = biases[at + 1] + biases[at] @ weights[at + 1]
    weights[at + 1] = weights[at] @ weights[at + 1]
    del layers[at], weights[at], biases[at]
    moved = (
        replace(each, source=each.source - (each.source > at), skip=each.skip - (each.skip > at)) for each in layers
    )
    return Network(tuple(moved), weights, biases)
