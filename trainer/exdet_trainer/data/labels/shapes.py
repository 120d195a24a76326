"""The upright bounds of the shapes that labelling tools draw. Angles are degrees, clockwise on the screen."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from exdet_trainer.data.labels.values import number

Corners = tuple[float, float, float, float]  # left, top, right, bottom


def from_xyxy(*values: Any) -> Corners:
    left, top, right, bottom = map(number, values)
    return left, top, right, bottom


def from_xywh(*values: Any) -> Corners:
    left, top, width, height = map(number, values)
    return left, top, left + width, top + height


def from_cxcywh(*values: Any) -> Corners:
    x, y, width, height = map(number, values)
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


LAYOUTS = {"xyxy": from_xyxy, "xywh": from_xywh, "cxcywh": from_cxcywh}


def bounds(points: Sequence[Sequence[Any]]) -> Corners:
    xs, ys = [number(point[0]) for point in points], [number(point[1]) for point in points]
    return min(xs), min(ys), max(xs), max(ys)


def polygon_bounds(coordinates: Iterable[Any]) -> Corners:
    """Of x, y, x, y and so on."""
    flat = list(coordinates)
    return bounds(list(zip(flat[::2], flat[1::2], strict=True)))


def ellipse_bounds(*values: Any, degrees: float = 0) -> Corners:
    """From the centre's x and y, and the two radii."""
    x, y, across, down = map(number, values)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return from_cxcywh(x, y, 2 * math.hypot(across * cos, down * sin), 2 * math.hypot(across * sin, down * cos))


def rotated(corners: Corners, degrees: float, pivot: tuple[float, float] | None = None) -> Corners:
    """The bounds of a box that is rotated about `pivot`, or else about its centre."""
    if not degrees:
        return corners
    pivot_x, pivot_y = pivot or ((corners[0] + corners[2]) / 2, (corners[1] + corners[3]) / 2)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    offsets = [(x - pivot_x, y - pivot_y) for x in corners[::2] for y in corners[1::2]]
    return bounds([(pivot_x + x * cos - y * sin, pivot_y + x * sin + y * cos) for x, y in offsets])


def union(one: Corners, other: Corners) -> Corners:
    return polygon_bounds([*one, *other])
