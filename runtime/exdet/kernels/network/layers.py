"""Run a layer of any operation, and check its record and its weights."""

import numpy as np

from exdet.kernels.language import Bytes, Int8s, Int16s, as_type, kernel
from exdet.kernels.network.dense import convolve_dense
from exdet.kernels.network.depthwise import convolve_depthwise_3, convolve_depthwise_5
from exdet.kernels.network.outputs import clear_border
from exdet.kernels.records import Layer, Tensor, within
from exdet.kernels.vectors import cast, fill, greatest, load, maximum, take
from exdet.layout import MAX_OUTPUTS, RUN_WEIGHT, Operation


@kernel
def run_layer(
    layer: Layer,
    weights: Int8s,
    factors: Int16s,
    space: Bytes,
    source: Tensor,
    skip: Tensor,
    target: Tensor,
    top: int,
    bottom: int,
) -> None:
    """Fill the rows `top` to `bottom` of `target`, with their border."""
    clear_border(space, target, top, bottom)
    if layer.operation != Operation.DEPTHWISE.value:
        convolve_dense(layer, weights, factors, space, source, skip, target, top, bottom)
    elif layer.kernel == 3:
        convolve_depthwise_3(layer, weights, as_type(factors, np.int32), space, source, target, top, bottom)
    else:
        convolve_depthwise_5(layer, weights, as_type(factors, np.int32), space, source, target, top, bottom)


@kernel
def weight_count(layer: Layer, depth: int) -> int:
    return layer.kernel * layer.kernel * layer.outputs * (1 if layer.operation == Operation.DEPTHWISE.value else depth)


@kernel
def factor_words(layer: Layer) -> int:
    """A wrapping layer has a bias of one word an output. Others have a bias, a gain and perhaps a skip's, of two."""
    return layer.outputs * (6 if layer.skip else 4 if layer.operation else 1)


@kernel
def layer_is_valid(layer: Layer, depth: int) -> bool:
    valid = (
        within(layer.operation, 0, Operation.DEPTHWISE.value)
        & within(layer.kernel, 1, 7)
        & within(2 * np.int64(layer.padding), 0, layer.kernel - 1)
        & within(layer.stride, 1, 2)
        & within(layer.outputs, 16, MAX_OUTPUTS)
        & (layer.outputs % 16 == 0)
        & within(layer.shift, 0, 15)
        & (min(layer.back, layer.skip) >= 0)
    )
    if layer.operation == Operation.DEPTHWISE.value:
        return valid & (layer.kernel == 3 or layer.kernel == 5) & (layer.outputs == depth) & (layer.skip == 0)
    return valid & (layer.kernel * depth & 3 == 0) & (layer.run > 0 if layer.operation else layer.skip == 0)


@kernel
def _heaviest_run(weights: Int8s, fours: int, sign: int) -> int:
    sums = fill(0, np.int32, 64)
    for four in range(fours):
        sums += maximum(cast(load(weights + 64 * four, 64), np.int32) * sign, 0)
    a, b, c, d = take(sums, 0, 4, 16), take(sums, 1, 4, 16), take(sums, 2, 4, 16), take(sums, 3, 4, 16)
    # x86 adds the first two of each four inputs, and the last two; ARM adds every other one.
    return greatest(maximum(maximum(a + b, c + d), maximum(a + c, b + d)))


@kernel
def _heaviest_window(weights: Int8s, taps: int, sign: int) -> int:
    sums = fill(0, np.int32, 16)
    for tap in range(taps):
        sums += maximum(cast(load(weights + 16 * tap, 16), np.int32) * sign, 0)
    return greatest(sums)


@kernel
def weights_fit(layer: Layer, weights: Int8s, depth: int) -> bool:
    """Whether no input can overflow a sum that some processor keeps in 16 bits. Only then do all of them agree."""
    taps, heaviest = layer.kernel * layer.kernel, 0
    for first in range(0, layer.outputs, 16):
        for sign in range(-1, 2, 2):
            if layer.operation == Operation.DEPTHWISE.value:
                heaviest = max(heaviest, _heaviest_window(weights + first * taps, taps, sign))
            block, left = weights + first * taps * depth, taps * depth >> 2
            while left > 0 and layer.operation == Operation.DENSE.value:
                heaviest = max(heaviest, _heaviest_run(block, min(left, layer.run), sign))
                block, left = block + 64 * layer.run, left - layer.run
    return heaviest <= RUN_WEIGHT
