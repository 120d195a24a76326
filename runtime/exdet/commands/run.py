"""`exdet run`: the camera service."""

import argparse
import logging
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import exdet
from exdet.service.loop import serve
from exdet.service.settings import PURPOSES, RULES, Settings, load_settings, option
from exdet.sources.address import open_source, without_secrets
from exdet.sources.frame import Orientation
from exdet.sources.source import Source


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL --source SOURCE [options]\n       %(prog)s --config FILE [options]"
    parser.epilog = "Events go to standard output as JSON Lines. Zones and masks are set in the settings file."
    parser.add_argument("model", nargs="?", metavar="MODEL", help=PURPOSES["model"])
    parser.add_argument("--config", type=Path, metavar="FILE", help="a TOML settings file; options override it")
    defaults = Settings()
    for key, rule in RULES.items():
        if rule.from_text and key != "model":
            default = getattr(defaults, key)
            parser.add_argument(option(key), help=PURPOSES[key] + (f" (default: {default})" if default else ""))
    _hide_stray_passwords(parser)


def run(args: argparse.Namespace) -> None:
    settings = load_settings(args.config, {key: vars(args)[key] for key in RULES if vars(args).get(key) is not None})
    log = logging.getLogger("exdet")
    log.setLevel(logging.INFO)
    logging.basicConfig(format="exdet: %(message)s")
    stopping = _catch_stop_signals()
    source = _open(settings)
    try:
        serve(exdet.load(settings.model), source, settings, stopping)
    finally:
        released = source.close()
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


def _catch_stop_signals() -> Callable[[], bool]:
    """The first signal lets the frame loop finish its files; a second one ends the process at once."""
    caught: list[int] = []

    def catch(number: int, _: Any) -> None:
        caught.append(number)
        signal.signal(number, signal.SIG_DFL)

    signal.signal(signal.SIGINT, catch)
    signal.signal(signal.SIGTERM, catch)
    return lambda: bool(caught)


def _hide_stray_passwords(parser: Any) -> None:
    """argparse quotes the words it does not recognise, such as the address after a mistyped --source."""
    parse = parser.parse_known_intermixed_args

    def parse_discreetly(*args: Any) -> tuple[argparse.Namespace, list[str]]:
        known, stray = parse(*args)
        return known, [without_secrets(word) for word in stray[:1]]

    parser.parse_known_intermixed_args = parse_discreetly
