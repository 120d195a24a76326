"""`exdet export`: write a model as an ONNX graph, or as a bundle for a device."""

import argparse
import os
from functools import partial
from pathlib import Path

from exdet.commands.options import add_force_option, add_search_options, frame_size
from exdet.errors import ExdetError
from exdet.files import require_replaceable
from exdet.outputs import is_bundle_file, is_graph
from exdet.text import printable

_GRAPH_OPTIONS = ("size", "min_size", "max_size", "threshold")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--to", required=True, metavar="TARGET", help="onnx, or a device: pi-zero2, pi3, pi4, pi5, armv7 or x86-64"
    )
    parser.add_argument("-o", "--output", required=True, metavar="PATH", help="a folder, or the .onnx file")
    add_force_option(parser)
    parser.add_argument(
        "--size", type=frame_size, metavar="WxH", help="the frame size at which an ONNX graph scans (default: 640x480)"
    )
    add_search_options(parser)
    parser.epilog = "The sizes and the threshold are fixed in an ONNX graph. A bundle takes them when it runs."


def run(args: argparse.Namespace) -> None:
    options = {name: getattr(args, name) for name in _GRAPH_OPTIONS if getattr(args, name) is not None}
    if args.to == "onnx":
        from exdet_export.graph import export_onnx

        path = _graph_path(args.output, args.model)
        if path.suffix.lower() != ".exd":  # which is refused, --force or not
            require_replaceable(path, is_graph, force=args.force)
        paths = [export_onnx(args.model, path, **options)]
    else:
        from exdet_export.bundle import TARGETS, export_bundle

        if args.to not in TARGETS:
            raise ExdetError(f"there is no target {args.to!r}; choose onnx or one of {', '.join(TARGETS)}")
        if options:
            flags = ", ".join("--" + name.replace("_", "-") for name in options)
            raise ExdetError(f"only --to onnx takes {flags}; a bundle takes any frame, and its options when it runs")
        guard = partial(require_replaceable, is_own=is_bundle_file, force=args.force)
        paths = export_bundle(args.model, args.to, args.output, guard=guard)
    for path in paths:
        print(printable(str(path)))


def _graph_path(output: str, model: str) -> Path:
    """In a folder, the graph takes the model's name."""
    path = Path(output)
    is_folder = output.endswith(("/", os.sep)) or path.is_dir() or not (path.suffix or path.exists())
    return path / f"{Path(model).stem}.onnx" if is_folder else path
