"""MOTChallenge's `gt/gt.txt`: frame, track, left, top, width, height, a flag, and perhaps class and visibility."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.picture_names import is_picture, stem_of
from exdet_trainer.data.labels.records import LARGEST_NORMALISED, Record
from exdet_trainer.data.labels.shapes import from_xywh
from exdet_trainer.data.labels.values import fields_of, index, is_number, number
from exdet_trainer.data.labels.yolo_config import read_config
from exdet_trainer.data.wording import folded, listed

NAME, KINDS, FILE_PER_PICTURE = "MOT", ("text", "table"), False
WITH_CLASSES = (8, 9)  # columns; with ten, the last three are a position in the world
LEAST_VISIBLE = 0.1  # tracks go on behind other things, where there is nothing to detect
ZERO, FRACTION = re.compile(r"0+([.,]0*)?"), re.compile(r"0?[.,]0*[1-9]\d*")


class Dialect(NamedTuple):
    """What the tools that write this format differ in."""

    names: dict[int, str]
    several_classes: bool
    has_visibility: bool  # CVAT and converters write only 0 or 1 there, for objects that can be seen
    first_frame: int


def recognises(file: LabelFile, context: Context) -> bool:
    """Rows of numbers may be anything, so the file must be called `gt`, or be named like a video."""
    lines = (fields_of(line) for _, line in file.first_lines)
    is_ground_truth = "gt" in (folded(file.path.stem), folded(file.path.parent.name))
    return (is_ground_truth or folded(file.path.stem) in context.once(_videos, context.folder.root)) and any(
        6 <= len(fields) <= 10 and all(map(is_number, fields)) and min(map(number, fields[4:6])) >= LARGEST_NORMALISED
        for fields in lines
    )


def read(file: LabelFile, context: Context) -> Iterable[Record]:
    # A title or a header does not start with a frame's number.
    lines = [(at, fields) for at, line in file.lines if (fields := fields_of(line)) and fields[0][:1].isdigit()]
    dialect = _dialect([fields for _, fields in lines], file.path, context)
    pictures, video = _sequence(file.path, dialect.first_frame, context)
    unplaced, frames = Record(()), dict[int, Record]()
    for at, fields in lines:
        with unplaced.reading(f"line {at}"):
            frame = index(fields[0], "frame")
            if frame not in frames:
                name = video or pictures.get(frame)
                frames[frame] = Record((name,), frame=frame - dialect.first_frame) if name else Record(())
            with frames[frame].reading(f"line {at}"):
                _add(frames[frame], fields, dialect)
    if missing := [str(frame) for frame, record in frames.items() if not record.names]:
        unplaced.faults.append(f"no picture for frame {listed(missing)}; put the frames in img1/, beside gt/")
    return [*(frames[frame] for frame in sorted(frames)), unplaced]


def _dialect(lines: list[list[str]], path: Path, context: Context) -> Dialect:
    classed = [fields for fields in lines if len(fields) in WITH_CLASSES]
    return Dialect(
        _class_names(path.with_name("labels.txt"), context),
        several_classes=len({fields[7] for fields in classed if _counts(fields)}) > 1,
        has_visibility=any(FRACTION.fullmatch(visibility) for fields in classed for visibility in fields[8:]),
        first_frame=0 if any(ZERO.fullmatch(fields[0]) for fields in lines) else 1,
    )


def _add(record: Record, fields: list[str], dialect: Dialect) -> None:
    # MOTChallenge counts pixels from 1, but CVAT, which writes labels.txt, from 0.
    left, top, right, bottom = (edge - (0 if dialect.names else 1) for edge in from_xywh(*fields[2:6]))
    if not _counts(fields):
        record.add_ignored_region((left, top, right, bottom))
        return
    class_id = int(number(fields[7])) if len(fields) in WITH_CLASSES else 0
    label = dialect.names.get(class_id - 1, class_id if dialect.several_classes else None)
    hidden = dialect.has_visibility and len(fields) == 9 and 0 <= number(fields[8]) < LEAST_VISIBLE
    record.add(label, (left, top, right, bottom), ignore=hidden)


def _counts(fields: list[str]) -> bool:
    return len(fields) < 7 or not ZERO.fullmatch(fields[6])


def _class_names(path: Path, context: Context) -> dict[int, str]:
    config = read_config(LabelFile(path)) if path.exists() else None
    context.files.add(path)
    return config.names if config else {}


def _videos(root: Path, context: Context) -> dict[str, list[Path]]:
    videos = defaultdict(list)
    for path in context.folder.media:
        if not is_picture(path):
            videos[stem_of(path.name)].append(path)
    return dict(videos)


def _sequence(path: Path, first_frame: int, context: Context) -> tuple[dict[int, str], str | None]:
    """The pictures by frame number, or else the video."""
    if namesakes := context.once(_videos, context.folder.root).get(folded(path.stem)):
        return {}, namesakes[0].name
    top = path.parent.parent if folded(path.parent.name) == "gt" else path.parent
    media, below = context.folder.media_by_folder, context.folder.media_folders_under.get(top, [])
    nearby = (media[place] for place in below if top in (place, place.parent))
    paths = media.get(top / "img1") or max(nearby, key=len, default=[])
    pictures = list(filter(is_picture, paths))
    if len(paths) - len(pictures) == 1 >= len(pictures):
        return {}, str(next(each for each in paths if not is_picture(each)))
    if all(picture.stem.isdecimal() for picture in pictures):
        first_picture = 0 if any(int(picture.stem) == 0 for picture in pictures) else 1
        return {int(picture.stem) - first_picture + first_frame: str(picture) for picture in pictures}, None
    return dict(enumerate(map(str, pictures), first_frame)), None  # CVAT keeps the pictures' own names
