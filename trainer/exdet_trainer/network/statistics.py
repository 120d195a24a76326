"""What each layer of a network sees and gives on real pictures, for the optimiser's steps."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from exdet_export.network import Layer, Network
from exdet_trainer.network.tensors import Tensors

POSITIONS = 128  # sampled from each layer in each pass
DEPTHWISE_SAVING = 4  # a depthwise filter has few inputs, whose covariance takes fewer samples


@dataclass(frozen=True, eq=False)
class Statistics:
    centre: np.ndarray  # (groups, 1, inputs): the mean of what the filters see
    covariance: np.ndarray  # (groups, inputs, inputs)
    spread: np.ndarray  # the standard deviation of each response, before the ReLU


class _Moments:
    """Running sums, about the first samples' mean so that float32 keeps the variances."""

    def __init__(self) -> None:
        self._count = 0

    def add(self, windows: np.ndarray) -> None:
        """(groups, samples, inputs), which this changes."""
        if not self._count:
            self._origin = windows.mean(axis=1, keepdims=True)
            self._sums, self._products = np.zeros((2, 1, 1, 1), np.float32)
        windows -= self._origin
        self._count += windows.shape[1]
        self._sums = self._sums + windows.sum(axis=1, keepdims=True)
        self._products = self._products + windows.swapaxes(1, 2) @ windows

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the covariance."""
        shift = self._sums / self._count
        return self._origin + shift, self._products / self._count - shift.swapaxes(1, 2) * shift


def measure(network: Network, passes: Iterable[Tensors], rng: np.random.Generator) -> list[Statistics]:
    """`passes` yields the tensors after each of some forward passes."""
    moments = [_Moments() for _ in network.layers]
    for tensors in passes:
        for index, (own, layer, weights) in enumerate(zip(moments, network.layers, network.weights, strict=True)):
            windows = tensors.windows(index, POSITIONS // (DEPTHWISE_SAVING if layer.depthwise else 1), rng)
            own.add(windows.reshape(len(windows), len(weights), -1).transpose(2, 0, 1).copy())
    found: list[Statistics] = []
    for own, layer, weights in zip(moments, network.layers, network.weights, strict=True):
        (centre, covariance), weights = own.result(), grouped(layer, weights)
        spread = np.sqrt(np.abs((covariance @ weights * weights).sum(axis=1).ravel()))
        spread = np.hypot(spread, found[layer.skip - 1].spread) if layer.skip else spread
        found.append(Statistics(centre, covariance, spread))
    return found


def grouped(layer: Layer, weights: np.ndarray) -> np.ndarray:
    """A view as (groups, inputs, outputs): a depthwise layer has a group for each channel, and any other has one."""
    return weights.T[..., None] if layer.depthwise else weights[None]
