"""The `metadata.jsonl` of a Hugging Face image folder: a line for each picture, with `file_name` and `objects`."""

from collections.abc import Iterable
from typing import Any

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile, parse_json
from exdet_trainer.data.labels.records import Record, detect_normalised
from exdet_trainer.data.labels.shapes import from_xywh
from exdet_trainer.data.labels.values import is_number, is_set, stated_size

NAME, KINDS, FILE_PER_PICTURE = "Hugging Face", ("jsonl",), False
CLASS_KEYS = ("categories", "category", "category_id", "labels", "label")


def recognises(file: LabelFile, context: Context) -> bool:
    return any('"file_name"' in line and '"objects"' in line for _, line in file.first_lines)


def read(file: LabelFile, context: Context) -> Iterable[Record]:
    records = []
    for at, line in file.lines:
        record = Record((), layouts=("xywh", "xyxy", "cxcywh"))  # its guides use COCO's, but nothing enforces it
        with record.reading(f"line {at}"):
            entry = parse_json(line)
            if entry.get("objects") is None:
                continue
            record.names, record.size = (str(entry["file_name"]),), stated_size(entry.get("width"), entry.get("height"))
            for each in _one_by_one(entry["objects"]):
                with record.reading(f"an object on line {at}"):
                    _add(record, each, file, context)
        records.append(record)
    return detect_normalised(records)


def _one_by_one(objects: Any) -> list[dict[str, Any]]:
    """They are a list of objects, or a list for each of their fields."""
    if isinstance(objects, list):
        return objects
    columns = {key: objects[key] for key in (*CLASS_KEYS, "iscrowd") if key in objects} | {"bbox": objects["bbox"]}
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def _add(record: Record, fields: dict[str, Any], file: LabelFile, context: Context) -> None:
    label, class_id = next((fields[key] for key in CLASS_KEYS if key in fields), None), None
    if is_number(str(label)):
        label, class_id = context.yolo_config(file.path.parent).class_of(label)
    record.add(label, from_xywh(*fields["bbox"]), ignore=is_set(fields.get("iscrowd")), category_id=class_id)
