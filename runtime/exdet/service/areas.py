"""Rectangles in pixels, and polygons in fractions of the picture."""

from collections.abc import Iterable, Sequence
from typing import Any

from exdet.service.settings import Polygon

Box = tuple[float, float, float, float]  # left, top, right, bottom
Region = tuple[int, int, int, int]  # the same in even pixels, inside the picture


def contains(polygon: Polygon, x: Any, y: Any) -> Any:
    """Whether a point, or each in arrays of them, is inside: a ray from it crosses an odd number of edges."""
    inside = False
    for (x0, y0), (x1, y1) in zip(polygon, [*polygon[1:], polygon[0]], strict=True):
        if y0 != y1:
            inside = inside ^ (((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0)))
    return inside


def point_of(box: Box, depth: float, size: tuple[int, int]) -> tuple[float, float]:
    """The point `depth` of the way down the middle of a box, in fractions, moved just inside the picture."""
    left, top, right, bottom = box
    x, y = (left + right) / 2 / size[0], (top + depth * (bottom - top)) / size[1]
    return min(max(x, 1e-4), 1 - 1e-4), min(max(y, 1e-4), 1 - 1e-4)


def around(box: Sequence[float], margin: float, size: tuple[int, int]) -> Region:
    left, top, right, bottom = box
    return (
        max(int(left - margin) & ~1, 0),
        max(int(top - margin) & ~1, 0),
        min(int(right + margin + 1) & ~1, size[0]),
        min(int(bottom + margin + 1) & ~1, size[1]),
    )


def area(box: Sequence[float]) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def shared_area(a: Sequence[float], b: Sequence[float]) -> float:
    return area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))


def merged(regions: Iterable[Region]) -> list[Region]:
    """Rectangles that cover the given ones and do not overlap, so that nothing is found twice."""
    apart: list[Region] = []
    for new in filter(area, regions):
        while old := next((other for other in apart if shared_area(new, other)), None):
            apart.remove(old)
            new = min(new[0], old[0]), min(new[1], old[1]), max(new[2], old[2]), max(new[3], old[3])
        apart.append(new)
    return apart
