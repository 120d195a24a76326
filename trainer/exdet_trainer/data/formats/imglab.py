"""dlib's imglab XML. imglab shows pictures as they are stored, without EXIF rotation."""

from collections.abc import Iterator

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.shapes import from_xywh
from exdet_trainer.data.labels.values import is_set, stated_size

NAME, KINDS, FILE_PER_PICTURE = "imglab", ("xml",), False


def recognises(file: LabelFile, context: Context) -> bool:
    return file.xml.tag == "dataset"


def read(file: LabelFile, context: Context) -> Iterator[Record]:
    for image in file.xml.findall("images/image"):
        size = stated_size(image.get("width"), image.get("height"))
        record = Record((_mended(image.attrib["file"]),), size=size, upright=False)
        for position, box in enumerate(image.findall("box"), 1):
            with record.reading(f"box {position}"):
                corners = from_xywh(*(box.attrib[key] for key in ("left", "top", "width", "height")))
                record.add(_mended(box.findtext("label", "")), corners, ignore=is_set(box.get("ignore")))
        yield record


def _mended(text: str) -> str:
    """imglab declares ISO-8859-1 whatever bytes it writes, and they are usually UTF-8."""
    try:
        return text.encode("latin-1").decode("utf-8")
    except UnicodeError:
        return text
