"""The pictures and videos among the files and folders that a user gives."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from exdet.errors import ExdetError
from exdet.folders import list_folder, natural_order
from exdet.images import IMAGE_SUFFIXES, VIDEO_SUFFIXES, opencv
from exdet.seals import is_sealed
from exdet.sources.video import is_video
from exdet.text import is_utf8

MOST_NAMES = 3  # of the files that are passed over for one reason


class Input(NamedTuple):
    path: Path
    name: Path  # below the folder that all inputs share; its outputs have the same place below theirs
    is_video: bool


def find_inputs(given: Sequence[Path], outputs: Sequence[Path]) -> tuple[list[Input], list[str]]:
    """Each input once, and notes on what was passed over."""
    paths: list[Path] = []
    passed_over: dict[tuple[str, str], list[Path]] = defaultdict(list)  # by reason and suffix
    for place in given:
        if not place.exists():
            raise ExdetError(f"{place} does not exist")
        found, others = _inside(place, outputs) if place.is_dir() else ([place], [])
        if not found:
            example = f"; {others[0][0]} is passed over: {others[0][1]}" if others else ""
            raise ExdetError(f"{place} holds no pictures or videos{example}")
        paths += found
        for path, reason in others:
            passed_over[reason, path.suffix.lower()].append(path)
    notes = [f"passed over {_named(others)}: {reason}" for (reason, _), others in passed_over.items()]
    if stacks := [path for path in paths if _has_more_pages(path)]:
        notes.append(f"passed over all but the first page of {_named(stacks)}")
    by_place = {Path(os.path.abspath(path)).parts: path for path in paths}  # noqa: PTH100 (links keep their names)
    # By parts, since `commonpath` refuses paths on several drives. A drive's letter then becomes a folder.
    depth = len(os.path.commonprefix([parts[:-1] for parts in by_place]))  # noqa: RUF071
    names = (Path(*parts[depth:]) if depth else Path(parts[0].strip(":/\\"), *parts[1:]) for parts in by_place)
    return [Input(path, name, is_video(path)) for path, name in zip(by_place.values(), names, strict=True)], notes


def _inside(folder: Path, outputs: Sequence[Path]) -> tuple[list[Path], list[tuple[Path, str]]]:
    found, (files, passed_over) = [], list_folder(folder, leave_out=outputs)
    for output in outputs:
        if output.is_dir() and folder.resolve() in output.resolve().parents:
            passed_over.append((output, "the output goes there"))
    for path in sorted(files, key=lambda path: [*map(natural_order, path.parts)]):
        if path.suffix.lower() not in IMAGE_SUFFIXES and path.suffix.lower() not in VIDEO_SUFFIXES:
            passed_over.append((path, "not a kind of picture or video that exdet reads"))
        elif os.access(path, os.R_OK) and is_sealed(path, "drawing", "sheet"):
            passed_over.append((path, "drawn by exdet"))
        else:
            found.append(path)
    return found, passed_over


def _has_more_pages(path: Path) -> bool:
    return path.suffix.lower() in (".tif", ".tiff") and is_utf8(path) and opencv().imcount(str(path)) > 1


def _named(paths: list[Path]) -> str:
    rest = f" and {len(paths) - MOST_NAMES} more of the kind" if len(paths) > MOST_NAMES else ""
    return ", ".join(map(str, paths[:MOST_NAMES])) + rest


def require_apart(outputs: Iterable[Path], inputs: Iterable[Input]) -> None:
    """Not even --force replaces an input, under any of its names."""
    if existing := {_identity(path): path for path in outputs if path.exists()}:
        for each in inputs:
            if output := existing.get(_identity(each.path)):
                raise ExdetError(f"writing {output} would replace the input itself; choose another place")


def _identity(path: Path) -> object:
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()  # some network drives number no files
