"""A convolution in which each output reads only its own channel. Its whole sums fit 16 bits."""

from typing import Any

import numpy as np

from exdet.kernels.language import Bytes, Int8s, Int32s, address_of, as_type, kernel, local, opaque
from exdet.kernels.network.outputs import store_activations
from exdet.kernels.records import Layer, Tensor
from exdet.kernels.vectors import cast, fill, load, store


def _depthwise_kernel(side: int) -> Any:
    block_weights = side * side * 16

    @kernel
    def convolve(
        layer: Layer,
        weights: Int8s,
        factors: Int32s,
        space: Bytes,
        source: Tensor,
        target: Tensor,
        top: int,
        bottom: int,
    ) -> None:
        depth, row_bytes, stride, columns = source.depth, source.row_bytes, layer.stride, target.columns
        corner, block = source.at - layer.padding * (row_bytes + depth), local(np.int8, block_weights)
        for y in range(top, bottom):
            for first in range(0, depth, 16):
                for line in range(side):
                    for tap in range(side):
                        at = (line * side + tap) * 16
                        store(block + at, load(weights + (first * side * side + at), 16))
                biases, gains = load(factors + first, 16), load(factors + (depth + first), 16)
                window = as_type(space + (corner + y * stride * row_bytes + first), np.int8)
                out = space + (target.at + y * target.row_bytes + first)
                end = address_of(out + columns * depth)
                while address_of(out) != end:
                    sums = fill(0, np.int16, 16)
                    for line in range(side):
                        for tap in range(side):
                            inputs = cast(load(window + (line * row_bytes + tap * depth), 16), np.int16)
                            sums += inputs * cast(load(block + (line * side + tap) * 16, 16), np.int16)
                    store_activations(out, (cast(sums, np.int32) + biases) * gains)
                    window, out = opaque(window + stride * depth), out + depth

    return convolve


convolve_depthwise_3, convolve_depthwise_5 = _depthwise_kernel(3), _depthwise_kernel(5)
