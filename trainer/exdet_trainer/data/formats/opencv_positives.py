"""OpenCV's info.dat, under any name. A line is a picture, a count, and that many times x, y, width and height."""

import re
from collections.abc import Iterator

from exdet.images import IMAGE_SUFFIXES
from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile, fields_of
from exdet_trainer.data.labels.records import LabelError, Record, from_corner_and_size, is_number, number

NAME, KIND, FILE_PER_PICTURE = "OpenCV positives", "text", False
LINE = re.compile(rf"\"?(.+(?:{'|'.join(map(re.escape, sorted(IMAGE_SUFFIXES)))}))\"?[\s,;](.*)", re.IGNORECASE)


def recognises(file: LabelFile, context: Context) -> bool:
    matches = (LINE.match(line) for _, line in file.first_lines)
    return any(match and all(map(is_number, fields_of(match[2]))) for match in matches)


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
                record.add(None, from_corner_and_size(*values[start : start + 4]))
        yield record
