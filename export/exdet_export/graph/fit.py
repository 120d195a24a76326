"""Fit a frame of any size into the scanned one, keeping its proportions, and take boxes back to its pixels.

ONNX leaves the rounding of Resize to each runtime, so this resamples in whole numbers.
"""

import numpy as np

from exdet.abi import BOX_SHIFT
from exdet_export.graph.control import either, in_batches
from exdet_export.graph.tensor import Tensor, arange, concat

_WEIGHT_SHIFT = 12  # few enough bits that weighted sums are exact in float32
_BATCH = 32


class Fit:
    def __init__(self, image: Tensor, width: int, height: int) -> None:
        self._image, self._scanned = image, (width, height)
        own_width, own_height = image.size(1), image.size(0)
        self._own = concat([own_width[None], own_height[None]])
        # The frame fills one side; the other is rounded to the nearest pixel.
        across = self._own.take([1, 0]).maximum(1)  # an empty frame must fail, but not by dividing by zero
        self._fitted = ((self._own * [2 * height, 2 * width] + across) // (across * 2)).clip(1, [width, height])

    def frame(self) -> Tensor:
        """uint8 (height, width, 3), with the picture at the top left."""
        differs = (~self._own.equals(self._scanned)).any(0)
        return either(differs, self._resized, lambda: self._image, np.uint8)

    def _resized(self) -> Tensor:
        width, height = self._scanned
        rows = _resample_rows(self._image.reshape(0, -1), self._fitted.take(1), height)
        columns = _resample_rows(rows.transpose(1, 0).reshape(-1, 3 * height), self._fitted.take(0), width)
        return columns.reshape(-1, height).transpose(1, 0).reshape(height, width, 3)

    def boxes(self, edges: Tensor) -> Tensor:
        """From sixteenths of a scanned pixel to the frame's own pixels, clipped to it."""
        fitted, own = self._fitted.take([0, 1, 0, 1]) * (1 << BOX_SHIFT), self._own.take([0, 1, 0, 1])
        wide = edges.minimum(fitted) * own
        # The whole part is divided in integers, so a box that needs no scaling is exact however large the frame.
        return (wide // fitted).cast(np.float32) + (wide % fitted).cast(np.float32).op("Div", fitted.cast(np.float32))


def _resample_rows(picture: Tensor, wanted: Tensor, total: int) -> Tensor:
    """Scale a uint8 matrix to `wanted` rows, then repeat the last up to `total`.

    A new row is the mean of the strip that it covers, at least one old row thick: an area average when shrinking,
    and linear interpolation when enlarging. Lengths here count `2 * wanted` to an old row.
    """
    given, unit = picture.size(), wanted * 2
    reach = given.maximum(wanted)  # half a strip
    taps = arange((reach + wanted - 1) // wanted + 2)

    def blend(new_rows: Tensor) -> Tensor:
        starts = ((new_rows * 2 + 1) * given - reach)[:, None]
        rows = starts // unit + taps
        above = ((rows * unit - starts) * (1 << _WEIGHT_SHIFT) // (reach * 2)).clip(0, 1 << _WEIGHT_SHIFT)
        weights = (above[:, 1:] - above[:, :-1]).cast(np.float32) * 0.5**_WEIGHT_SHIFT
        means = weights[:, None] @ picture.take(rows[:, :-1].clip(0, given - 1)).cast(np.float32)
        return (means.reshape(0, -1) + 0.5).op("Floor").cast(np.uint8)

    scaled = in_batches(blend, arange(wanted), _BATCH, picture[:0])
    return scaled.take(arange(wanted.like(total)).minimum(wanted - 1))
