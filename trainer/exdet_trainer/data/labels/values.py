"""Single values in label files, as tools and people write them."""

import math
import re
from typing import Any

from exdet_trainer.data.wording import quoted

LARGEST_NUMBER = 1e9
THOUSANDS = re.compile(r"[1-9]\d?,\d{3}")
NUMERAL = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
# What a value of the wrong kind raises, wherever it stands in a parsed file.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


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
    if isinstance(value, str) and "," in value:
        if THOUSANDS.fullmatch(value.strip()):
            remedy = "write it with a point or none"
            raise LabelError(f"the comma in {quoted(value)} may mark thousands or decimals; {remedy}")
        value = value.replace(",", ".")
    try:
        result = float(value)
    except (ValueError, TypeError, OverflowError):
        result = math.nan
    if not abs(result) < LARGEST_NUMBER:
        raise LabelError(f"{quoted(value)} is not a usable number")
    return result


def index(value: Any, what: str) -> int:
    """The number of a class or a frame."""
    result = number(value)
    if result < 0 or not result.is_integer():
        raise LabelError(f"{result:g} is not a {what} number")
    return int(result)


def is_number(text: str) -> bool:
    return NUMERAL.fullmatch(text) is not None


def is_set(flag: Any) -> bool:
    return bool(flag) and str(flag).strip().lower() in ("1", "1.0", "1,0", "true", "yes", "y")


def stated_size(width: Any, height: Any) -> tuple[float, float] | None:
    """Tools write zero, or nothing, when they do not know."""
    try:
        size = number(width), number(height)
    except LabelError:
        return None
    return size if min(size) >= 1 else None


def fields_of(line: str) -> list[str]:
    """The values on a line of text, parted by spaces or else by commas or semicolons."""
    line = line.replace('"', "")  # as a spreadsheet may add
    fields = line.replace(";", " ").split()
    return line.rstrip(",").split(",") if len(fields) == 1 else [field.rstrip(",") for field in fields]
