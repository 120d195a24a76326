"""The network from which a user's learned channels start."""

from dataclasses import replace

import numpy as np

from exdet.layout import BOX_OUTPUTS
from exdet_export.channels import LEVELS
from exdet_export.network import Network, fan_in
from exdet_trainer.channels.base import Base
from exdet_trainer.kernels.network.records import BLOCK

FIRST_BOX, FIRST_LOG_ODDS = 1.2, -6.0  # of a new head: boxes of about four strides, and objects rare


def head_outputs_for(classes: int) -> int:
    return -(-(BOX_OUTPUTS + classes) // BLOCK) * BLOCK


def from_base(base: Base, likenesses: list[int]) -> Network:
    """Each class starts as one of the base's."""
    network, classes = base.network, len(likenesses)
    columns = np.r_[:BOX_OUTPUTS, BOX_OUTPUTS + np.resize(likenesses, head_outputs_for(classes) - BOX_OUTPUTS)]
    shared = np.r_[
        np.zeros(BOX_OUTPUTS), np.log([likenesses.count(column - BOX_OUTPUTS) for column in columns[BOX_OUTPUTS:]])
    ]
    return Network(
        (*network.layers[:-LEVELS], *(replace(layer, outputs=len(columns)) for layer in network.layers[-LEVELS:])),
        [*network.weights[:-LEVELS], *(weights[:, columns] for weights in network.weights[-LEVELS:])],
        [*network.biases[:-LEVELS], *(biases[columns] - shared for biases in network.biases[-LEVELS:])],
    )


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
