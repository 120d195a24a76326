from dataclasses import replace

import numpy as np

import scenes
from exdet.abi import Step
from exdet_export.network import INPUT_CENTRE, INPUT_UNITS, Network
from exdet_trainer.mining.inspector import run_until
from exdet_trainer.mining.patches import cut_patches, describe, poses_of
from trainer.network.naive import forward


def test_the_integer_descriptor_stays_close_to_the_trained_one(trained):
    (image, objects, _), model, layers = scenes.scene(100, classes=2), trained.model, trained.classifier.layers
    boxes = np.concatenate([objects + shift for shift in (0, 15, -30)])
    patches = cut_patches(model, run_until(Step.PYRAMID, model, image).pyramid, np.zeros(6), poses_of(model, boxes))
    real = forward(layers.network, (patches - float(INPUT_CENTRE)) / INPUT_UNITS)[-1]
    rounded = describe(model, patches).reshape(real.shape) / layers.ranges[-1].scale
    assert np.linalg.norm(rounded - real) < 0.1 * np.linalg.norm(real)


def test_saturated_patches_clip_and_never_wrap(trained):
    layers, shape = (
        trained.classifier.layers,
        (trained.classifier.patch.height // 2, trained.classifier.patch.width // 2),
    )
    patches = (
        127 * np.random.default_rng(0).integers(2, size=(40, 1, 1, 6), dtype=np.uint8) * np.ones((*shape, 1), np.uint8)
    )
    tensor = (patches - float(INPUT_CENTRE)) / INPUT_UNITS
    network = layers.network
    for layer, weights, biases, own in zip(
        network.layers, network.weights, network.biases, layers.outputs, strict=True
    ):
        tensor = np.minimum(forward(Network((replace(layer, source=0),), [weights], [biases]), tensor)[-1], own.high)
    assert (
        np.abs(describe(trained.model, patches).reshape(tensor.shape) - tensor * own.scale).max() < 40
    )  # a wrap gives 127
