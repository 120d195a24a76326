"""The list of keras-yolo3 and its successors. A line is a picture, then `xmin,ymin,xmax,ymax,class` for each box."""

import re
from collections.abc import Iterator

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.picture_names import PICTURE_ENDING
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.shapes import from_xyxy
from exdet_trainer.data.labels.values import LabelError

NAME, KINDS, FILE_PER_PICTURE = "Keras-YOLO", ("text",), False
LINE = re.compile(rf"\"?(.+{PICTURE_ENDING})\"?(?:\s+(.*))?")
FIRST_BOX = re.compile(rf"{PICTURE_ENDING}\"?[ \t]+(-?[\d.]+, ?){{4}}\d+(\.0)?(?=\s|$)")


def recognises(file: LabelFile, context: Context) -> bool:
    return FIRST_BOX.search(file.text) is not None  # any number of pictures without boxes may come first


def read(file: LabelFile, context: Context) -> Iterator[Record]:
    config = context.yolo_config(file.path.parent)
    for at, line in file.lines:
        match = LINE.fullmatch(line)
        record = Record((match[1],) if match else (), layouts=("xyxy", "xywh"))
        with record.reading(f"line {at}"):
            if not match:
                raise LabelError("it is not a picture followed by boxes")
            for box in (match[2] or "").replace(", ", ",").split():
                with record.reading(f"a box on line {at}"):
                    *edges, class_number = box.split(",")
                    label, class_id = config.class_of(class_number)
                    record.add(label, from_xyxy(*edges), category_id=class_id)
        yield record
