"""`exdet run`: the camera service."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import exdet
from exdet.errors import ExdetError
from exdet.service.config import load_settings
from exdet.service.loop import watch
from exdet.service.process import catch_stop_signals, start_log
from exdet.service.settings import PURPOSES, RULES, Settings, option
from exdet.sources.address import open_source, without_secrets
from exdet.sources.frame import Orientation
from exdet.sources.source import Source


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s MODEL... --source SOURCE [--source SOURCE]... [options]\n       %(prog)s --config FILE [options]"
    )
    parser.epilog = (
        "Events go to standard output as JSON Lines. An option holds for every --source, or is given once for each."
        " Zones, masks and lines are set in the settings file."
    )
    parser.add_argument("model", nargs="*", metavar="MODEL", help=PURPOSES["model"])
    parser.add_argument(
        "--config", type=Path, action="append", metavar="FILE", help="a TOML settings file; options override it"
    )
    defaults = Settings()
    for key, rule in RULES.items():
        if rule.from_text and key != "model":
            default = getattr(defaults, key)
            purpose = PURPOSES[key] + (f" (default: {default})" if default else "")
            parser.add_argument(option(key), action="append", help=purpose)
    _hide_stray_passwords(parser)


def run(args: argparse.Namespace) -> None:
    if len(files := args.config or [None]) > 1:
        raise ExdetError("give --config once, and list all cameras in that file")
    cameras = load_settings(files[0], {key: vars(args)[key] for key in RULES if vars(args).get(key)})
    start_log()
    stopping = catch_stop_signals()
    readers = {settings.source: settings for settings in cameras}
    sources = {address: _open(settings) for address, settings in readers.items()}
    try:
        models = dict.fromkeys(name for settings in cameras for name in settings.model)
        watch(cameras, {name: exdet.load(name) for name in models}, sources, stopping)
    finally:
        with ThreadPoolExecutor(len(sources)) as pool:  # each may wait for a silent camera
            released = all(list(pool.map(lambda source: source.close(), sources.values())))
    if not released:  # a driver call that returned while Python was shutting down could abort the process
        sys.stdout.flush()
        os._exit(0)


def _open(settings: Settings) -> Source:
    width, _, height = (settings.size or "").partition("x")
    return open_source(
        settings.source,
        size=(int(width), int(height)) if settings.size else None,
        orientation=Orientation(settings.rotate, settings.flip),
        fps=settings.fps,
        timeout=settings.timeout,
    )


def _hide_stray_passwords(parser: Any) -> None:
    """argparse quotes the words it does not recognise, such as the address after a mistyped --source."""
    parse = parser.parse_known_intermixed_args

    def parse_discreetly(*args: Any) -> tuple[argparse.Namespace, list[str]]:
        known, stray = parse(*args)
        return known, [without_secrets(word) for word in stray[:1]]

    parser.parse_known_intermixed_args = parse_discreetly
