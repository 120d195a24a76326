"""One module a label format. Each has a NAME, the KINDS of file it is written in, `recognises` and `read`."""

from collections.abc import Iterable
from typing import Protocol

from exdet_trainer.data.formats import (
    coco,
    createml,
    cvat,
    dota,
    edge_impulse,
    hugging_face,
    imglab,
    keras_yolo,
    kitti,
    label_studio,
    labelme,
    labelme_xml,
    mot,
    opencv_background,
    opencv_positives,
    table,
    via,
    voc,
    vott,
    yolo,
)
from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import Record


class Format(Protocol):
    NAME: str
    FILE_PER_PICTURE: bool

    @property
    def KINDS(self) -> tuple[str, ...]: ...

    def recognises(self, file: LabelFile, context: Context) -> bool: ...

    def read(self, file: LabelFile, context: Context) -> Iterable[Record]: ...


# Files are tried in this order. Where a picture is labelled in two formats, the earlier one is read: it can say more,
# or more exactly.
FORMATS: list[Format] = [
    coco,
    cvat,
    labelme,
    label_studio,
    via,
    vott,
    labelme_xml,
    voc,
    imglab,
    edge_impulse,
    createml,
    hugging_face,
    table,
    mot,
    keras_yolo,
    opencv_positives,
    kitti,
    dota,
    yolo,
    opencv_background,
]
