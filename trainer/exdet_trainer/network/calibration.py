"""The range of each layer's outputs on real pictures, for rounding them to bytes."""

from collections.abc import Iterable

import numpy as np

from exdet_export.layers import Range
from exdet_export.network import Layer
from exdet_trainer.network.tensors import Tensors

# Of the passes' extremes. Clipping a rare peak costs less than the coarser steps that would hold it.
QUANTILE, HEADROOM = 0.9, 1.1
QUIETEST = 0.3  # of the layer's mean range; a channel that seldom fires would otherwise be scaled up into noise


def measure_ranges(layers: Iterable[Layer], passes: Iterable[Tensors]) -> list[Range]:
    """`passes` yields the tensors after each of some forward passes."""
    seen = [[_extremes(tensor) for tensor in tensors.values[1:]] for tensors in passes]
    ranges = []
    for layer, by_pass in zip(layers, zip(*seen, strict=True), strict=True):
        lows, highs, means = np.array(by_pass, float).swapaxes(0, 1)
        mean = means.mean(axis=0)
        below, above = (HEADROOM * np.quantile(side, QUANTILE, axis=0) for side in (mean - lows, highs - mean))
        low = np.zeros_like(mean) if layer.relu else mean - np.maximum(below, QUIETEST * below.mean())
        ranges.append(Range(low, mean + np.maximum(above, QUIETEST * above.mean()), mean))
    return ranges


def _extremes(tensor: np.ndarray) -> list[np.ndarray]:
    # By rows first, which numpy does several times faster than a few channels at a time.
    return [reduce(reduce(tensor, axis=(0, 1)), axis=0) for reduce in (np.min, np.max, np.mean)]
