"""Run the runtime's focus of attention on a sheet, and read what it leaves in the workspace."""

import threading
from dataclasses import dataclass

import numpy as np

from exdet import workspace
from exdet.abi import BOX, Step
from exdet.frames import as_frame
from exdet.layout import CELL_UNITS, PLANES
from exdet.model import Model
from exdet.scanner import Scanner
from exdet_trainer.geometry import areas, around, overlap, shared, sizes
from exdet_trainer.sheet import Sheet

LEAST_VISIBLE = 0.7  # of an object cut by the sheet's edge
SIZE_SLACK = 0.8  # an object down to this share of the least size searched should still be found
_THREAD = threading.local()


class Scan:
    """A scanned sheet. Its arrays lie in the thread's workspace, which the thread's next scan overwrites."""

    def __init__(self, model: Model, sheet: Sheet) -> None:
        if not hasattr(_THREAD, "scanner"):
            _THREAD.scanner = Scanner()
        _THREAD.scanner.begin(model, as_frame(sheet.image, "bgr"))
        _THREAD.scanner.work(Step.CANDIDATES)
        self._space = space = _THREAD.scanner.space
        self._plan = plan = np.frombuffer(space, workspace.PLAN, 1)[0]
        self.grids = np.frombuffer(space, workspace.SCAN, plan["scans"], plan["scans_at"])
        self._levels = np.frombuffer(space, workspace.LEVEL, plan["levels"], plan["levels_at"])[self.grids["level"]]
        self._views = model["views"][self.grids["view_id"]]
        self.pyramid = space[plan["pyramid_at"] : plan["pyramid_at"] + plan["pyramid_bytes"]]
        self.cell = self._levels["cell"] << self._levels["octave"]
        self.object_sizes = (
            np.stack([self._views["object_width"], self._views["object_height"]], 1) * self.cell[:, None] / CELL_UNITS
        )
        windows = np.stack([self._views["width"], self._views["height"]], axis=1)
        self.first_centres = (
            windows / 2 - np.stack([self._views["overhang_x"], self._views["overhang_y"]], 1)
        ) * self.cell[:, None]
        self.extents = np.stack([self.grids["columns"], self.grids["rows"]], axis=1)

    def candidates(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Best first: their grids, their (column, row) there, and their votes over even odds."""
        found = np.frombuffer(self._space, BOX, self._plan["candidate_count"], self._plan["candidates_at"])
        places = np.stack([found["exemplar_id"] & 16383, found["exemplar_id"] >> 14], axis=1)
        return found["class_id"].copy(), places, found["score"].copy()

    def boxes(self, grids: np.ndarray, places: np.ndarray) -> np.ndarray:
        return around(self.first_centres[grids] + places * self.cell[grids, None], self.object_sizes[grids])

    def cells(self, grids: np.ndarray, places: np.ndarray, width: int, height: int) -> np.ndarray:
        """The cells of windows of one size, as (windows, height * PLANES * width)."""
        stride, own = int(self._plan["cell_stride"]), self.grids[grids]
        corners = self._levels["at"][grids] + (own["top"] + places[:, 1]) * PLANES * stride + own["left"] + places[:, 0]
        span = (height * PLANES - 1) * stride + width
        every = np.lib.stride_tricks.as_strided(
            self._space, (max(len(self._space) - span, 0), height * PLANES, width), (1, stride, 1)
        )
        return every[corners].reshape(len(corners), height * PLANES * width)


@dataclass(frozen=True, eq=False)
class Match:
    """How some boxes lie among a sheet's labels."""

    target: np.ndarray  # the row of the object that each overlaps most
    overlap: np.ndarray  # with that object; 0 where there is none
    is_ignored: np.ndarray
    is_part: np.ndarray  # lies mostly inside an object


def targets_of(sheet: Sheet, min_size: float) -> np.ndarray:
    """Which of a sheet's boxes a model should find. The others are neither objects nor background."""
    frame = np.array([0, 0, *sheet.image.shape[1::-1]], np.float32)
    is_visible = shared(sheet.boxes, frame) >= LEAST_VISIBLE * areas(sheet.boxes)
    return ~sheet.ignore & is_visible & (sizes(sheet.boxes)[:, 1] >= SIZE_SLACK * min_size)


def match(boxes: np.ndarray, sheet: Sheet, is_target: np.ndarray) -> Match:
    every, inside = overlap(boxes[:, None], sheet.boxes), shared(boxes[:, None], sheet.boxes) / areas(boxes)[:, None]
    overlaps = np.c_[every * is_target, np.zeros(len(boxes))]
    is_ignored = (((inside > 0.5) | (every > 0.25)) & ~is_target).any(axis=1)
    return Match(overlaps.argmax(axis=1), overlaps.max(axis=1), is_ignored, ((inside > 0.7) & is_target).any(axis=1))
