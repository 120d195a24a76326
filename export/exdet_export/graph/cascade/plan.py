"""The scales and windows that the cascade scans, as the runtime itself plans them."""

import numpy as np

from exdet.workspace import CascadeWorkspace
from exdet_export.graph.plan import Plan


class CascadePlan:
    """With the graph's atlas: each level's padded cells under the last's, in rows of one length."""

    def __init__(self, plan: Plan) -> None:
        workspace, self.frame = CascadeWorkspace(plan.space), plan
        self.pad_x, self.pad_y = int(workspace.cascade["pad_x"]), int(workspace.cascade["pad_y"])
        self.levels, self.scans = _as_dicts(workspace.levels), _as_dicts(workspace.scans)
        # A level has one more row and column than its windows cover, for the 2x2 blocks that start in the last ones.
        self.stride = max(level["columns"] for level in self.levels) + 2 * self.pad_x + 1
        self.level_rows = [level["rows"] + 2 * self.pad_y + 1 for level in self.levels]
        self.level_tops = np.cumsum([0, *self.level_rows[:-1]])
        self.plane_cells = sum(self.level_rows) * self.stride


def _as_dicts(records: np.ndarray) -> list[dict[str, int]]:
    return [dict(zip(records.dtype.names or (), row, strict=True)) for row in records.tolist()]
