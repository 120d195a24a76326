"""MIT's LabelMe web tool, and CVAT's "LabelMe 3.0" export: an XML file of polygons for each picture."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.shapes import Corners, bounds, from_xyxy, rotated
from exdet_trainer.data.labels.values import is_set, number, stated_size

NAME, KINDS, FILE_PER_PICTURE = "LabelMe XML", ("xml",), True
ROTATION = re.compile(r"\brotation=([-\d.]+)")  # among the attributes of a box from CVAT


def recognises(file: LabelFile, context: Context) -> bool:
    """Its root is that of Pascal VOC."""
    own = ("imagesize", "object/polygon/pt", "object/segm")
    has_own = file.xml.tag == "annotation" and any(file.xml.find(path) is not None for path in own)
    return has_own and file.xml.find("object/bndbox") is None


def read(file: LabelFile, context: Context) -> Iterable[Record]:
    root = file.xml
    size = stated_size(root.findtext("imagesize/ncols"), root.findtext("imagesize/nrows"))
    record = Record(file.own_picture(root.findtext("filename")), size=size)
    for position, element in enumerate(root.iterfind("object"), 1):
        with record.reading(f"object {position}"):
            if not is_set(element.findtext("deleted")):
                record.add(element.findtext("name"), _corners(element))
    return [record]


def _corners(element: Element) -> Corners:
    if points := element.findall("polygon/pt"):
        rotation = ROTATION.search(element.findtext("attributes", ""))
        corners = bounds([(point.findtext("x"), point.findtext("y")) for point in points])
        return rotated(corners, number(rotation[1]) if rotation else 0)
    return from_xyxy(*(element.findtext(f"segm/box/{edge}") for edge in ("xmin", "ymin", "xmax", "ymax")))
