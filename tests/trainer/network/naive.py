"""A small network with every kind of layer, and its forward pass written the obvious way."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from exdet_export.network import Layer, Network, fan_in

LAYERS = (
    Layer(0, 16, 2),
    Layer(1, 16, 3, 2, 1, depthwise=True),
    Layer(2, 32, relu=False),
    Layer(3, 80),
    Layer(4, 80, 5, 1, 2, depthwise=True),
    Layer(5, 32, relu=False, skip=3),
    Layer(4, 64, 3, 2, 1),
    Layer(7, 48, relu=False),
    Layer(6, 48, skip=8),
)


def random_network(rng, layers=LAYERS):
    weights = [rng.normal(0, fan_in(layers, layer) ** -0.5, (fan_in(layers, layer), layer.outputs)) for layer in layers]
    return Network(layers, weights, [rng.normal(0, 0.1, layer.outputs) for layer in layers])


def forward(network, inputs):
    tensors = [inputs.astype(float)]
    for layer, weights, biases in zip(network.layers, network.weights, network.biases, strict=True):
        padded = np.pad(tensors[layer.source], [(0, 0), *[(layer.padding, layer.padding)] * 2, (0, 0)])
        windows = sliding_window_view(padded, (layer.kernel,) * 2, axis=(1, 2))[:, :: layer.stride, :: layer.stride]
        filters = weights.reshape(layer.kernel, layer.kernel, -1, layer.outputs)
        sums = biases + np.einsum("nyxoij,ijco->nyxo" if layer.depthwise else "nyxcij,ijco->nyxo", windows, filters)
        if layer.skip:
            times = 1 if tensors[layer.skip].shape == sums.shape else 2
            sums += tensors[layer.skip].repeat(times, 1).repeat(times, 2)[:, : sums.shape[1], : sums.shape[2]]
        tensors.append(np.maximum(sums, 0) if layer.relu else sums)
    return tensors
