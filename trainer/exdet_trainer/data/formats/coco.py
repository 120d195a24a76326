"""COCO JSON: images, annotations and categories, joined by id."""

from collections.abc import Iterable
from typing import Any

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import (
    Corners,
    LabelError,
    Record,
    around,
    from_corner_and_size,
    is_set,
    stated_size,
)
from exdet_trainer.data.wording import quoted

NAME, KIND, FILE_PER_PICTURE = "COCO", "json", False


def recognises(file: LabelFile, context: Context) -> bool:
    return isinstance(file.json, dict) and "images" in file.json and "annotations" in file.json


def read(file: LabelFile, context: Context) -> Iterable[Record]:
    categories = {_key(category["id"]): category for category in file.json.get("categories") or []}
    records: dict[str, Record] = {}
    strays = Record(())
    for position, image in enumerate(file.json["images"], 1):
        with strays.reading(f"image {position}"):
            record = _record(image)
            if first := records.get(_key(image["id"])):
                first.names = ()
                raise LabelError(f"its id {quoted(image['id'])} is used twice, so neither photo's boxes are known")
            records[_key(image["id"])] = record
    for position, annotation in enumerate(file.json["annotations"], 1):
        image_id = annotation.get("image_id") if isinstance(annotation, dict) else None
        record = records.get(_key(image_id), strays)
        with record.reading(f"annotation {position}"):
            if record is strays:
                raise LabelError(f"no image has the id {quoted(image_id)}")
            category_id = annotation.get("category_id")
            if categories and _key(category_id) not in categories:
                raise LabelError(f"no category has the id {quoted(category_id)}")
            category = categories.get(_key(category_id), {"id": category_id})
            ignore = is_set(annotation.get("iscrowd")) or is_set(annotation.get("ignore"))
            label = category.get("name", category_id)
            record.add(label, _corners(annotation), ignore=ignore, category_id=_plain(category["id"]))
    return [*records.values(), strays]


def _key(identifier: Any) -> str:
    """Ids appear as 7, 7.0 and "7" within one file."""
    return str(identifier).strip().removesuffix(".0")


def _plain(identifier: Any) -> int | str:
    return identifier if isinstance(identifier, int) else _key(identifier)


def _record(image: dict[str, Any]) -> Record:
    name = str(image["file_name"])
    frame = _key(image.get("frame_index", image["id"]))
    return Record(
        (name,),
        size=stated_size(image.get("width"), image.get("height")),
        frame=int(frame) if frame.isdecimal() and len(frame) < 10 else None,
        image_id=_plain(image["id"]),
    )


def _corners(annotation: dict[str, Any]) -> Corners:
    outlines = annotation.get("segmentation")
    if not annotation.get("bbox") and outlines and isinstance(outlines, list):
        return around([point for outline in outlines for point in zip(outline[::2], outline[1::2], strict=True)])
    if not isinstance(annotation["bbox"], list) or len(annotation["bbox"]) != 4:
        raise LabelError("its bbox is not a list of four numbers")
    return from_corner_and_size(*annotation["bbox"])
