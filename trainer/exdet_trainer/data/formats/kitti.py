"""KITTI: a text file for each picture. A line is class, truncation, occlusion, angle, four edges, and 3-D values."""

import re
from collections.abc import Iterable

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.shapes import from_xyxy
from exdet_trainer.data.labels.values import LabelError, fields_of, is_number

NAME, KINDS, FILE_PER_PICTURE = "KITTI", ("text",), True
IGNORED_REGION = re.compile(r"dont_?care", re.IGNORECASE)


def recognises(file: LabelFile, context: Context) -> bool:
    # Calibration files have rows such as "P2: ..." with as many numbers.
    rows = (_parted(line) for _, line in file.first_lines)
    return any(label and not label.endswith(":") and len(values) in (7, 14, 15) for label, values in rows)


def read(file: LabelFile, context: Context) -> Iterable[Record]:
    record = Record(file.own_picture())
    for at, line in file.lines:
        with record.reading(f"line {at}"):
            label, values = _parted(line)
            if len(values) not in (7, 14, 15):
                raise LabelError("it is not a class followed by 14 numbers")
            if IGNORED_REGION.fullmatch(label):
                record.add_ignored_region(from_xyxy(*values[3:7]))
            else:
                record.add(label, from_xyxy(*values[3:7]))
    return [record]


def _parted(line: str) -> tuple[str, list[str]]:
    """The class, which may be several words, and the numbers that end the line."""
    fields = fields_of(line)
    start = len(fields)
    while start and is_number(fields[start - 1]):
        start -= 1
    return " ".join(fields[:start]), fields[start:]
