"""Pascal VOC: an XML file for each picture, counting pixels from 1 and including both corners."""

from collections.abc import Iterable

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import LabelError, Record, from_edges, is_set, stated_size

NAME, KIND, FILE_PER_PICTURE = "Pascal VOC", "xml", True


def recognises(file: LabelFile, context: Context) -> bool:
    return file.xml.tag == "annotation"


def read(file: LabelFile, context: Context) -> Iterable[Record]:
    root = file.xml
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    record = Record(file.own_picture(root.findtext("filename")), size=size)
    for position, element in enumerate(root.findall("object"), 1):
        with record.reading(f"object {position}"):
            box = element.find("bndbox")
            if box is None:
                raise LabelError("it has no bndbox")
            left, top, right, bottom = from_edges(*(box.findtext(tag) for tag in ("xmin", "ymin", "xmax", "ymax")))
            ignore = is_set(element.findtext("difficult"))
            record.add(element.findtext("name"), (left - 1, top - 1, right, bottom), ignore=ignore)
    return [record]
