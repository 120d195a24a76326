"""DOTA: a text file for each picture. A line is the four corners of an oriented box, its class, and its difficulty."""

from collections.abc import Iterable

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.shapes import polygon_bounds
from exdet_trainer.data.labels.values import LabelError, fields_of, is_number, number
from exdet_trainer.data.wording import folded

NAME, KINDS, FILE_PER_PICTURE = "DOTA", ("text",), True
HEADER = ("imagesource:", "gsd:", "acquisition dates:")


def recognises(file: LabelFile, context: Context) -> bool:
    """A class that is a number would make the line one of YOLO's, anywhere but in DOTA's own folder."""
    in_own_folder = folded(file.path.parent.name) == "labeltxt"
    lines = [fields_of(line) for _, line in file.first_lines]
    return any(line.lower().startswith(HEADER) for _, line in file.first_lines) or any(
        len(fields) > 8 and all(map(is_number, fields[:8])) and (in_own_folder or not is_number(fields[8]))
        for fields in lines
    )


def read(file: LabelFile, context: Context) -> Iterable[Record]:
    record = Record(file.own_picture())
    for at, line in file.lines:
        if line.lower().startswith(HEADER):
            continue
        with record.reading(f"line {at}"):
            fields = fields_of(line)
            if len(fields) < 9:
                raise LabelError("it is not eight numbers followed by a class")
            difficulty = number(fields.pop()) if len(fields) > 9 and is_number(fields[-1]) else 0
            record.add(" ".join(fields[8:]), polygon_bounds(fields[:8]), ignore=difficulty > 0)
    return [record]
