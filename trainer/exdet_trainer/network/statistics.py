"""What each layer of a network sees and gives on real pictures, for the optimiser's steps."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from exdet_export.network import Layer, Network
from exdet_trainer.network.tensors import Tensors

POSITIONS = 128  # sampled from each layer in each pass


@dataclass(frozen=True, eq=False)
class Statistics:
    centre: np.ndarray  # (groups, 1, inputs): the mean of what the filters see
    covariance: np.ndarray  # (groups, inputs, inputs)
    spread: np.ndarray  # the standard deviation of each response, before the ReLU


def measure(network: Network, passes: Iterable[Tensors], rng: np.random.Generator) -> list[Statistics]:
    """`passes` yields the tensors after each of some forward passes."""
    sampled = [[tensors.windows(index, POSITIONS, rng) for index in range(len(network.layers))] for tensors in passes]
    found: list[Statistics] = []
    for layer, weights, parts in zip(network.layers, network.weights, zip(*sampled, strict=True), strict=True):
        windows = np.concatenate(parts)
        windows = windows.reshape(len(windows), len(weights), -1).transpose(2, 0, 1).copy()
        centre = windows.mean(axis=1, keepdims=True)
        windows -= centre
        covariance, weights = windows.swapaxes(1, 2) @ windows / windows.shape[1], grouped(layer, weights)
        spread = np.sqrt(np.abs((covariance @ weights * weights).sum(axis=1).ravel()))
        spread = np.hypot(spread, found[layer.skip - 1].spread) if layer.skip else spread
        found.append(Statistics(centre, covariance, spread))
    return found


def grouped(layer: Layer, weights: np.ndarray) -> np.ndarray:
    """A view as (groups, inputs, outputs): a depthwise layer has a group for each channel, and any other has one."""
    return weights.T[..., None] if layer.depthwise else weights[None]
