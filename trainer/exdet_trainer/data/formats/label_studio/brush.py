"""The bounds of a brush mask, found without unpacking it.

The mask is RGBA, packed as a stream of bits: 32 for the number of values, 5 for the bits in a value less one, and four
times 4 for the widths that a length may have, less one. Each run then has 1 bit that says whether one value repeats, 2
that choose a width, its length less one, and its value or values.
"""

from collections.abc import Iterator

from exdet_trainer.data.labels.shapes import Corners
from exdet_trainer.data.labels.values import LabelError

CHANNELS = 4  # the last is alpha


class _Bits:
    def __init__(self, packed: bytes) -> None:
        self._bits, self._at = f"{int.from_bytes(packed):0{8 * len(packed)}b}", 0

    def take(self, count: int) -> int:
        self._at += count
        if self._at > len(self._bits):
            raise LabelError("its mask is cut short")
        return int(self._bits[self._at - count : self._at], 2)


def brush_bounds(packed: bytes, width: int, height: int) -> Corners:
    left, top, right, bottom = width, height, 0, 0
    for start, end in _painted(_Bits(packed), width * height):
        (first_row, first_column), (last_row, last_column) = divmod(start, width), divmod(end - 1, width)
        if first_row != last_row:
            first_column, last_column = 0, width - 1
        left, top = min(left, first_column), min(top, first_row)
        right, bottom = max(right, last_column + 1), last_row + 1
    if not right:
        raise LabelError("its mask is empty")
    return left, top, right, bottom


def _painted(bits: _Bits, pixels: int) -> Iterator[tuple[int, int]]:
    """Spans of pixels that are not transparent."""
    count, value_bits = bits.take(32), bits.take(5) + 1
    length_bits = [bits.take(4) + 1 for _ in range(4)]
    if count != CHANNELS * pixels:
        raise LabelError("its mask is not the size of its picture")
    at = 0
    while at < count:
        repeats = bits.take(1)
        length = min(bits.take(length_bits[bits.take(2)]) + 1, count - at)
        for run in [length] if repeats else [1] * length:
            if bits.take(value_bits) and (at + run) // CHANNELS > at // CHANNELS:
                yield at // CHANNELS, (at + run) // CHANNELS
            at += run
