"""Boxes in pixels; polygons and lines in fractions of the picture, so that they outlast a change of its size."""

from collections.abc import Sequence
from typing import Any

Box = tuple[float, float, float, float]  # left, top, right, bottom
Point = tuple[float, float]
Polygon = Sequence[Sequence[float]]  # corners as [x, y], from [0, 0] at the top left to [1, 1]
Line = Sequence[Sequence[float]]  # its two ends, likewise


def contains(polygon: Polygon, x: Any, y: Any) -> Any:
    """Whether a point, or each in arrays of them, is inside: a ray from it crosses an odd number of edges."""
    inside = False
    for (x0, y0), (x1, y1) in zip(polygon, [*polygon[1:], polygon[0]], strict=True):
        if y0 != y1:
            inside = inside ^ (((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0)))
    return inside


def point_of(box: Box, depth: float, size: tuple[int, int]) -> Point:
    """The point `depth` of the way down the middle of a box, in fractions, moved just inside the picture."""
    left, top, right, bottom = box
    x, y = (left + right) / 2 / size[0], (top + depth * (bottom - top)) / size[1]
    return min(max(x, 1e-4), 1 - 1e-4), min(max(y, 1e-4), 1 - 1e-4)


def area(box: Sequence[float]) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def shared_area(a: Sequence[float], b: Sequence[float]) -> float:
    return area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))
