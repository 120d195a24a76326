"""OpenCV's info.dat, under any name. A line is a picture, a count, and that many times x, y, width and height."""

import re
from collections.abc import Iterator

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.picture_names import PICTURE_ENDING, mentions_pictures
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.shapes import from_xywh
from exdet_trainer.data.labels.values import LabelError, fields_of, is_number, number

NAME, KINDS, FILE_PER_PICTURE = "OpenCV positives", ("text",), False
LINE = re.compile(rf"\"?(.+{PICTURE_ENDING})\"?[\s,;](.*)")


def recognises(file: LabelFile, context: Context) -> bool:
    matches = (LINE.match(line) for _, line in file.lines if mentions_pictures(line))
    lines = (fields_of(match[2]) for match in matches if match)
    # It takes a box to tell it from a list of pictures and their class numbers, where 0 would pass for background.
    return any(len(fields) > 1 and len(fields) % 4 == 1 and all(map(is_number, fields)) for fields in lines)


def read(file: LabelFile, context: Context) -> Iterator[Record]:
    for at, line in file.lines:
        match = LINE.match(line)
        record = Record((match[1],) if match else ())
        with record.reading(f"line {at}"):
            if not match:
                raise LabelError("it is not a picture followed by a count and boxes")
            count, *values = map(number, fields_of(match[2]))
            if len(values) != 4 * count or len(values) % 4:
                raise LabelError(f"its count of {count:g} needs {4 * count:g} numbers, but there are {len(values)}")
            for start in range(0, len(values), 4):
                record.add(None, from_xywh(*values[start : start + 4]))
        yield record
