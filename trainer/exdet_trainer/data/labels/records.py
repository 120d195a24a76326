"""What label files say, before it is compared with the pictures. Every reader returns these."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from exdet_trainer.data.wording import quoted

LONGEST_LABEL = 200
THOUSANDS = re.compile(r"[1-9]\d?,\d{3}")
NUMERAL = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
Corners = tuple[float, float, float, float]
# What a value of the wrong kind raises, wherever it stands in a parsed file.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


class Box(NamedTuple):
    label: str | None  # empty if it was given none; None marks a region that every class ignores
    corners: Corners
    ignore: bool = False
    category_id: int | str | None = None


@dataclass(slots=True)
class Record:
    """The labels of one picture."""

    names: tuple[str, ...]  # what the picture may be called, the likeliest first
    boxes: list[Box] = field(default_factory=list)
    size: tuple[float, float] | None = None  # the width and height that the labels state
    fractions: bool = False  # whether corners are shares of the picture's sides, not pixels
    upright: bool = True  # whether the labelling tool applies EXIF rotation
    frame: int | None = None  # used if the picture is a video
    image_id: int | str | None = None
    faults: list[str] = field(default_factory=list)
    # Filled in once the picture has been found:
    format: str = ""
    source: str = ""
    path: Path = Path()
    name: str = ""
    split: str | None = None

    def add(self, label: object, corners: Corners, *, ignore: bool = False, category_id: Any = None) -> None:
        name = "" if label is None else " ".join(str(label).split())
        if len(name) > LONGEST_LABEL or isinstance(label, list | dict):
            raise LabelError(f"its class is not a name of at most {LONGEST_LABEL} letters")
        self.boxes.append(Box(name, corners, ignore, category_id))

    @contextmanager
    def reading(self, place: str) -> Iterator[None]:
        """Note a malformed box as a fault, so that the others are still read."""
        try:
            yield
        except MALFORMED as error:
            self.faults.append(f"{place} was left out: {explained(error)}")


class LabelError(ValueError):
    """A cause, worded for the user."""


def explained(error: Exception) -> str:
    if isinstance(error, LabelError):
        return str(error)
    if isinstance(error, KeyError):
        return f"{quoted(error.args[0])} is missing"
    return "a value is missing or of the wrong kind"


def number(value: Any) -> float:
    """A coordinate, with a point or a comma for its decimal mark."""
    if value is None or value == "":
        raise LabelError("a coordinate is missing")
    if isinstance(value, str) and THOUSANDS.fullmatch(value):
        raise LabelError(f"the comma in {quoted(value)} may mark thousands or decimals; write it with a point or none")
    try:
        result = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (ValueError, TypeError, OverflowError):
        result = math.nan
    if not abs(result) < 1e9:
        raise LabelError(f"{quoted(value)} is not a usable number")
    return result


def is_number(text: str) -> bool:
    return NUMERAL.fullmatch(text) is not None


def is_set(flag: Any) -> bool:
    return str(flag).strip().lower() in ("1", "1.0", "true", "yes")


def stated_size(width: Any, height: Any) -> tuple[float, float] | None:
    """Tools write zero, or nothing, when they do not know."""
    try:
        size = number(width), number(height)
    except LabelError:
        return None
    return size if min(size) >= 1 else None


def from_edges(*edges: Any) -> Corners:
    left, top, right, bottom = map(number, edges)
    return left, top, right, bottom


def from_corner_and_size(*values: Any) -> Corners:
    left, top, width, height = map(number, values)
    return left, top, left + width, top + height


def around(points: Sequence[Sequence[Any]]) -> Corners:
    xs, ys = [number(point[0]) for point in points], [number(point[1]) for point in points]
    return min(xs), min(ys), max(xs), max(ys)


def turned(corners: Corners, degrees: float, pivot: tuple[float, float]) -> Corners:
    """The bounds of a box turned clockwise, as seen on the screen."""
    if not degrees:
        return corners
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    offsets = [(x - pivot[0], y - pivot[1]) for x in corners[::2] for y in corners[1::2]]
    return around([(pivot[0] + x * cos - y * sin, pivot[1] + x * sin + y * cos) for x, y in offsets])
