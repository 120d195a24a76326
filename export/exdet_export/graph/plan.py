"""What a graph searches, and the runtime's own plan for that."""

import math
from dataclasses import dataclass

import numpy as np

from exdet.frames import as_frame
from exdet.layout import CONFIDENCE_UNITS
from exdet.model import Model
from exdet.scanner import Scanner
from exdet.workspace import Workspace


@dataclass(frozen=True)
class Search:
    """What is fixed in a graph."""

    width: int
    height: int
    min_size: int | None  # None leaves each part of the model its default
    max_size: int | None
    threshold: float

    @property
    def least_confidence(self) -> int:
        return math.ceil(self.threshold * CONFIDENCE_UNITS)


class Plan:
    def __init__(self, model: Model, search: Search) -> None:
        scanner, frame = Scanner(), np.empty((search.height, search.width), np.uint8)
        scanner.begin(model, as_frame(frame, "bgr"), search.min_size or 0, search.max_size or 0)
        self.space, plan = scanner.space, Workspace(scanner.space).plan
        self.width, self.height = search.width, search.height
        self.min_size, self.max_size, self.octaves = int(plan["min_size"]), search.max_size, int(plan["octaves"])
        self.peaks, self.peak_limit = int(plan["peaks"]), int(plan["peak_limit"])
        self.proposal_limit = int(plan["proposal_limit"])

    def plane_size(self, shrink: int) -> tuple[int, int]:
        """The width and height of a plane of the pyramid that is `1 << shrink` times smaller than the frame."""
        return (self.width & -2) >> shrink, (self.height & -2) >> shrink
