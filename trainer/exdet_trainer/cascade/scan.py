"""Run the runtime's cascade on an image, and read its windows and their cells from the workspace."""

import numpy as np

from exdet.abi import Step
from exdet.layout import CELL_UNITS, PLANES
from exdet.model import Model
from exdet.workspace import CascadeWorkspace
from exdet_export.cascade import Window
from exdet_trainer.geometry import around
from exdet_trainer.mining.inspector import run_until


class Scan:
    """A grid is the windows of one shape on one level, and a place is a (column, row) in a grid.

    The arrays lie in the thread's workspace, which the thread's next scan overwrites.
    """

    def __init__(self, model: Model, pixels: np.ndarray) -> None:
        self.workspace = CascadeWorkspace(run_until(Step.CANDIDATES, model, pixels).space)
        self.grids = self.workspace.scans
        self._levels, windows = self.workspace.levels[self.grids["level"]], model["windows"][self.grids["window_id"]]
        self.cell = (self._levels["cell"] << self._levels["octave"])[:, None]  # in the image's pixels
        self.extents = _pairs(self.grids, "columns", "rows")
        self.object_sizes = _pairs(windows, "object_width", "object_height") * self.cell / CELL_UNITS
        first_centres = _pairs(windows, "width", "height") / 2 - _pairs(windows, "overhang_x", "overhang_y")
        self.first_centres = first_centres * self.cell

    def proposed(self) -> tuple[np.ndarray, np.ndarray]:
        """The proposals' grids and places, best first."""
        places = self.workspace.places
        return places["scan"].copy(), _pairs(places, "column", "row")

    def boxes(self, grids: np.ndarray, places: np.ndarray) -> np.ndarray:
        return around(self.first_centres[grids] + places * self.cell[grids], self.object_sizes[grids])

    def cells(self, window: Window, grids: np.ndarray, places: np.ndarray) -> np.ndarray:
        """(places, height * PLANES * width), for grids of this window."""
        space, stride, own = self.workspace.space, int(self.workspace.cascade["cell_stride"]), self.grids[grids]
        corners = self._levels["at"][grids] + (own["top"] + places[:, 1]) * PLANES * stride + own["left"] + places[:, 0]
        rows = window.height * PLANES
        starts = max(len(space) - (rows - 1) * stride - window.width, 0)
        every = np.lib.stride_tricks.as_strided(space, (starts, rows, window.width), (1, stride, 1))
        return every[corners].reshape(len(corners), rows * window.width)


def _pairs(records: np.ndarray, x: str, y: str) -> np.ndarray:
    return np.stack([records[x], records[y]], axis=1)
