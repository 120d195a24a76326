"""From a layer's sums to its bytes, and the border round them."""

import numpy as np

from exdet.kernels.language import IS_WIDE, ISA, Bytes, kernel
from exdet.kernels.records import Layer, Tensor
from exdet.kernels.vectors import Ints16, cast, fill, maximum, minimum, reinterpret, store, take
from exdet.layout import GAIN_SHIFT, MAX_ACTIVATION

_SHIFTS_AS_IT_PACKS = ISA.startswith("neon")


@kernel
def convolved(size: int, layer: Layer) -> int:
    return ((size + 2 * layer.padding - layer.kernel) >> (layer.stride - 1)) + 1


@kernel
def place_tensor(tensor: Tensor, start: int, columns: int, rows: int, depth: int, border: int) -> int:
    """Lay it out from `start`. The result is its bytes."""
    tensor.columns, tensor.rows, tensor.depth, tensor.border = columns, rows, depth, border
    tensor.row_bytes = row_bytes = (columns + 2 * border) * depth
    tensor.at = start + border * (row_bytes + depth)
    return row_bytes * (rows + 2 * border)


@kernel
def store_activations(out: Bytes, scaled: Ints16) -> None:
    if IS_WIDE:
        store(out, cast(minimum(maximum(scaled >> GAIN_SHIFT, 0), MAX_ACTIVATION), np.int8))
    elif _SHIFTS_AS_IT_PACKS:  # the high byte of a saturated word is a saturated byte
        words = cast(minimum(maximum(scaled >> GAIN_SHIFT - 8, -32768), 32767), np.int16)
        store(out, maximum(take(reinterpret(words, np.int8), 1, 2, 16), 0))
    else:  # spelled as the two saturating packs
        words = cast(minimum(maximum(scaled >> GAIN_SHIFT, -32768), 32767), np.int16)
        store(out, maximum(cast(minimum(maximum(words, -128), MAX_ACTIVATION), np.int8), 0))


@kernel
def _clear(start: Bytes, count: int) -> None:
    for at in range(0, count, 16):
        store(start + at, fill(0, np.uint8, 16))


@kernel
def clear_border(space: Bytes, tensor: Tensor, top: int, bottom: int) -> None:
    """Beside these rows, and above or below them if they are the first or the last."""
    side, row_bytes = tensor.border * tensor.depth, tensor.row_bytes
    for y in range(top, bottom if side else top):
        row = space + (tensor.at + y * row_bytes - side)
        _clear(row, side)
        _clear(row + (row_bytes - side), side)
        if y == 0:
            _clear(row + -tensor.border * row_bytes, tensor.border * row_bytes)
        if y == tensor.rows - 1:
            _clear(row + row_bytes, tensor.border * row_bytes)
