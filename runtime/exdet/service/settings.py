"""One camera's settings. One table describes each for the TOML file, the command line and the error messages."""

# ruff: noqa: RUF009  (`setting` returns a dataclass field)

import socket
from dataclasses import dataclass, field, fields
from typing import Any

from exdet.service.rules import (
    LINES,
    MASKS,
    MODELS,
    NAMES,
    SIZE,
    SWITCH,
    TOPIC,
    ZONES,
    Rule,
    number,
    one_of,
    text,
    whole,
)
from exdet.sources.address import KINDS
from exdet.tracking.geometry import Line, Polygon
from exdet.tracking.tracker import CONFIRM, LINGER_SECONDS
from exdet.web.access import TOKEN_PATTERN, TOKEN_RULE

OF_ONE_CAMERA = ("source", "name", "zones", "masks", "lines")  # cameras never inherit these
OF_THE_SOURCE = ("size", "rotate", "flip", "fps", "timeout")  # cameras that share a source share these
OF_THE_SERVICE = ("snapshots_mb", "mqtt", "discovery_prefix", "webhook", "page", "token")  # all cameras share these


def setting(default: Any, rule: Rule, purpose: str) -> Any:
    return field(default_factory=lambda: default, metadata={"rule": rule, "purpose": purpose})


@dataclass(frozen=True)
class Settings:
    model: list[str] = setting([], MODELS, "built-in models' names, or .exd files")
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
    masks: dict[str, Polygon] = setting({}, MASKS, "areas to ignore")
    lines: dict[str, Line] = setting({}, LINES, "lines whose crossings are counted")
    snapshots: str | None = setting(None, text("a folder"), "save a picture of every entry in this folder")
    snapshots_mb: float = setting(500, number(0.1, 10**7), "megabytes of snapshots to keep")
    mqtt: str | None = setting(None, text("an address"), "a broker: mqtt://[USER:PASSWORD@]HOST[:PORT], or mqtts://")
    mqtt_pictures: bool = setting(False, SWITCH, "also publish a picture of every entry")
    discovery_prefix: str = setting("homeassistant", TOPIC, "where Home Assistant looks for devices")
    webhook: str | None = setting(None, text("an address"), "POST each event to this http:// or https:// address")
    page: str | None = setting(None, text("[HOST:]PORT"), "serve the live page on [HOST:]PORT; HOST is 127.0.0.1")
    token: str | None = setting(None, text(TOKEN_RULE, TOKEN_PATTERN), "the page's password")

    def __repr__(self) -> str:
        return "Settings(...)"  # several hold passwords


RULES: dict[str, Rule] = {entry.name: entry.metadata["rule"] for entry in fields(Settings)}
PURPOSES: dict[str, str] = {entry.name: entry.metadata["purpose"] for entry in fields(Settings)}


def option(key: str) -> str:
    return "--" + key.replace("_", "-")
