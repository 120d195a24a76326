"""Counting lines: whether an object has crossed one, and which way."""

import math

from exdet.tracking.geometry import Box, Line, Point, area, point_of

# A crossing counts once the object is this far from the line, in its own sizes. Boxes jitter by about a tenth.
CLEARANCE = 0.25


def directions(line: Line) -> tuple[str, str]:
    """The two ways across a line, as they look in the picture. The order of its ends does not matter."""
    return ("up", "down") if _is_level(line) else ("left", "right")


class Passage:
    """One object's dealings with one line. Its feet, the middle of its box's bottom edge, do the crossing."""

    def __init__(self, line: Line) -> None:
        self._directions = directions(line)
        # In this order, the ends have the second direction on their positive side.
        self._ends = sorted(line, key=lambda end: end[0] if _is_level(line) else -end[1])
        self._feet: Point | None = None
        self._balance = 0  # uncounted crossings towards the positive side, less those back
        self._was_clear = False
        self.is_clear = False

    def move(self, box: Box, size: tuple[int, int]) -> None:
        start, end, feet = ((x * size[0], y * size[1]) for x, y in (*self._ends, point_of(box, 1.0, size)))
        before, self._feet = self._feet or feet, feet
        side = _turn(start, end, feet) > 0
        if side != (_turn(start, end, before) > 0) and _turn(before, feet, start) * _turn(before, feet, end) <= 0:
            self._balance += 1 if side else -1
        self.is_clear = _distance(feet, start, end) > CLEARANCE * math.sqrt(area(box))
        self._was_clear |= self.is_clear

    def take(self) -> str | None:
        """The direction of a crossing not yet counted. An object that has only ever stood on the line has none."""
        balance, self._balance = self._balance, 0
        return self._directions[balance > 0] if balance and self._was_clear else None


def _is_level(line: Line) -> bool:
    (x0, y0), (x1, y1) = line
    return abs(x1 - x0) >= abs(y1 - y0)


def _turn(a: Point, b: Point, c: Point) -> float:
    """Positive if `c` is on the right of the way from `a` to `b`."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _distance(point: Point, start: Point, end: Point) -> float:
    dx, dy = end[0] - start[0], end[1] - start[1]
    along = min(max(((point[0] - start[0]) * dx + (point[1] - start[1]) * dy) / (dx * dx + dy * dy or 1), 0), 1)
    return math.dist(point, (start[0] + along * dx, start[1] + along * dy))
