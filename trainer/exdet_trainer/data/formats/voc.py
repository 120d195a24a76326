"""Pascal VOC: an XML file for each picture, counting pixels from 1 and including both corners."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.shapes import from_xyxy, rotated
from exdet_trainer.data.labels.values import is_set, number, stated_size

NAME, KINDS, FILE_PER_PICTURE = "Pascal VOC", ("xml",), True
SIGNS_OF_A_SHAPE = ("object", "bndbox", "bbox", "box", "xmin", "polygon", "points")


def recognises(file: LabelFile, context: Context) -> bool:
    """Other formats have this root too, and their pictures must not pass for VOC's without objects."""
    root = file.xml
    return root.tag == "annotation" and (
        root.find(".//object") is not None or not any(each.tag.lower() in SIGNS_OF_A_SHAPE for each in root.iter())
    )


def read(file: LabelFile, context: Context) -> Iterable[Record]:
    root = file.xml
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    record = Record(file.own_picture(root.findtext("filename")), size=size)
    for position, element in enumerate(root.iter("object"), 1):
        boxes = element.findall("bndbox")  # some scripts put all those of a class into one object
        if not boxes:
            record.faults.append(f"object {position} was left out: it has no bndbox")
        for box in boxes:
            with record.reading(f"object {position}"):
                left, top, right, bottom = from_xyxy(*map(box.findtext, ("xmin", "ymin", "xmax", "ymax")))
                corners = rotated((left - 1, top - 1, right, bottom), _degrees(element))
                record.add(element.findtext("name"), corners, ignore=is_set(element.findtext("difficult")))
    return [record]


def _degrees(element: Element) -> float:
    """CVAT writes a rotated box as it was before the rotation."""
    attributes = element.findall("attributes/attribute") if element.find("attributes") is not None else ()
    return number(next((each.findtext("value") for each in attributes if each.findtext("name") == "rotation"), 0) or 0)
