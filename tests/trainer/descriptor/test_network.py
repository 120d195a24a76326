import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import scenes
from exdet.abi import Step
from exdet_export.classifier import INPUT_CENTRE, INPUT_UNITS, Patch
from exdet_export.quantise import descriptor_scales
from exdet_trainer.descriptor.learner import DEEP
from exdet_trainer.descriptor.network import Network
from exdet_trainer.mining.inspector import run_until
from exdet_trainer.mining.patches import cut_patches, describe, poses_of


def naive(grid, layers):
    """Each layer is its weights, biases, stride and padding."""
    for weights, biases, stride, padding in layers:
        grid = np.pad(grid.astype(float), ((0, 0), (padding, padding), (padding, padding), (0, 0)))
        windows = sliding_window_view(grid, weights.shape[:2], axis=(1, 2))[:, ::stride, ::stride]
        grid = np.maximum(np.einsum("nyxcij,ijco->nyxo", windows, weights, optimize=True) + biases, 0)
    return grid.reshape(len(grid), -1)


def test_the_network_and_its_gradients_match_a_naive_one():
    rng, network = np.random.default_rng(0), Network(Patch(24, 32, 2, 2), DEEP, 5)
    network.inputs[:] = rng.normal(size=network.inputs.shape)
    shapes = [size for layer in network.layers for size in ((layer.fan_in, layer.shape.outputs), layer.shape.outputs)]
    parameters = [rng.normal(0, 0.1, size).astype(np.float32) for size in shapes]

    def forward(values):
        pairs = zip(DEEP, values[::2], values[1::2], strict=True)
        return naive(
            network.inputs,
            [(w.reshape(s.kernel, s.kernel, -1, s.outputs), b, s.stride, s.padding) for s, w, b in pairs],
        )

    outputs = network.forward(parameters)
    np.testing.assert_allclose(outputs, forward(parameters), atol=1e-4)
    pull = rng.normal(size=outputs.shape)
    for index, gradient in enumerate(network.backward(parameters, pull)):
        step = 1e-7 * rng.normal(size=gradient.shape)
        moved = [values + step if at == index else values for at, values in enumerate(parameters)]
        change = ((forward(moved) - forward(parameters)) * pull).sum()
        assert (gradient * step).sum() == pytest.approx(change, rel=1e-3)


def test_the_integer_descriptor_stays_close_to_the_trained_one(trained):
    (image, objects, _), model, layers = scenes.scene(100, classes=2), trained.model, trained.classifier.layers
    boxes = np.concatenate([objects + shift for shift in (0, 15, -30)])
    patches = cut_patches(model, run_until(Step.PYRAMID, model, image).pyramid, np.zeros(6), poses_of(model, boxes))
    real = naive(
        (patches - float(INPUT_CENTRE)) / INPUT_UNITS, [(f.weights, f.biases, f.stride, f.padding) for f in layers]
    )
    rounded = describe(trained.model, patches) / np.resize(descriptor_scales(layers), real.shape[1])
    assert np.linalg.norm(rounded - real) < 0.1 * np.linalg.norm(real)
