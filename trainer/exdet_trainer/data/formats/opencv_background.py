"""OpenCV's bg.txt, under any name: a picture a line."""

import re
from collections.abc import Iterable
from pathlib import Path

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.picture_names import is_media_name
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.splits import split_named
from exdet_trainer.data.labels.values import fields_of, is_number

NAME, KINDS, FILE_PER_PICTURE = "OpenCV background", ("text",), False
NEGATIVE_NAME = re.compile(r"(?<![a-z])(neg|bg|background)", re.IGNORECASE)


def recognises(file: LabelFile, context: Context) -> bool:
    name = file.path.stem
    lists_objects = (split_named(name) or name.lower().startswith("pos")) and not is_named_so(file.path)
    return not lists_objects and is_picture_list(file)


def read(file: LabelFile, context: Context) -> Iterable[Record]:
    return [Record((line.strip('"'),)) for _, line in file.lines]


def is_named_so(path: Path) -> bool:
    return NEGATIVE_NAME.search(path.stem) is not None


def is_picture_list(file: LabelFile) -> bool:
    """In other formats, such as WIDER FACE's, the line with a picture's name is followed by lines of numbers."""
    lines = [line.strip('"') for _, line in file.lines]
    return any(map(is_media_name, lines)) and not any(all(map(is_number, fields_of(line))) for line in lines)
