"""Fit a frame of any size into the scanned one, keeping its proportions, and take boxes back to its pixels.

ONNX leaves the rounding of Resize to each runtime, so this resamples in whole numbers.
"""

import numpy as np

from exdet.abi import BOX_SHIFT
from exdet_export.graph.control import either, loop
from exdet_export.graph.tensor import Tensor, arange, concat

_WEIGHT_SHIFT = 12


class Fit:
    def __init__(self, image: Tensor, width: int, height: int) -> None:
        self._image, self._scanned = image, (width, height)
        own_width, own_height = image.size(1), image.size(0)
        self._own = concat([own_width[None], own_height[None]])
        # The frame fills one side; the other is rounded to the nearest pixel.
        across = self._own.take([1, 0])
        self._fitted = ((self._own * [2 * height, 2 * width] + across) // (across * 2)).clip(1, [width, height])

    def frame(self) -> Tensor:
        """uint8 (height, width, 3), with the picture at the top left."""
        differs = (~self._own.equals(self._scanned)).any(0)
        return either(differs, self._resized, lambda: self._image, np.uint8)

    def _resized(self) -> Tensor:
        picture = self._image
        for axis in (1, 0):
            picture = _resample_rows(picture, self._fitted.take(axis), self._scanned[axis]).transpose(1, 0, 2)
        return picture

    def boxes(self, edges: Tensor) -> Tensor:
        """From sixteenths of a scanned pixel to the frame's own pixels, clipped to it."""
        fitted, own = self._fitted.take([0, 1, 0, 1]) * (1 << BOX_SHIFT), self._own.take([0, 1, 0, 1])
        wide = edges.minimum(fitted) * own
        # The whole part is divided in integers, so a box that needs no scaling is exact however large the frame.
        return (wide // fitted).cast(np.float32) + (wide % fitted).cast(np.float32).op("Div", fitted.cast(np.float32))


def _resample_rows(picture: Tensor, wanted: Tensor, total: int) -> Tensor:
    """Scale to `wanted` rows, then repeat the last up to `total`.

    A new row is the mean of the strip that it covers, at least one old row thick: an area average when shrinking,
    and linear interpolation when enlarging. Lengths here count `2 * wanted` to an old row.
    """
    graph, given, unit = picture.graph, picture.size(), wanted * 2
    reach = given.maximum(wanted)
    starts = (arange(graph.constant(total)).minimum(wanted - 1) * 2 + 1) * given - reach
    firsts = starts // unit

    def share_above(rows: Tensor) -> Tensor:
        return ((rows * unit - starts) * (1 << _WEIGHT_SHIFT) // (reach * 2)).clip(0, 1 << _WEIGHT_SHIFT)

    def weighted(rows: Tensor) -> Tensor:
        weights = (share_above(rows + 1) - share_above(rows)).cast(np.float32)
        return picture.take(rows.clip(0, given - 1)).cast(np.float32) * weights[:, None, None]

    (sums,) = loop(
        lambda turn, sums: [graph.constant(True, bool), sums + weighted(firsts + turn + 1)],
        [weighted(firsts)],
        (reach + wanted - 1) // wanted,
    )
    return ((sums + (1 << _WEIGHT_SHIFT - 1)) >> _WEIGHT_SHIFT).cast(np.uint8)
