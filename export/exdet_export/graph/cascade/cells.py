"""Channels, their integral image, and the atlas of cell values that the stumps read.

The integral runs down the columns only, so its sums stay under 2**24 and float32 holds them exactly.
"""

import numpy as np

from exdet.layout import CHANNELS, MAX_ACTIVATION
from exdet.rules import CELL_NOISE
from exdet_export.graph.cascade.plan import CascadePlan
from exdet_export.graph.pyramid import Octave
from exdet_export.graph.tensor import Tensor, concat

_LARGEST_SUM = (255 + CELL_NOISE) * 7 * 7
# ONNX cannot read a float's bits, so the runtime's logarithm, 16 steps to a doubling, is a table here.
_LOGARITHMS = (np.arange(_LARGEST_SUM + 1, dtype=np.float32).clip(1).view(np.int32) >> 19) - (127 << 4)

# The edge channels are linear in |dx|, |dy|, |dx + dy| and |dx - dy|, so those are summed and only then mixed.
_MIX = np.array(
    [
        [0, -1, 0.5, 0.5, 0],  # the excess of |dx| over |dy|
        [-1, 0, 0.5, 0.5, 0],  # that of |dy| over |dx|
        [0.5, 0.5, -0.5, 0, 0],  # the lesser, where the signs differ
        [0.5, 0.5, 0, -0.5, 0],  # and where they agree
        [0, 0, 0.5, 0.5, 0],  # the greater
        [0, 0, 0, 0, 1],  # brightness
    ]
)
_GREY_PLANES = _MIX.shape[1]


def build_atlas(pyramid: list[Octave], plan: CascadePlan) -> Tensor:
    """float32, flat: `layout.PLANES` planes of `plan.plane_cells` values."""
    octaves = sorted({level["octave"] for level in plan.levels})
    integrals = {octave: _integrals(pyramid[octave]) for octave in octaves}
    cells = concat([_padded_cells(integrals[level["octave"]], level, plan) for level in plan.levels], axis=2)
    pairs = cells.op("AveragePool", kernel_shape=[2, 1], pads=[0, 0, 1, 0]).op("Ceil")
    blocks = pairs.op("AveragePool", kernel_shape=[1, 2], pads=[0, 0, 0, 1]).op("Ceil")
    return concat([cells, blocks, cells[:, :1] * 0], axis=1).reshape(-1)


def _integrals(octave: Octave) -> list[Tensor]:
    """Of the four slopes, brightness and colour, all at the size of brightness."""
    luma = octave.luma
    wide, tall = luma.repeat_edges(0, 0, 1, 1), luma.repeat_edges(1, 1, 0, 0)
    dx, dy = wide[:, :, :, 2:] - wide[:, :, :, :-2], tall[:, :, 2:] - tall[:, :, :-2]
    nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    colour = octave.colour.op("Resize", [], [1, 1, 2, 2], **nearest)
    return [planes.running_sum(2) for planes in (abs(dx), abs(dy), abs(dx + dy), abs(dx - dy), luma, colour)]


def _padded_cells(integrals: list[Tensor], level: dict[str, int], plan: CascadePlan) -> Tensor:
    cell, rows, columns = level["cell"], level["rows"], level["columns"]
    bottoms = np.arange(1, rows + 1) * cell - 1
    above = concat([planes.take(bottoms, axis=2)[:, :, :, : columns * cell] for planes in integrals], axis=1)
    strips = above - above[:, :, :-1].pad([0, 0, 1, 0], [0, 0, 0, 0])
    sums = strips.reshape(-1, cell).sum(1).reshape(-1, rows * columns)
    grey, colour = sums.like(_MIX) @ sums[:_GREY_PLANES], sums[_GREY_PLANES:]
    values = concat([_logarithm(grey, cell * cell), _tint(colour, cell * cell)]).reshape(1, CHANNELS, rows, columns)
    return values.repeat_edges(plan.pad_y, plan.pad_y + 1, plan.pad_x, plan.stride - plan.pad_x - columns)


def _logarithm(sums: Tensor, area: int) -> Tensor:
    table = sums.widened(_LOGARITHMS.astype(np.uint8))
    return table.look_up((sums + CELL_NOISE * area).cast(np.int32)) - _LOGARITHMS[CELL_NOISE * area]


def _tint(sums: Tensor, area: int) -> Tensor:
    return ((((sums - 128 * area) * (256 // area)) >> 8) + 64).clip(0, MAX_ACTIVATION)
