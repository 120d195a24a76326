"""From a TOML file and the command line to each camera's settings. Errors never quote a value: it may be secret."""

import difflib
import re
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from exdet.errors import ExdetError
from exdet.service.rules import CAMERAS
from exdet.service.settings import OF_ONE_CAMERA, OF_THE_SERVICE, OF_THE_SOURCE, RULES, Settings, option
from exdet.sources.address import KINDS, is_file, without_secrets

Values = dict[str, Any]


def load_settings(file: Path | None, typed: Mapping[str, Sequence[str]]) -> list[Settings]:
    """The file's cameras, overridden by the command line: `typed` has every use of each option."""
    common, tables = _read(file) if file else ({}, [])
    if tables and (clash := next((key for key in OF_ONE_CAMERA if key in typed), None)):
        raise ExdetError(f"{file} lists its cameras, so {option(clash)} has no place: edit the file instead")
    if len(typed.get("source", ())) > 1 and common.keys() & {"zones", "masks", "lines"}:
        raise ExdetError(f"the zones, masks and lines of {file} suit one source: give each a [cameras.NAME] table")
    options = _options(typed)
    if tables:
        cameras = [Settings(**common | table | options[0]) for table in tables]
    else:
        if len(options) > 1 and len(typed.get("name", ())) < 2:
            name = Settings(**common | options[0]).name
            options = [values | {"name": f"{name}-{place}"} for place, values in enumerate(options, 1)]
        cameras = [Settings(**common | values) for values in options]
    _check(cameras)
    return cameras


def _options(typed: Mapping[str, Sequence[str]]) -> list[Values]:
    """The typed values of each --source. An option holds for all of them, or is given once for each."""
    sources: list[Values] = [{} for _ in typed.get("source", [""])]
    for key, uses in typed.items():
        if key == "model":
            if not RULES[key].accepts(list(uses)):
                raise ExdetError(f"MODEL must be {RULES[key].expects}")
            parsed = [list(uses)]
        else:
            parsed = [_parse(key, words) for words in uses]
        if len(parsed) not in (1, 1 if key in OF_THE_SERVICE else len(sources)):
            remedy = "" if key in OF_THE_SERVICE else ", or once for each --source"
            raise ExdetError(f"{option(key)} is given {len(parsed)} times: give it once{remedy}")
        for place, values in enumerate(sources):
            values[key] = parsed[place % len(parsed)]
    return sources


def _parse(key: str, words: str) -> Any:
    rule = RULES[key]
    assert rule.from_text
    try:
        value = rule.from_text(words)
    except ValueError:
        value = None
    if not rule.accepts(value):
        raise ExdetError(f"{option(key)} must be {rule.expects}")
    return value


def _check(cameras: Sequence[Settings]) -> None:
    name, uses = Counter(camera.name for camera in cameras).most_common(1)[0]
    if uses > 1:
        raise ExdetError(f"{uses} cameras are called {name}: give each a name of its own")
    for camera in cameras:
        whose = f"camera {camera.name}: " if len(cameras) > 1 else ""
        if not camera.model:
            raise ExdetError(f"{whose}name a model, as in `exdet run person --source 0`")
        if not camera.source:
            raise ExdetError(f"{whose}give a source, with --source or in the file: {KINDS}")
        if camera.max_size and camera.max_size < (camera.min_size or 0):
            raise ExdetError(f"{whose}max_size is below min_size: raise one or lower the other")
        first = next(other for other in cameras if other.source == camera.source)
        if key := next((key for key in OF_THE_SOURCE if getattr(camera, key) != getattr(first, key)), None):
            raise ExdetError(f"cameras {first.name} and {camera.name} share a source, so give them the same {key}")


def _read(file: Path) -> tuple[Values, list[Values]]:
    """The values at the top of a file, and those of each camera that it lists."""
    common = _parse_toml(file)
    if "cameras" not in common:
        return _checked(common, file, str(file)), []
    if not CAMERAS.accepts(tables := common.pop("cameras")):
        raise ExdetError(f"{file}: cameras must be {CAMERAS.expects}")
    if key := next((key for key in OF_ONE_CAMERA if key in common), None):
        raise ExdetError(f"{file}: {key} belongs to one camera; move it under that camera's [cameras.NAME]")
    cameras = []
    for name, table in tables.items():
        place = f"{file}, camera {name}"
        if key := next((key for key in OF_THE_SERVICE if key in table), None):
            raise ExdetError(f"{place}: {key} is for all cameras; move it above the first [cameras.NAME]")
        cameras.append(_checked({"name": name} | table, file, place))
    return _checked(common, file, str(file)), cameras


def _parse_toml(file: Path) -> Values:
    try:
        content = file.read_text("utf-8-sig")
    except OSError as error:
        raise ExdetError(f"cannot read {without_secrets(str(file))}: {error.strerror}") from error
    except UnicodeError as error:
        raise ExdetError(f"{file} is not text: save it as UTF-8") from error
    # Between double quotes, C:\new holds a line break and C:\Users is an error.
    if path := re.search(r'^[^#\'\n]*"(?:[A-Za-z]:|\.\.?)\\(?!\\)', content, re.MULTILINE):
        line = content.count("\n", 0, path.end()) + 1
        raise ExdetError(f"{file}, line {line}: put a Windows path in single quotes, as in 'C:\\clips\\door.mp4'")
    try:
        return tomllib.loads(content)
    except tomllib.TOMLDecodeError as error:
        raise ExdetError(f"{file} is not valid TOML: {error}") from error


def _checked(table: Values, file: Path, place: str) -> Values:
    values = {}
    for key, value in table.items():
        if key not in RULES:
            close = difflib.get_close_matches(key, [*RULES, "cameras"], n=1)
            remedy = f"did you mean {close[0]}?" if close else f"the settings are {', '.join(RULES)}"
            raise ExdetError(f"{place}: there is no setting {key!r}; {remedy}")
        if key in ("source", "page") and type(value) is int:  # a camera's number or a port
            value = str(value)
        if key == "model" and isinstance(value, str):
            value = [value]
        if not RULES[key].accepts(value):
            raise ExdetError(f"{place}: {key} must be {RULES[key].expects}")
        if key == "masks" and isinstance(value, list):
            value = {f"mask {number}": polygon for number, polygon in enumerate(value, 1)}
        if key == "model":
            value = [_beside(file, name) if "/" in name or name.endswith(".exd") else name for name in value]
        if key == "snapshots" or (key == "source" and is_file(value)):
            value = _beside(file, value)
        values[key] = value
    return values


def _beside(file: Path, path: str) -> str:
    return str(file.parent / (Path(path).expanduser() if path.startswith("~/") else path))
