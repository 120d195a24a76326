"""One module a label format. Each has a NAME, the KIND of file it is written in, `recognises` and `read`."""

from collections.abc import Iterable
from typing import Protocol

from exdet_trainer.data.formats import (
    coco,
    cvat,
    imglab,
    kitti,
    label_studio,
    labelme,
    opencv_background,
    opencv_positives,
    table,
    voc,
    yolo,
)
from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import Record


class Format(Protocol):
    NAME: str
    KIND: str
    FILE_PER_PICTURE: bool

    def recognises(self, file: LabelFile, context: Context) -> bool: ...

    def read(self, file: LabelFile, context: Context) -> Iterable[Record]: ...


# Where a picture is labelled in two formats, the earlier one is read: it can say more, or more exactly.
FORMATS: list[Format] = [
    coco,
    cvat,
    labelme,
    label_studio,
    voc,
    imglab,
    table,
    opencv_positives,
    kitti,
    yolo,
    opencv_background,
]
