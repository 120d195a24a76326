"""Turn scored windows into proposals: the peaks, best first, no two alike."""

import numpy as np

from exdet.layout import CELL_UNITS
from exdet.model import Model
from exdet_export.graph.cascade.plan import CascadePlan
from exdet_export.graph.cascade.stumps import score_windows
from exdet_export.graph.proposals import admitted
from exdet_export.graph.tensor import Tensor, columns, concat

_PLACES = 1 << 40  # more than there are windows


def pick_proposals(atlas: Tensor, model: Model, plan: CascadePlan) -> Tensor:
    windows = sorted({scan["window_id"] for scan in plan.scans})
    boxes, keys = map(concat, zip(*(_peaks(atlas, model, plan, window_id) for window_id in windows), strict=True))
    return admitted(boxes, keys, model, plan.frame)


def _peaks(atlas: Tensor, model: Model, plan: CascadePlan, window_id: int) -> tuple[Tensor, Tensor]:
    """The peaks of one window shape, and keys that order them by score, then by level, shape, row and column."""
    corners, scores = score_windows(atlas, model, plan, window_id)
    is_peak = _is_peak(corners, scores, plan)
    last_stage = model["windows"]["cascade_stages"][: window_id + 1].sum() - 1
    corners, scores = (
        corners.keep(is_peak),
        scores.keep(is_peak) - model["cascade_stages"]["even_odds"][last_stage].astype(np.int16),
    )

    window, rows = model["windows"][window_id], corners // plan.stride
    levels = rows.like(np.repeat(range(len(plan.levels)), plan.level_rows)).take(rows)
    cells = rows.like([level["cell"] << level["octave"] for level in plan.levels]).take(levels)
    x, y = corners % plan.stride - plan.pad_x, rows - rows.like(plan.level_tops + plan.pad_y).take(levels)
    size = np.array([window["object_width"], window["object_height"]])
    margin = (np.array([window["width"], window["height"]]) * CELL_UNITS - size) >> 1
    edges = (columns(x, y, x, y) * CELL_UNITS + np.r_[margin, margin + size]) * cells[:, None]
    places = (levels * model.header["windows"] + window_id) * plan.plane_cells + corners
    return concat([edges, scores[:, None]], axis=1), scores * _PLACES - places


def _is_peak(corners: Tensor, scores: Tensor, plan: CascadePlan) -> Tensor:
    """No neighbour is higher, and no earlier one is as high.

    No window starts in a level's last two rows or columns, so a step off one level, or off the atlas and round to its
    end, meets no other's score.
    """
    rejected = scores.like(-1).op("Expand", [plan.plane_cells])
    grid = rejected.op("ScatterElements", corners, scores)
    steps = np.array([y * plan.stride + x for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y])[:, None]
    return ~(grid.take(corners + steps) + (steps < 0) > scores).any(0)
