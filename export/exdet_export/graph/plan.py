"""The scales and windows that a graph scans, as the runtime itself plans them."""

from dataclasses import dataclass

import numpy as np

from exdet.frames import as_frame
from exdet.model import Model
from exdet.scanner import Scanner
from exdet.workspace import LEVEL, PLAN, SCAN


@dataclass(frozen=True)
class Search:
    """What is fixed in a graph."""

    width: int
    height: int
    min_size: int
    max_size: int | None
    threshold: float


class Plan:
    """The runtime's plan, and the graph's atlas: each level's padded cells under the last's, in rows of one length."""

    def __init__(self, model: Model, search: Search) -> None:
        scanner, frame = Scanner(), np.empty((search.height, search.width), np.uint8)
        scanner.begin(model, as_frame(frame, "bgr"), search.min_size, search.max_size or 0)
        (plan,) = _records(scanner.space, PLAN, 0, 1)
        self.width, self.height = search.width, search.height
        self.octaves, self.candidate_limit = plan["octaves"], plan["candidate_limit"]
        self.pad_x, self.pad_y = plan["pad_x"], plan["pad_y"]
        self.levels = _records(scanner.space, LEVEL, plan["levels_at"], plan["levels"])
        self.scans = _records(scanner.space, SCAN, plan["scans_at"], plan["scans"])
        # A level has one more row and column than its windows cover, for the 2x2 blocks that start in the last ones.
        self.stride = max((level["columns"] for level in self.levels), default=0) + 2 * self.pad_x + 1
        self.level_rows = [level["rows"] + 2 * self.pad_y + 1 for level in self.levels]
        self.level_tops = np.cumsum([0, *self.level_rows[:-1]])
        self.plane_cells = sum(self.level_rows) * self.stride

    def plane_size(self, shrink: int) -> tuple[int, int]:
        """The width and height of a plane of the pyramid that is `1 << shrink` times smaller than the frame."""
        return (self.width & -2) >> shrink, (self.height & -2) >> shrink


def _records(space: np.ndarray, record: np.dtype, at: int, count: int) -> list[dict[str, int]]:
    return [dict(zip(record.names or (), row, strict=True)) for row in np.frombuffer(space, record, count, at).tolist()]
