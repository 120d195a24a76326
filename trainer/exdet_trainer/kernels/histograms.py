"""The sums from which boosting chooses a weak classifier."""

from exdet.kernels.language import Bytes, Floats, Int32s
from exdet.kernels.vectors import load, store
from exdet_trainer.kernels import BINS


def sum_by_bin(
    table: Bytes,
    stride: int,
    pairs: Int32s,
    pair_count: int,
    samples: Int32s,
    count: int,
    terms: Floats,
    width: int,
    out: Floats,
) -> int:
    """For each pair of rows, add each sample's `width` terms to the bin that `Table.bins` gives it."""
    for pair in range(pair_count):
        a, b, sums = table + pairs[2 * pair] * stride, table + pairs[2 * pair + 1] * stride, out + pair * BINS * width
        if width == 2:
            for index in range(count):
                at = sums + 2 * min(max((a[samples[index]] + BINS - b[samples[index]]) >> 1, 0), BINS - 1)
                store(at, load(at, 2) + load(terms + 2 * index, 2))
        else:
            for index in range(count):
                at = sums + width * min(max((a[samples[index]] + BINS - b[samples[index]]) >> 1, 0), BINS - 1)
                for term in range(0, width, 2):
                    store(at + term, load(at + term, 2) + load(terms + (width * index + term), 2))
    return 0
