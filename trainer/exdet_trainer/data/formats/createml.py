"""Apple's Create ML: a JSON list of pictures, with each box as its centre and size."""

from collections.abc import Iterator
from typing import Any

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.shapes import from_cxcywh

NAME, KINDS, FILE_PER_PICTURE = "Create ML", ("json",), False
# Apple's documentation has the first of each; labelImg, Roboflow and Turi Create write the others.
PICTURE_KEYS, BOX_KEYS = ("imagefilename", "image", "imageFilename", "path"), ("annotation", "annotations")


def recognises(file: LabelFile, context: Context) -> bool:
    entries = [each for each in file.json if isinstance(each, dict)] if isinstance(file.json, list) else []
    if not any(isinstance(_first(each, PICTURE_KEYS), str) for each in entries):
        return False
    lists = [boxes for each in entries if isinstance(boxes := _first(each, BOX_KEYS), list)]
    return bool(lists) and (not any(lists) or any("coordinates" in box for boxes in lists for box in boxes))


def read(file: LabelFile, context: Context) -> Iterator[Record]:
    for position, entry in enumerate(file.json, 1):
        record = Record(())
        with record.reading(f"picture {position}"):
            record.names = (str(_first(entry, PICTURE_KEYS) or ""),)
            for box in _first(entry, BOX_KEYS):
                with record.reading(f"a box of picture {position}"):
                    values = (box["coordinates"][key] for key in ("x", "y", "width", "height"))
                    record.add(box.get("label"), from_cxcywh(*values))
        yield record


def _first(entry: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((entry[key] for key in keys if key in entry), None)
