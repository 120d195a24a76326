"""The range of each layer's outputs on real pictures, for rounding them to bytes."""

from collections.abc import Iterable

import numpy as np

from exdet_export.layers import Range
from exdet_export.network import Layer
from exdet_trainer.network.tensors import Tensors

# Times the greatest value seen. Among many values that one is a rare peak, and clipping it costs less than coarser
# steps; a coarse level has so few that real frames exceed it, on the very objects.
ENOUGH_VALUES, HEADROOM_POWER, HEADROOMS = 20_000, 1 / 7, (0.8, 1.3)
QUIETEST = 0.3  # of the layer's mean range; a channel that seldom fires would otherwise be scaled up into noise


def measure_ranges(layers: Iterable[Layer], passes: Iterable[Tensors]) -> list[Range]:
    """`passes` yields the tensors after each of some forward passes."""
    seen = [[_summary(tensor) for tensor in tensors.values[1:]] for tensors in passes]
    ranges = []
    for layer, by_pass in zip(layers, zip(*seen, strict=True), strict=True):
        lows, highs, means, counts = np.array(by_pass, float).swapaxes(0, 1)
        mean, headroom = means.mean(axis=0), np.clip((ENOUGH_VALUES / counts.sum(axis=0)) ** HEADROOM_POWER, *HEADROOMS)
        below, above = (headroom * side.max(axis=0) for side in (mean - lows, highs - mean))
        low = np.zeros_like(mean) if layer.relu else mean - np.maximum(below, QUIETEST * below.mean())
        ranges.append(Range(low, mean + np.maximum(above, QUIETEST * above.mean()), mean))
    return ranges


def _summary(tensor: np.ndarray) -> list[np.ndarray]:
    # By rows first, which numpy does several times faster than a few channels at a time.
    reduced = [reduce(reduce(tensor, axis=(0, 1)), axis=0) for reduce in (np.min, np.max, np.mean)]
    return [*reduced, np.full(tensor.shape[-1], tensor[..., 0].size)]
