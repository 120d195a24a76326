"""`exdet export`: write a model as an ONNX graph, a web page, or a bundle for a device."""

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
        "--to", required=True, metavar="TARGET", help="onnx, web, or a device: pi-zero2, pi3, pi4, pi5, armv7 or x86-64"
    )
    parser.add_argument("-o", "--output", required=True, metavar="PATH", help="a folder, or the .onnx file")
    add_force_option(parser)
    parser.add_argument(
        "--size", type=frame_size, metavar="WxH", help="the frame size at which an ONNX graph scans (default: 640x480)"
    )
    add_search_options(parser)
    parser.epilog = "The sizes and the threshold are fixed in an ONNX graph. The others take them when they run."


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
        from exdet_export.web import export_web, is_web_file

        if args.to not in ("web", *TARGETS):
            raise ExdetError(f"there is no target {args.to!r}; choose onnx, web or one of {', '.join(TARGETS)}")
        if options:
            flags = ", ".join("--" + name.replace("_", "-") for name in options)
            raise ExdetError(f"only --to onnx takes {flags}; the others take any frame, and options when they run")
        guard = partial(require_replaceable, force=args.force)
        if args.to == "web":
            paths = export_web(args.model, args.output, guard=partial(guard, is_own=is_web_file))
        else:
            paths = export_bundle(args.model, args.to, args.output, guard=partial(guard, is_own=is_bundle_file))
    for path in paths:
        print(printable(str(path)))


def _graph_path(output: str, model: str) -> Path:
    """In a folder, the graph takes the model's name."""
    path = Path(output)
    is_folder = output.endswith(("/", os.sep)) or path.is_dir() or not (path.suffix or path.exists())
    return path / f"{Path(model).stem}.onnx" if is_folder else path
