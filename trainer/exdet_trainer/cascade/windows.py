"""The window, in cells, that scans for an anchor's objects."""

import math

import numpy as np

from exdet.layout import CELL_UNITS
from exdet.workspace import MAX_OCTAVES, SMALLEST_CELL
from exdet_export.cascade import Window
from exdet_trainer.design.shapes import Anchor

OBJECT_CELLS, LEAST_OBJECT_CELLS = 52, 30  # an object's area; the fewer where the smallest objects lack the pixels
LEAST_SIDE, MOST_SIDE, MAX_ASPECT = 2.5, 60, 20  # of an object in cells; with its margin, the format allows 64
MARGIN = 1  # cells of context on each side
USUAL_CELL = 4  # pixels: the finest cell of an octave
SLACK = 0.9  # a window may fall this far short of a limit, as its level serves objects within an eighth of its size
_CELL_SIZES = np.array([SMALLEST_CELL, *(cell << octave for octave in range(MAX_OCTAVES) for cell in range(4, 8))])


def window_for(anchor: Anchor, cells: float) -> Window:
    """About this many cells of object, or fewer where the smallest objects have too few pixels for that many."""
    aspect, min_size = min(max(anchor.aspect, 1 / MAX_ASPECT), MAX_ASPECT), anchor.min_size
    least = max(math.sqrt(min(LEAST_OBJECT_CELLS, cells) / aspect), LEAST_SIDE, LEAST_SIDE / aspect)
    height = max(min(math.sqrt(cells / aspect), min_size / USUAL_CELL), least)
    # The first level should fit the smallest objects exactly, since it costs the most.
    cell = _CELL_SIZES[np.abs(np.log(_CELL_SIZES * height / min_size)).argmin()]
    height = min(max(min_size / cell, SLACK * least), MOST_SIDE, MOST_SIDE / aspect)
    height, width = round(CELL_UNITS * height) / CELL_UNITS, round(CELL_UNITS * height * aspect) / CELL_UNITS
    min_size = max(min_size, SLACK * SMALLEST_CELL * height)
    return Window(round(width + 2 * MARGIN), round(height + 2 * MARGIN), width, height, min_size)


def most_shrink(window: Window) -> float:
    """By how much photos can be reduced before the first level's cells have too few pixels."""
    return window.min_size / (USUAL_CELL * window.object_height) * 1.125  # a level serves within an eighth
