"""A depthwise convolution and its gradients. They walk the tables of the layer's forward product."""

from typing import Any

import numpy as np

from exdet.kernels.language import Floats, Int32s, kernel, local
from exdet.kernels.vectors import fill, load, multiply_add, store, where
from exdet_trainer.kernels.network.products import ROWS, Product
from exdet_trainer.kernels.network.records import BLOCK

_TILE_SUMS = ROWS * BLOCK


@kernel
def depthwise_forward(
    product: Product, tables: Int32s, values: Floats, weights: Floats, biases: Floats, relu: bool
) -> None:
    places, corners, taps = tables + product.out_rows_at, tables + product.a_rows_at, tables + product.a_terms_at
    rows, depth = product.rows, BLOCK * product.blocks
    sources, sums = local(np.int64, ROWS), local(np.float32, _TILE_SUMS)
    for first in range(0, rows, ROWS):
        for row in range(ROWS):
            sources[row] = corners[min(first + row, rows - 1)]
        for channel in range(0, depth, BLOCK):
            for row in range(ROWS):
                store(sums + BLOCK * row, load(biases + channel, BLOCK))
            for tap in range(product.terms):
                factors, inputs = load(weights + (tap * depth + channel), BLOCK), values + (taps[tap] + channel)
                for row in range(ROWS):
                    at = sums + BLOCK * row
                    store(at, multiply_add(factors, load(inputs + sources[row], BLOCK), load(at, BLOCK)))
            for row in range(ROWS):
                result = load(sums + BLOCK * row, BLOCK)
                target = values + (places[min(first + row, rows - 1)] + channel)
                store(target, where(result > 0, result, 0) if relu else result)


def _backward(side: int) -> Any:
    line_sums = side * BLOCK

    @kernel
    def backward(
        product: Product, tables: Int32s, values: Floats, gradients: Floats, weights: Floats, of_weights: Floats
    ) -> None:
        places, corners, depth = tables + product.out_rows_at, tables + product.a_rows_at, BLOCK * product.blocks
        sums, factors = local(np.float32, line_sums), local(np.float32, line_sums)
        for first in range(0, product.rows, 64):  # a stretch that stays in the first cache
            for channel in range(0, depth, BLOCK):
                for line in range(side):
                    at, tap = line * side * depth + channel, tables[product.a_terms_at + line * side] + channel
                    for x in range(side):
                        store(sums + BLOCK * x, fill(0, np.float32, BLOCK))
                        store(factors + BLOCK * x, load(weights + (at + x * depth), BLOCK))
                    for row in range(first, min(first + 64, product.rows)):
                        error, corner = load(gradients + (places[row] + channel), BLOCK), corners[row] + tap
                        for x in range(side):
                            own, below = sums + BLOCK * x, gradients + (corner + x * depth)
                            store(
                                own, multiply_add(error, load(values + (corner + x * depth), BLOCK), load(own, BLOCK))
                            )
                            store(below, multiply_add(error, load(factors + BLOCK * x, BLOCK), load(below, BLOCK)))
                    for x in range(side):
                        target = of_weights + (at + x * depth)
                        store(target, load(target, BLOCK) + load(sums + BLOCK * x, BLOCK))

    return backward


depthwise_backward_3, depthwise_backward_5 = _backward(3), _backward(5)
