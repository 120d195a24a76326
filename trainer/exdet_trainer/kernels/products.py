"""One matrix product, addressed through tables of offsets, that serves a convolution and both of its gradients."""

import numpy as np

from exdet.kernels.language import Floats, Int32s, local
from exdet.kernels.vectors import fill, load, multiply_add, store, where

_TILE = 6
_TILE_SUMS = _TILE * 16


def multiply(
    out: Floats, out_rows: Int32s, out_blocks: Int32s,
    a: Floats, a_rows: Int32s, a_terms: Int32s,
    b: Floats, b_terms: Int32s,
    rows: int, blocks: int, terms: int,
    biases: Floats, activate: int,
) -> int:  # fmt: skip
    """`out += a @ b`, or with `activate`, `out = relu(a @ b + biases)`. `descriptor.network.multiply` calls it.

    Item (r, t) of `a` is `a[a_rows[r] + a_terms[t]]`. The columns of `b` are contiguous, and those of `out` are so in
    blocks of 16.
    """
    sources, sums = local(np.int64, _TILE), local(np.float32, _TILE_SUMS)
    for first in range(0, rows, _TILE):
        for lane in range(_TILE):
            sources[lane] = a_rows[min(first + lane, rows - 1)]
        for block in range(blocks):
            for lane in range(_TILE):
                store(sums + 16 * lane, fill(0, np.float32, 16))
            columns = b + 16 * block
            for term in range(terms):
                factors, values = load(columns + b_terms[term], 16), a + a_terms[term]
                for lane in range(_TILE):
                    store(sums + 16 * lane, multiply_add(factors, values[sources[lane]], load(sums + 16 * lane, 16)))
            for lane in range(_TILE):
                if first + lane < rows:
                    target = out + (out_rows[first + lane] + out_blocks[block])
                    result = load(sums + 16 * lane, 16) + load(biases + 16 * block if activate else target, 16)
                    store(target, where(result > 0, result, 0) if activate else result)
    return 0


def pass_active(gradients: Floats, responses: Floats, positions: int, depth: int, bias_gradients: Floats) -> int:
    """Zero the gradients of responses that are not positive, and sum the others by channel."""
    for channel in range(0, depth, 16):
        sums = fill(0, np.float32, 16)
        for position in range(positions):
            at = position * depth + channel
            passed = where(load(responses + at, 16) > 0, load(gradients + at, 16), 0)
            store(gradients + at, passed)
            sums += passed
        store(bias_gradients + channel, sums)
    return 0
