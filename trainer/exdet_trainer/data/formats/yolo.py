"""YOLO: a text file for each picture. A line is a class number and a box or polygon, from 0 to 1."""

import math
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from exdet_trainer.data.labels.context import Context, visible_files
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import LARGEST_NORMALISED, Record
from exdet_trainer.data.labels.shapes import Corners, from_cxcywh, polygon_bounds
from exdet_trainer.data.labels.values import LabelError, fields_of, is_number, number
from exdet_trainer.data.labels.yolo_config import is_config_name

NAME, KINDS, FILE_PER_PICTURE = "YOLO", ("text",), True
SAMPLED_FILES = 100  # of a folder, to tell key points from polygons
REACH = 0.75  # of a box's side, from its centre: key points may lie a little outside it
OVERSHOOT = 0.05  # by which a box may pass the picture's edge
MOST_EXCEPTIONS = 0.1  # the share of a pose set's rows that may have key points further out


def recognises(file: LabelFile, context: Context) -> bool:
    rows = [_is_row(fields_of(line)) for _, line in file.first_lines]
    if is_config_name(file.path) or (rows and not any(rows)):
        return False
    return (bool(rows) and all(rows)) or context.folder.has_picture(file.own_picture())


def read(file: LabelFile, context: Context) -> Iterable[Record]:
    config = context.yolo_config(file.path.parent)
    record = Record(file.own_picture())
    for at, line in file.lines:
        with record.reading(f"line {at}"):
            class_number, *values = map(number, fields_of(line))
            # After a box may come a confidence or key points.
            is_box = len(values) < 6 or config.has_keypoints or context.once(_holds_poses, file.path.parent)
            label, class_id = config.class_of(class_number)
            record.add(label, _corners(values, is_box), category_id=class_id, normalised=True)
    return [record]


def _is_row(fields: list[str]) -> bool:
    if len(fields) < 5 or not all(map(is_number, fields)):
        return False
    class_number, *values = (float(field.replace(",", ".")) for field in fields[:5])
    return class_number.is_integer() and max(map(abs, values)) <= LARGEST_NORMALISED


def _corners(values: list[float], is_box: bool) -> Corners:
    if len(values) < 4 or (not is_box and len(values) % 2):
        raise LabelError("it is neither a class and four numbers nor a polygon; key points need kpt_shape in data.yaml")
    if max(map(abs, values[:4] if is_box else values)) >= LARGEST_NORMALISED:
        raise LabelError("its numbers do not run from 0 to 1; divide them by the picture's width and height")
    return from_cxcywh(*values[:4]) if is_box else polygon_bounds(values)


def _holds_poses(place: Path, context: Context) -> bool:
    """Whether the long rows here are boxes with key points. They are all of one length, unlike most polygons."""
    paths = [path for path in visible_files(place) if path.suffix.lower() == ".txt"]
    long_rows = []
    for path in paths[:: len(paths) // SAMPLED_FILES + 1]:
        with suppress(LabelError):  # it is reported when it is read
            lines = (fields_of(line) for _, line in LabelFile(path).lines)
            long_rows += [list(map(number, row[1:])) for row in lines if len(row) > 6 and _is_row(row)]
    if len({len(row) for row in long_rows}) != 1:
        return False
    # Each point's x and y may be followed by its visibility: 0, 1 or 2.
    if all(len(row) % 3 == 1 and set(row[6::3]) <= {0, 1, 2} for row in long_rows) and (
        len(long_rows[0]) % 2 or any(2 in row[6::3] for row in long_rows)
    ):
        return True
    strides = [stride for stride in (2, 3) if (len(long_rows[0]) - 4) % stride == 0]
    return any(_look_like_poses(long_rows, stride) for stride in strides)


def _look_like_poses(long_rows: list[list[float]], stride: int) -> bool:
    """A box lies in the picture with its key points inside. Its size, read as a point, is often far from them all."""
    poses = remote_sizes = 0
    for row in long_rows:
        (x, y), (width, height) = centre, size = row[:2], row[2:4]
        points = [row[at : at + 2] for at in range(4, len(row), stride) if any(row[at : at + 2])]  # 0 0 is a hidden one
        in_picture = all(-OVERSHOOT <= edge <= 1 + OVERSHOOT for edge in from_cxcywh(*row[:4]))
        if in_picture and all(abs(a - x) <= REACH * width and abs(b - y) <= REACH * height for a, b in points):
            poses += 1
            remote_sizes += math.dist(centre, size) > 2 * max((math.dist(centre, each) for each in points), default=0)
    return poses >= (1 - MOST_EXCEPTIONS) * len(long_rows) and remote_sizes > MOST_EXCEPTIONS * poses
