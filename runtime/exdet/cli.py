"""The `exdet` command. Each subcommand is a module with `configure(parser)` and `run(args)`, loaded when called."""

import argparse
import errno
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType

from exdet.console import stop_with_the_reader, tolerant_streams
from exdet.errors import ExdetError
from exdet.folders import expanded
from exdet.text import printable

SUMMARIES = {
    "label": "draw boxes on videos and photos, with a model that learns to propose them",
    "train": "learn a detector from labelled photos",
    "check": "count a data set, list its problems and draw a contact sheet",
    "detect": "find objects in pictures, folders or videos",
    "eval": "measure a model on labelled photos",
    "export": "write an ONNX graph or a device bundle",
    "run": "watch a camera and report events",
    "serve": "answer detection requests from Frigate and other video recorders",
    "info": "show what a model holds and how it was trained",
    "bench": "time a model on this device",
}
ON_DEVICE = ("detect", "run", "serve", "info", "bench")


def main(argv: Sequence[str] | None = None) -> int:
    with tolerant_streams():
        try:
            return _status(sys.argv[1:] if argv is None else argv)
        finally:
            with suppress(OSError):  # what is left after an error or `--help`
                sys.stdout.flush()


def _status(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="exdet", description="Train and run fast object detectors.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    parsers = {name: commands.add_parser(name, help=text, description=text) for name, text in SUMMARIES.items()}
    name = parser.parse_args(argv[:1]).command if not argv or argv[0] not in parsers else argv[0]
    try:
        command = _load(name)
        command.configure(parsers[name])
        if name == "run":
            stop_with_the_reader()
        command.run(_with_wildcards_expanded(parsers[name].parse_intermixed_args(argv[1:])))
        sys.stdout.flush()
    except ExdetError as error:
        print(f"exdet: {printable(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        return 0
    except OSError as error:
        # Files are written through exdet.files, which names them, so a full disk here is standard output's.
        cause = "no space is left for standard output; free some" if error.errno == errno.ENOSPC else error
        print(f"exdet: {printable(cause)}", file=sys.stderr)
        return 1
    return 0


def _with_wildcards_expanded(args: argparse.Namespace) -> argparse.Namespace:
    """In every argument that takes several paths."""
    for name, value in vars(args).items():
        if isinstance(value, list) and all(isinstance(item, Path) for item in value):
            setattr(args, name, [path for given in value for path in expanded(given)])
    return args


def _load(name: str) -> ModuleType:
    if name in ON_DEVICE:
        return import_module(f"exdet.commands.{name}")
    from importlib.metadata import entry_points  # slow to import, and a device never needs it

    for entry in entry_points(group="exdet.commands", name=name):
        return entry.load()
    raise ExdetError(
        f"`exdet {name}` runs on a workstation with the full exdet; this device has {', '.join(ON_DEVICE)}"
    )
