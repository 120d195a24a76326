"""The matrix product of `records.PRODUCT`, a tile of rows and blocks at a time."""

from typing import Annotated, Any

import numpy as np
from numba import from_dtype

from exdet.kernels.language import IS_WIDE, ISA, Floats, Int32s, kernel, local
from exdet.kernels.vectors import fill, load, multiply_add, store, where
from exdet_trainer.kernels.network.records import BLOCK, PRODUCT

Product = Annotated[Any, from_dtype(PRODUCT)]

# The sums of a tile fill the registers.
ROWS, MOST_BLOCKS = (8, 3) if IS_WIDE else (6 if ISA in ("avx2", "neon64") else 3, 1)
_TERMS_AT_ONCE = 256  # their rows of `b` stay in the first cache


def _multiplier(blocks: int) -> Any:
    lanes = blocks * BLOCK
    all_lanes = ROWS * lanes

    @kernel
    def multiply_blocks(
        product: Product,
        tables: Int32s,
        out: Floats,
        a: Floats,
        b: Floats,
        block: int,
        first_term: int,
        end_term: int,
        biases: Floats,
        starts: bool,
        rectifies: bool,
    ) -> None:
        out_rows, a_rows, rows = tables + product.out_rows_at, tables + product.a_rows_at, product.rows
        a_terms, b_terms = tables + product.a_terms_at, tables + product.b_terms_at
        sources, places, sums = local(np.int64, ROWS), local(np.int64, blocks), local(np.float32, all_lanes)
        for index in range(blocks):
            places[index] = tables[product.out_blocks_at + block + index]
        b, biases = b + BLOCK * block, biases + BLOCK * block
        for first in range(0, rows, ROWS):
            for row in range(ROWS):
                sources[row] = a_rows[min(first + row, rows - 1)]
                for index in range(blocks):
                    store(sums + (row * lanes + BLOCK * index), fill(0, np.float32, BLOCK))
            term = first_term
            while True:  # with `range`, LLVM would keep a second set of sums in case the loop were empty
                factors, values = b + b_terms[term], a + a_terms[term]
                for row in range(ROWS):
                    for index in range(blocks):
                        at = sums + (row * lanes + BLOCK * index)
                        factor = load(factors + BLOCK * index, BLOCK)
                        store(at, multiply_add(factor, values[sources[row]], load(at, BLOCK)))
                term += 1
                if term == end_term:
                    break
            for row in range(ROWS):
                if first + row < rows:
                    for index in range(blocks):
                        target = out + (out_rows[first + row] + places[index])
                        start = load(biases + BLOCK * index if starts else target, BLOCK)
                        result = load(sums + (row * lanes + BLOCK * index), BLOCK) + start
                        store(target, where(result > 0, result, 0) if rectifies else result)

    return multiply_blocks


_one = _multiplier(1)
_two, _three = (_multiplier(blocks) if IS_WIDE else _one for blocks in (2, 3))


@kernel
def multiply(
    product: Product, tables: Int32s, out: Floats, a: Floats, b: Floats, biases: Floats, starts: bool, relu: bool
) -> None:
    """With `starts`, the sums add to `biases`, and not to what `out` holds."""
    at_once = product.terms if product.terms < 2 * _TERMS_AT_ONCE else _TERMS_AT_ONCE
    end = 0
    while end < product.terms:
        first, end, block = end, min(end + at_once, product.terms), 0
        is_first, is_last = starts and first == 0, relu and end == product.terms
        while block < product.blocks:
            left = product.blocks - block
            count = min(2 if left == 4 else left, MOST_BLOCKS)
            if count == 1:
                _one(product, tables, out, a, b, block, first, end, biases, is_first, is_last)
            elif count == 2:
                _two(product, tables, out, a, b, block, first, end, biases, is_first, is_last)
            else:
                _three(product, tables, out, a, b, block, first, end, biases, is_first, is_last)
            block += count
