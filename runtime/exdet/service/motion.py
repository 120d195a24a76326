"""Where the picture changed. This runs on every frame, so it must cost a small part of a scan."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from exdet.service.regions import Region
from exdet.tracking.geometry import Polygon, contains

ROWS_PER_CELL = 4  # whole rows are read: they are contiguous, and their sum averages the noise away
LEAST_CHANGE = 4  # grey levels in a cell's mean
NOISE_FACTOR = 7  # times the median change: about five standard deviations of the noise


class Motion:
    """Compares the brightness of square cells with what it was when each last changed, so slow changes add up."""

    def __init__(self, size: tuple[int, int], smallest_object: int, masks: Iterable[Polygon]) -> None:
        width, height = size
        self._row_step = min(max(round(smallest_object / 4 / ROWS_PER_CELL), 2), 8)
        self._cell = self._row_step * ROWS_PER_CELL
        self._rows, self._columns = height // self._cell, width // self._cell
        y, x = (np.mgrid[: self._rows, : self._columns] + 0.5) * self._cell
        self._watched = np.ones((self._rows, self._columns), bool)
        for mask in masks:
            self._watched &= np.logical_not(contains(mask, x / width, y / height))
        self._reference = np.zeros((self._rows, self._columns), np.int32)

    def changes(self, image: np.ndarray) -> list[Region]:
        """Rectangles around what changed in a BGR picture or a Y plane."""
        if not self._reference.size:
            return []
        sampled = image[self._row_step // 2 : self._rows * self._cell : self._row_step, : self._columns * self._cell]
        columns = sampled.reshape(self._rows, ROWS_PER_CELL, -1).sum(axis=1, dtype=np.uint16)
        starts = np.arange(0, columns.shape[1], columns.shape[1] // self._columns)
        sums = np.add.reduceat(columns, starts, axis=1, dtype=np.int32)
        change = np.abs(sums - self._reference)
        least = LEAST_CHANGE * sampled.size // sums.size
        if change.max() <= least:
            return []
        median = int(np.partition(change, change.size // 2, axis=None)[change.size // 2])
        # The upper limit keeps a change of the whole picture from passing for noise.
        changed = change > min(max(NOISE_FACTOR * median, least), 4 * least)
        self._reference[changed] = sums[changed]
        cell = self._cell
        return [(x0 * cell, y0 * cell, x1 * cell, y1 * cell) for x0, y0, x1, y1 in _blobs(changed & self._watched)]


def _blobs(cells: np.ndarray, left: int = 0, top: int = 0) -> Iterator[Region]:
    """Bounds of the groups of set cells, found by cutting along empty columns and rows until none is left."""
    for x0, x1 in _runs(cells.any(axis=0)):
        bands = _runs(cells[:, x0:x1].any(axis=1))
        for y0, y1 in bands:
            if len(bands) == 1:
                yield left + x0, top + y0, left + x1, top + y1
            else:
                yield from _blobs(cells[y0:y1, x0:x1], left + x0, top + y0)


def _runs(flags: np.ndarray | np.bool_) -> list[tuple[int, int]]:
    return [run.span() for run in re.finditer(b"\x01+", flags.tobytes())]
