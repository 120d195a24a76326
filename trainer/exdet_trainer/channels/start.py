"""The network from which a user's learned channels start."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from exdet.layout import BOX_OUTPUTS
from exdet_export.channels import LEVELS
from exdet_export.classifier import sigmoid
from exdet_export.network import Network, fan_in
from exdet_trainer.channels.base import Base
from exdet_trainer.channels.fitting import cells_of, head_outputs
from exdet_trainer.channels.head import assign
from exdet_trainer.channels.mosaics import Source, Variation, fill_inputs, make_mosaic
from exdet_trainer.kernels.network.records import BLOCK
from exdet_trainer.network.parameters import Parameters
from exdet_trainer.network.tensors import Tensors

PROBED = 96  # pictures
CLEARLY_LIKE = 0.05
FIRST_BOX, FIRST_LOG_ODDS = 1.2, -6.0  # of a new head: boxes of about four strides, and objects rare


def head_outputs_for(classes: int) -> int:
    return -(-(BOX_OUTPUTS + classes) // BLOCK) * BLOCK


def from_base(base: Base, mixtures: np.ndarray) -> Network:
    """Each class starts as a mixture of the base's, given as a row."""
    network, classes = base.network, len(mixtures)
    mapping = np.zeros((network.layers[-1].outputs, head_outputs_for(classes)), np.float32)
    mapping[:BOX_OUTPUTS, :BOX_OUTPUTS] = np.eye(BOX_OUTPUTS)
    mapping[BOX_OUTPUTS:, BOX_OUTPUTS:][: mixtures.shape[1], :classes] = mixtures.T
    # Classes that start alike share the odds.
    offsets = np.zeros(mapping.shape[1], np.float32)
    offsets[BOX_OUTPUTS:][:classes] = -np.log(np.minimum(mixtures[:, None], mixtures).sum(axis=(1, 2)))
    return Network(
        (*network.layers[:-LEVELS], *(replace(layer, outputs=len(offsets)) for layer in network.layers[-LEVELS:])),
        [*network.weights[:-LEVELS], *(weights @ mapping for weights in network.weights[-LEVELS:])],
        [*network.biases[:-LEVELS], *(biases @ mapping + offsets for biases in network.biases[-LEVELS:])],
    )


def likeness(base: Base, sources: Sequence[Source], classes: int, side: int, rng: np.random.Generator) -> np.ndarray:
    """(classes, the base's): how likely the base finds each of its own on the cells that fit the user's objects."""
    parameters, known = Parameters(base.network), len(base.class_names) + 1
    tensors = Tensors(parameters, 1, side // 2 + 1, side // 2 + 1)
    cells, sums, counts = cells_of(tensors, parameters.layers), np.zeros((classes, known)), np.zeros((classes, 1))
    for index in rng.permutation(len(sources))[:PROBED]:
        mosaic = make_mosaic([sources[index]], side + 2, Variation(mirror=False, zoom=0, stretch=0, mosaic=0), rng)
        if (counted := ~mosaic.ignore).any():
            fill_inputs(tensors.values[0][0], mosaic.image)
            tensors.forward()
            outputs, class_ids = head_outputs(tensors), mosaic.class_ids[counted]
            assigned = assign(cells, outputs, mosaic.boxes[counted], np.full(len(class_ids), known - 1))
            found = sigmoid(outputs[assigned.cells, BOX_OUTPUTS:][:, :known])
            np.add.at(sums, class_ids[assigned.objects], assigned.quality[:, None] * found)
            np.add.at(counts, class_ids[assigned.objects], assigned.quality[:, None])
    return sums / np.maximum(counts, 1e-6)


def mixtures_of(likenesses: np.ndarray) -> np.ndarray:
    """The base's classes that a user's class is clearly like, or else its last: any object."""
    weights = np.c_[likenesses[:, :-1], np.full(len(likenesses), CLEARLY_LIKE)] ** 2
    return weights / weights.sum(axis=1, keepdims=True)


def at_random(network: Network, kept: int, rng: np.random.Generator) -> Network:
    """With new weights in all but the first `kept` layers."""
    weights, biases = network.weights[:kept], network.biases[:kept]
    for layer in network.layers[kept:]:
        inputs = fan_in(network.layers, layer)
        gain = 0.4 if layer.depthwise else 0.7 if layer.skip else 1
        weights.append(rng.normal(0, gain / inputs**0.5, (inputs, layer.outputs)))
        weights[-1][inputs // 2] += layer.depthwise  # which so starts near the identity
        biases.append(np.zeros(layer.outputs))
    for head_weights, head_biases in zip(weights[-LEVELS:], biases[-LEVELS:], strict=True):
        head_weights *= 0.1
        head_biases[:BOX_OUTPUTS], head_biases[BOX_OUTPUTS:] = FIRST_BOX, FIRST_LOG_ODDS
    return Network(network.layers, weights, biases)
