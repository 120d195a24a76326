"""The trained stump cascade, a proposer, and its part of an `.exd` model."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from exdet import layout

VOTE_UNITS = 16  # votes are log-odds times this, and whole
ANY_SCORE = -(1 << 16)
OVERHANG = 0.25  # the share of an object that may lie outside the frame


@dataclass(frozen=True)
class Window:
    """A shape that is scanned. Sizes are in cells."""

    width: int
    height: int
    object_width: float
    object_height: float
    min_size: float  # the least object height that it searches by default, in pixels

    @property
    def aspect(self) -> float:
        return self.object_width / self.object_height


@dataclass(frozen=True, eq=False)
class Cascade:
    """The stages of one window shape."""

    window: Window
    stumps: np.ndarray  # (stages, STUMPS_PER_STAGE) layout.STUMP
    reject_below: np.ndarray  # (stages,) the sum of votes that a window must have after each
    even_odds: np.ndarray  # (stages,) the sum that means log-odds 0

    @classmethod
    def untrained(cls, window: Window) -> "Cascade":
        """Passes nothing, but makes the runtime compute the pyramid and the window's cells."""
        return cls(window, np.zeros((1, layout.STUMPS_PER_STAGE), layout.STUMP), np.ones(1, int), np.zeros(1, int))


@dataclass(frozen=True, eq=False)
class StumpCascades:
    cascades: list[Cascade]
    weight: float = 1  # of a proposal's log-odds in the final score
    iou: float = 0.6  # a proposal that overlaps a better one by more is dropped
    frame_side: int = 0  # the root of the area of the frames that the sizes are for; 0 if they hold in any
    finds_crowds: bool = False  # whether boxes go on being proposed past the limit that clutter reaches

    @classmethod
    def untrained(cls, windows: Iterable[Window], **choices: Any) -> "StumpCascades":
        return cls([Cascade.untrained(window) for window in windows], **choices)

    @property
    def min_size(self) -> int:
        """The least object height that is searched by default, in pixels."""
        return min(_pixels(cascade.window.min_size) for cascade in self.cascades)

    def scaled(self, factor: float) -> "StumpCascades":
        """For frames this many times as large."""
        cascades = [replace(c, window=replace(c.window, min_size=c.window.min_size * factor)) for c in self.cascades]
        return replace(self, cascades=cascades)

    def header_fields(self) -> dict[str, int]:
        score_per_vote = self.weight * layout.SCORE_UNITS / VOTE_UNITS
        return {
            "min_size": self.min_size,
            "proposal_weight": round(score_per_vote * (1 << layout.PROPOSAL_WEIGHT_SHIFT)),
            "proposal_iou": round(self.iou * (1 << layout.SHARE_SHIFT)),
        }

    def sections(self) -> dict[str, np.ndarray]:
        stages = [pair for c in self.cascades for pair in zip(c.reject_below, c.even_odds, strict=True)]
        return {
            "frame_side": np.array([self.frame_side] if self.frame_side else []),
            "crowd_score": np.array([ANY_SCORE] if self.finds_crowds else []),
            "windows": np.array([_window_record(cascade) for cascade in self.cascades], layout.WINDOW),
            "cascade_stages": np.array(stages, layout.CASCADE_STAGE),
            "stumps": np.concatenate([cascade.stumps for cascade in self.cascades]),
        }


def _pixels(size: float) -> int:
    return max(round(size), 1)


def _window_record(cascade: Cascade) -> tuple[int, ...]:
    window = cascade.window
    sides = (window.width, window.object_width), (window.height, window.object_height)
    objects = [round(inner * layout.CELL_UNITS) for _, inner in sides]
    overhangs = [min(round((outer - inner) / 2 + inner * OVERHANG), outer // 2) for outer, inner in sides]
    return window.width, window.height, *objects, *overhangs, _pixels(window.min_size), len(cascade.stumps)
