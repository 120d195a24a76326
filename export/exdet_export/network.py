"""A convolutional network in real numbers: the learned descriptor, or the learned channels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exdet.layout import PATCH_DEPTH

INPUT_CENTRE, INPUT_UNITS = 64, 32  # the first layer sees (byte - centre) / units


@dataclass(frozen=True)
class Layer:
    """A convolution. Tensor 0 is the network's input, and tensor i + 1 is the output of layer i."""

    source: int  # the tensor that it reads
    outputs: int
    kernel: int = 1
    stride: int = 1
    padding: int = 0
    depthwise: bool = False
    relu: bool = True
    skip: int = 0  # a tensor that is added before the ReLU, enlarged if it has half the resolution; 0 for none


@dataclass(frozen=True, eq=False)
class Network:
    layers: tuple[Layer, ...]
    weights: list[np.ndarray]  # (kernel * kernel * inputs, outputs), where a depthwise layer has one input
    biases: list[np.ndarray]  # (outputs,)


def depths(layers: Sequence[Layer]) -> list[int]:
    """Each tensor's channels."""
    return [PATCH_DEPTH, *(layer.outputs for layer in layers)]


def strides(layers: Sequence[Layer]) -> list[int]:
    """The input positions from one of each tensor's positions to the next."""
    found = [1]
    for layer in layers:
        found.append(found[layer.source] * layer.stride)
    return found


def extents(layers: Sequence[Layer], size: int) -> list[int]:
    """Each tensor's positions along one axis, given the input's."""
    found = [size]
    for layer in layers:
        found.append((found[layer.source] + 2 * layer.padding - layer.kernel) // layer.stride + 1)
    return found


def borders(layers: Sequence[Layer]) -> list[int]:
    """The padding that each tensor's readers need."""
    return [
        max((layer.padding for layer in layers if layer.source == tensor), default=0)
        for tensor in range(len(layers) + 1)
    ]


def fan_in(layers: Sequence[Layer], layer: Layer) -> int:
    return layer.kernel**2 * (1 if layer.depthwise else depths(layers)[layer.source])
