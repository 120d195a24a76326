"""The dense head's cells and its loss: which cell should propose which object, and how far off each is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exdet.layout import BOX_OUTPUTS, MAX_ACTIVATION
from exdet.rules import EDGE_STEPS, LOWEST_EDGE
from exdet_export.classifier import sigmoid
from exdet_trainer.geometry import areas, iou

LOWEST, HIGHEST = LOWEST_EDGE, LOWEST_EDGE + MAX_ACTIVATION / EDGE_STEPS  # of a box output
CELLS_PER_OBJECT = 10
SCORE_POWER, IOU_POWER = 0.5, 6  # task-aligned assignment (Feng et al., 2021)
BOX_WEIGHT = 4.0
_OUTWARDS = np.array([-1, -1, 1, 1], np.float32)


@dataclass(frozen=True, eq=False)
class Cells:
    """Those of all levels, row by row."""

    centres: np.ndarray  # (n, 2)
    strides: np.ndarray  # (n, 1)

    @classmethod
    def of(cls, shapes: Sequence[tuple[int, ...]], strides: Sequence[int]) -> "Cells":
        grids = [np.indices(shape)[::-1].reshape(2, -1).T for shape in shapes]
        steps = np.repeat(np.array(strides, np.float32), [len(grid) for grid in grids])[:, None]
        return cls((np.concatenate(grids).astype(np.float32) + 0.5) * steps, steps)

    def boxes(self, outputs: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        distances = (np.exp2(np.clip(outputs[rows, :BOX_OUTPUTS], LOWEST, HIGHEST)) - 0.5) * self.strides[rows]
        return np.tile(self.centres[rows], 2) + distances * _OUTWARDS

    def inside(self, boxes: np.ndarray, least: float = 0) -> np.ndarray:
        """(boxes, cells), with each box grown to `least` pixels a side."""
        middles, reach = (boxes[:, :2] + boxes[:, 2:]) / 2, np.maximum(boxes[:, 2:] - boxes[:, :2], least) / 2
        across, down = (np.abs(self.centres[:, axis] - middles[:, axis, None]) for axis in range(2))
        return (across <= reach[:, :1]) & (down <= reach[:, 1:])


@dataclass(frozen=True, eq=False)
class Assignment:
    cells: np.ndarray
    objects: np.ndarray
    quality: np.ndarray  # the wanted probability: the object's best IoU, less for its lesser cells


def assign(cells: Cells, outputs: np.ndarray, boxes: np.ndarray, class_ids: np.ndarray) -> Assignment:
    """Give each object the cells on it that already score and fit it best."""
    objects, rows = np.nonzero(cells.inside(boxes, cells.strides[0, 0]))
    proposed = cells.boxes(outputs)[rows]
    proposed[:, 2:] = np.maximum(proposed[:, 2:], proposed[:, :2])
    ious = np.maximum(iou(proposed, boxes[objects]), 0.01)
    alignment = (
        sigmoid(outputs[rows, BOX_OUTPUTS + class_ids[objects]]) + 1e-6
    ) ** SCORE_POWER * ious**IOU_POWER + 1e-30
    order = np.argsort(objects * 100 - np.log(alignment, dtype=float))
    best = order[np.arange(len(order)) - np.searchsorted(objects, objects) < CELLS_PER_OBJECT]
    best = best[np.argsort(-ious[best], kind="stable")]
    best = best[np.unique(rows[best], return_index=True)[1]]  # a cell that two want goes to the one that it fits
    objects, ious, alignment = objects[best], ious[best], alignment[best]
    top_iou, top_alignment = np.zeros((2, len(boxes)), np.float32)
    np.maximum.at(top_iou, objects, ious)
    np.maximum.at(top_alignment, objects, alignment)
    return Assignment(rows[best], objects, alignment / top_alignment[objects] * np.maximum(top_iou[objects], 0.2))


def box_gradients(cells: Cells, outputs: np.ndarray, assigned: Assignment, boxes: np.ndarray) -> np.ndarray:
    """Of the generalised IoU loss (Rezatofighi et al., 2019), by the assigned cells' box outputs."""
    rows, wanted = assigned.cells, boxes[assigned.objects]
    powers = np.exp2(np.clip(outputs[rows, :BOX_OUTPUTS], LOWEST, HIGHEST)) * cells.strides[rows]
    ours, theirs = powers - cells.strides[rows] / 2, (wanted - np.tile(cells.centres[rows], 2)) * _OUTWARDS

    def area(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """And its slope by each distance."""
        sides = np.maximum(distances[:, :2] + distances[:, 2:], 0.1)
        return sides[:, :1] * sides[:, 1:], sides[:, [1, 0, 1, 0]]

    (own, by_own), (shared, by_shared), (hull, by_hull) = map(
        area, (ours, np.minimum(ours, theirs), np.maximum(ours, theirs))
    )
    by_shared, by_hull = by_shared * (ours < theirs), by_hull * (ours >= theirs)
    union, by_union = own + areas(wanted)[:, None] - shared, by_own - by_shared
    by_giou = (by_shared - shared / union * by_union) / union + (by_union - union / hull * by_hull) / hull
    beyond = outputs[rows, :BOX_OUTPUTS] - np.clip(outputs[rows, :BOX_OUTPUTS], LOWEST, HIGHEST)  # is drawn back
    return assigned.quality[:, None] * (beyond - BOX_WEIGHT * np.log(2) * by_giou * powers)
