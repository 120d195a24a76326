"""`exdet detect`: find objects in pictures, folders or videos."""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from exdet.commands.options import add_search_options, describe_search
from exdet.console import stop_with_the_reader
from exdet.detections import Detections
from exdet.detector import load
from exdet.draw import annotated
from exdet.errors import ExdetError
from exdet.images import IMAGE_SUFFIXES, VIDEO_SUFFIXES, WRITTEN_SUFFIXES, opencv, read_image, write_image
from exdet.parallel import core_count, ordered_map
from exdet.sources.video import read_video
from exdet.text import printable

_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES
_ROW = "{} {:>10} {:>7} {:>7} {:>7} {:>7} {:>8}  {}"


def configure(parser: argparse.ArgumentParser) -> None:
    add_search_options(parser)
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="pictures, folders of them, or videos")
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each picture or frame")
    parser.add_argument("--draw", type=Path, metavar="DIR", help="write copies with their boxes to this folder")


def run(args: argparse.Namespace) -> None:
    detector = load(args.model)
    search, files = describe_search(detector, args), _files(args.inputs, args.draw)
    if not args.draw:
        stop_with_the_reader()
    opencv()  # if it is missing, say so once and not for each file
    print(search, file=sys.stderr)

    def process(
        item: tuple[Path, int | None, np.ndarray | ExdetError | None],
    ) -> tuple[Path, int | None, Detections | ExdetError]:
        path, index, frame = item
        if isinstance(frame, ExdetError):
            return path, index, frame
        try:
            frame = read_image(path) if frame is None else frame
        except ExdetError as error:
            return path, index, error
        try:
            found = detector(frame, args.min_size, args.max_size, args.threshold)
        except ExdetError as error:
            return path, index, ExdetError(f"{path}: {error}")
        if args.draw:
            copy = files[path] if index is None else files[path] / f"{index:06d}.jpg"
            write_image(copy, annotated(frame, found, detector.class_names))
        return path, index, found

    failed = total = pictures = 0
    with ordered_map(core_count()) as map_:
        for path, index, found in map_(process, _frames(list(files))):
            if isinstance(found, ExdetError):
                if len(files) == 1:
                    raise found
                print(f"exdet: {printable(str(found))}", file=sys.stderr)
                failed += 1
                continue
            if args.json:
                print(json.dumps(_record(path, index, found, detector.class_names)))
            else:
                _print_rows(path, index, found, detector.class_names, with_heading=not total)
            total, pictures = total + len(found), pictures + 1
    print(
        f"{total} found in {pictures} picture{'s' * (pictures != 1)}"
        + (f", drawn in {args.draw}" if args.draw else ""),
        file=sys.stderr,
    )
    if failed:
        raise ExdetError(f"{failed} of {len(files)} files could not be read")


def _files(inputs: list[Path], drawn: Path | None) -> dict[Path, Path]:
    """Each file to read, and where its drawn copy goes: never onto an input, nor onto another's copy."""
    found: list[Path] = []
    output = drawn.resolve() if drawn else None
    for given in inputs:
        if not given.exists():
            raise ExdetError(f"{given} does not exist")
        inside = _inside(given, output) if given.is_dir() else [given]
        if not inside:
            raise ExdetError(f"{given} holds no pictures or videos")
        found += inside
    if output is None:
        return {path: path for path in found}
    root = os.path.commonpath([path.absolute().parent.resolve() for path in found])
    copies = {path: output / path.absolute().parent.resolve().relative_to(root) / path.name for path in found}
    for path, copy in copies.items():
        if path.suffix.lower() not in WRITTEN_SUFFIXES | VIDEO_SUFFIXES:  # boxes are in colour
            copies[path] = copy.with_name(f"{copy.name}.jpg")
    if {path.resolve() for path in found} & set(copies.values()):
        raise ExdetError(f"drawing into {drawn} would replace the pictures themselves; choose another folder")
    return copies


def _inside(folder: Path, output: Path | None) -> list[Path]:
    """A folder's pictures and videos, without those that an earlier run drew into a subfolder."""
    paths = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in _SUFFIXES and path.is_file())
    if output and folder.resolve() in output.parents:
        return [path for path in paths if not path.resolve().is_relative_to(output)]
    return paths


def _frames(files: list[Path]) -> Iterator[tuple[Path, int | None, np.ndarray | ExdetError | None]]:
    """Videos are decoded here, in order; pictures are left to the threads."""
    for path in files:
        if path.suffix.lower() not in VIDEO_SUFFIXES:
            yield path, None, None
            continue
        try:
            yield from ((path, index, frame) for index, frame in enumerate(read_video(path)))
        except ExdetError as error:
            yield path, None, error


def _record(path: Path, index: int | None, found: Detections, class_names: list[str]) -> dict[str, object]:
    columns = found.class_id.tolist(), found.confidence.tolist(), found.xyxy.tolist(), found.exemplar_id.tolist()
    detections = [
        {"class": class_names[class_id], "confidence": round(confidence, 7), "xyxy": xyxy, "exemplar_id": exemplar_id}
        for class_id, confidence, xyxy, exemplar_id in zip(*columns, strict=True)
    ]
    return {"file": str(path), **({} if index is None else {"frame": index}), "detections": detections}


def _print_rows(path: Path, index: int | None, found: Detections, class_names: list[str], with_heading: bool) -> None:
    width = max(map(len, ["class", *class_names]))
    if with_heading and len(found):
        print(_ROW.format("class".ljust(width), "confidence", "left", "top", "right", "bottom", "exemplar", "file"))
    where = printable(str(path)) + ("" if index is None else f" frame {index}")
    for xyxy, confidence, class_id, exemplar_id in zip(
        found.xyxy, found.confidence, found.class_id, found.exemplar_id, strict=True
    ):
        edges = (f"{edge:.0f}" for edge in xyxy)
        print(_ROW.format(class_names[class_id].ljust(width), f"{confidence:.3f}", *edges, exemplar_id, where))
