"""Edge Impulse's `bounding_boxes.labels` and `info.labels`, both JSON."""

from collections.abc import Iterator

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.shapes import from_xywh
from exdet_trainer.data.labels.splits import split_named

NAME, KINDS, FILE_PER_PICTURE = "Edge Impulse", ("json",), False


def recognises(file: LabelFile, context: Context) -> bool:
    if not isinstance(file.json, dict):
        return False
    files = file.json.get("files")
    entries = files if isinstance(files, list) else [file.json]
    return any(isinstance(entry, dict) and "boundingBoxes" in entry for entry in entries)


def read(file: LabelFile, context: Context) -> Iterator[Record]:
    by_name = file.json.get("boundingBoxes") or {}
    entries = file.json.get("files") or [{"path": name, "boundingBoxes": boxes} for name, boxes in by_name.items()]
    for position, entry in enumerate(entries, 1):
        record = Record((), confirmed=False)  # pictures that still wait in the labelling queue have an empty list too
        with record.reading(f"file {position}"):
            if entry.get("boundingBoxes") is None:
                continue
            record.names, record.subset = (str(entry["path"]),), split_named(str(entry.get("category")))
            for box in entry["boundingBoxes"]:
                with record.reading(f"a box of file {position}"):
                    record.add(box.get("label"), from_xywh(*(box[key] for key in ("x", "y", "width", "height"))))
        yield record
