"""What a setting's value may be."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Rule:
    expects: str
    accepts: Callable[[Any], Any]
    from_text: Callable[[str], Any] | None = str  # None for a setting that only the file can give


def number(low: float, high: float) -> Rule:
    return Rule(f"a number from {low} to {high}", lambda x: type(x) in (int, float) and low <= x <= high, float)


def whole(low: int, high: int) -> Rule:
    return Rule(f"a whole number from {low} to {high}", lambda x: type(x) is int and low <= x <= high, int)


def one_of(*choices: Any) -> Rule:
    kind = type(choices[0])
    return Rule(f"one of {', '.join(map(str, choices))}", lambda x: type(x) is kind and x in choices, kind)


def text(expects: str, pattern: str = r"[^\0-\x1f]+") -> Rule:
    return Rule(expects, lambda x: isinstance(x, str) and re.fullmatch(pattern, x))


def _is_list(value: Any, accepts: Callable[[Any], Any], shortest: int = 0) -> bool:
    return isinstance(value, list) and len(value) >= shortest and all(map(accepts, value))


def _is_table(value: Any, accepts: Callable[[Any], Any]) -> bool:
    return isinstance(value, dict) and all(value) and all(map(accepts, value.values()))


def _is_point(value: Any) -> bool:
    return _is_list(value, number(0, 1).accepts) and len(value) == 2


def _is_polygon(value: Any) -> bool:
    return _is_list(value, _is_point, shortest=3)


def _is_line(value: Any) -> bool:
    return _is_list(value, _is_point) and len(value) == 2 and value[0] != value[1]


_POLYGONS = "polygons, each three or more [x, y] corners from 0 to 1"
ZONES = Rule(f"a table of named {_POLYGONS}", lambda x: _is_table(x, _is_polygon), None)
MASKS = Rule(f"a table or a list of {_POLYGONS}", lambda x: ZONES.accepts(x) or _is_list(x, _is_polygon), None)
LINES = Rule("a table of named lines, each two [x, y] ends from 0 to 1", lambda x: _is_table(x, _is_line), None)
CAMERAS = Rule("tables such as [cameras.door]", lambda x: x and _is_table(x, lambda table: type(table) is dict), None)
MODELS = Rule(
    "a name or a path, or a list of them; an address goes after --source",
    lambda x: _is_list(x, lambda name: text("").accepts(name) and "://" not in name, shortest=1),
)
NAMES = Rule(
    "a list of class names",
    lambda x: _is_list(x, text("").accepts, shortest=1),
    lambda x: [name.strip() for name in x.split(",")],
)
SWITCH = Rule("true or false", lambda x: isinstance(x, bool), None)
SIZE = text("even WIDTHxHEIGHT, such as 640x480", r"[1-9][0-9]{0,2}[02468]x[1-9][0-9]{0,2}[02468]")
TOPIC = text("a topic without + or #", r"[\w-]+(/[\w-]+)*")
