"""The service's settings. One table describes each for the TOML file, the command line and the error messages."""

# ruff: noqa: RUF009  (`setting` returns a dataclass field)

import difflib
import re
import socket
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from exdet.errors import ExdetError
from exdet.sources.address import KINDS, is_file, without_secrets
from exdet.tracking.geometry import Polygon
from exdet.tracking.tracker import CONFIRM, LINGER_SECONDS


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


def text(expects: str, pattern: str = r"[^\0\n]+") -> Rule:
    return Rule(expects, lambda x: isinstance(x, str) and re.fullmatch(pattern, x))


def _is_list(value: Any, accepts: Callable[[Any], Any], shortest: int = 0) -> bool:
    return isinstance(value, list) and len(value) >= shortest and all(map(accepts, value))


def _is_polygon(value: Any) -> bool:
    return _is_list(value, lambda corner: _is_list(corner, number(0, 1).accepts) and len(corner) == 2, shortest=3)


CORNERS = "three or more [x, y] corners from 0 to 1"
MASKS = Rule(f"a list of polygons, each {CORNERS}", lambda x: _is_list(x, _is_polygon), None)
ZONES = Rule(
    f"a table of named polygons, each {CORNERS}",
    lambda x: isinstance(x, dict) and all(x) and all(map(_is_polygon, x.values())),
    None,
)
NAMES = Rule("a list of class names", lambda x: _is_list(x, text("").accepts, shortest=1), lambda x: x.split(","))
SWITCH = Rule("true or false", lambda x: isinstance(x, bool), None)
SIZE = text("even WIDTHxHEIGHT, such as 640x480", r"[1-9][0-9]{0,2}[02468]x[1-9][0-9]{0,2}[02468]")
TOPIC = text("a topic without + or #", r"[\w-]+(/[\w-]+)*")


def setting(default: Any, rule: Rule, purpose: str) -> Any:
    return field(default_factory=lambda: default, metadata={"rule": rule, "purpose": purpose})


@dataclass(frozen=True)
class Settings:
    model: str = setting("", text("a name or a path"), "a built-in model's name, or a .exd file")
    source: str = setting("", text(KINDS), KINDS)
    name: str = setting(socket.gethostname(), text("a short name", r"[^\0\n]{1,64}"), "this camera's name")
    size: str | None = setting(None, SIZE, "what to ask of a Pi or USB camera, such as 640x480")
    rotate: int = setting(0, one_of(0, 90, 180, 270), "turn the picture clockwise by 90, 180 or 270 degrees")
    flip: str = setting("none", one_of("none", "horizontal", "vertical"), "then mirror it: horizontal or vertical")
    fps: float | None = setting(None, number(0.1, 1000), "look at no more than this many frames a second")
    timeout: float = setting(5.0, number(0.5, 600), "reopen a camera that is silent for this many seconds")
    min_size: int | None = setting(None, whole(8, 10_000), "height of the smallest object, in pixels")
    max_size: int | None = setting(None, whole(8, 10_000), "height of the largest object, in pixels")
    threshold: float | None = setting(None, number(0, 1), "the confidence that starts a track")
    threads: int = setting(1, whole(1, 64), "threads for detection")
    classes: list[str] | None = setting(None, NAMES, "report only these classes, separated by commas")
    full_scan: float = setting(3.0, number(0, 3600), "seconds between scans of the whole picture; 0 for every frame")
    confirm: int = setting(CONFIRM, whole(1, 100), "sightings before an object enters")
    linger: float = setting(LINGER_SECONDS, number(0, 3600), "seconds unseen before an object leaves")
    zones: dict[str, Polygon] = setting({}, ZONES, "areas with events of their own")
    masks: list[Polygon] = setting([], MASKS, "areas to ignore")
    snapshots: str | None = setting(None, text("a folder"), "save a picture of every entry in this folder")
    snapshots_mb: float = setting(500, number(0.1, 10**7), "megabytes of snapshots to keep")
    mqtt: str | None = setting(None, text("an address"), "a broker: mqtt://[USER:PASSWORD@]HOST[:PORT], or mqtts://")
    mqtt_pictures: bool = setting(False, SWITCH, "also publish a picture of every entry")
    discovery_prefix: str = setting("homeassistant", TOPIC, "where Home Assistant looks for devices")
    page: str | None = setting(None, text("[HOST:]PORT"), "serve the live page on [HOST:]PORT; HOST is 127.0.0.1")
    token: str | None = setting(None, text("12 or more characters, no spaces", r"[!-~]{12,}"), "the page's password")

    def __repr__(self) -> str:
        return "Settings(...)"  # several hold passwords


RULES: dict[str, Rule] = {entry.name: entry.metadata["rule"] for entry in fields(Settings)}
PURPOSES: dict[str, str] = {entry.name: entry.metadata["purpose"] for entry in fields(Settings)}


def option(key: str) -> str:
    return "--" + key.replace("_", "-")


def load_settings(file: Path | None, typed: Mapping[str, str]) -> Settings:
    """The file's settings, overridden by those typed on the command line. Errors never quote a value."""
    values = (_read(file) if file else {}) | {key: _parse(key, words) for key, words in typed.items()}
    settings = Settings(**values)
    if not settings.model or "://" in settings.model:
        raise ExdetError("name a model, as in `exdet run person --source 0`")
    if not settings.source:
        raise ExdetError(f"give --source: {KINDS}")
    return settings


def _parse(key: str, words: str) -> Any:
    rule = RULES[key]
    assert rule.from_text
    try:
        value = rule.from_text(words)
    except ValueError:
        value = None
    if not rule.accepts(value):
        raise ExdetError(f"{'MODEL' if key == 'model' else option(key)} must be {rule.expects}")
    return value


def _read(file: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(file.read_text("utf-8-sig"))
    except OSError as error:
        raise ExdetError(f"cannot read {without_secrets(str(file))}: {error.strerror}") from error
    except UnicodeError as error:
        raise ExdetError(f"{file} is not text: save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise ExdetError(f"{file} is not valid TOML: {error}") from error
    for key, value in values.items():
        if key not in RULES:
            close = difflib.get_close_matches(key, RULES, n=1)
            remedy = f"did you mean {close[0]}?" if close else f"the settings are {', '.join(RULES)}"
            raise ExdetError(f"{file}: there is no setting {key!r}; {remedy}")
        if key in ("source", "page") and type(value) is int:  # a camera's number or a port
            values[key] = value = str(value)
        if not RULES[key].accepts(value):
            raise ExdetError(f"{file}: {key} must be {RULES[key].expects}")
        if _is_path(key, value):
            values[key] = str(file.parent / value)
    return values


def _is_path(key: str, value: str) -> bool:
    if key == "model":
        return "://" not in value and ("/" in value or value.endswith(".exd"))
    return key == "snapshots" or (key == "source" and is_file(value))
