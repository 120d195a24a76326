"""COCO JSON: images, annotations and categories, joined by id."""

from collections.abc import Iterable
from typing import Any

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.shapes import Corners, from_xywh, from_xyxy, polygon_bounds, rotated
from exdet_trainer.data.labels.values import LabelError, is_set, number, stated_size
from exdet_trainer.data.wording import quoted

NAME, KINDS, FILE_PER_PICTURE = "COCO", ("json",), False


def recognises(file: LabelFile, context: Context) -> bool:
    """Not the files of captions, which have no shapes."""
    if not (isinstance(file.json, dict) and "images" in file.json and "annotations" in file.json):
        return False
    return not file.json["annotations"] or any(
        "bbox" in each or "segmentation" in each for each in file.json["annotations"] if isinstance(each, dict)
    )


def read(file: LabelFile, context: Context) -> Iterable[Record]:
    categories = {_key(category["id"]): category for category in file.json.get("categories") or []}
    annotations = file.json["annotations"]
    info = file.json.get("info")
    from_label_studio = isinstance(info, dict) and info.get("contributor") == "Label Studio"
    from_cvat = any(isinstance(each, dict) and "occluded" in _attributes(each) for each in annotations)
    # COCO keeps run-length masks for crowds, so tools that write objects as such masks call them all crowds.
    masks_are_objects = from_cvat or all(map(_is_mask, annotations))
    unplaced = Record(())
    records = _records(file.json["images"], unplaced)
    for position, annotation in enumerate(annotations, 1):
        image_id = annotation.get("image_id") if isinstance(annotation, dict) else None
        record = records.get(_key(image_id), unplaced)
        with record.reading(f"annotation {position}"):
            if record is unplaced:
                raise LabelError(f"no image has the id {quoted(image_id)}")
            category_id = annotation.get("category_id")
            if categories and _key(category_id) not in categories:
                raise LabelError(f"no category has the id {quoted(category_id)}")
            category = categories.get(_key(category_id), {"id": category_id})
            crowd = is_set(annotation.get("iscrowd")) and not (masks_are_objects and _is_mask(annotation))
            corners = _corners(annotation)
            # Label Studio multiplies a polygon's percentages by the stated size, and a rectangle's by the size shown.
            stated = record.size if from_label_studio and annotation.get("segmentation") else None
            record.add(
                category.get("name", category_id),
                from_xyxy(*(edge / side for edge, side in zip(corners, 2 * stated, strict=True)))
                if stated
                else corners,
                ignore=crowd or is_set(annotation.get("ignore")) or is_set(_attributes(annotation).get("is_crowd")),
                category_id=_plain(category["id"]),
                normalised=stated is not None,
            )
    for record in records.values():
        record.size_may_be_swapped, record.confirmed = from_label_studio, not from_cvat
        record.layouts = () if from_cvat or from_label_studio else ("xywh", "xyxy")
    # Label Studio lists a picture again for each annotator, the latest first.
    latest = {record.names: record for record in reversed(records.values())}
    return [*(each for each in records.values() if not from_label_studio or latest[each.names] is each), unplaced]


def _key(identifier: Any) -> str:
    """Ids appear as 7, 7.0 and "7" within one file."""
    return str(identifier).strip().removesuffix(".0")


def _plain(identifier: Any) -> int | str:
    return identifier if isinstance(identifier, int) else _key(identifier)


def _records(images: list[dict[str, Any]], unplaced: Record) -> dict[str, Record]:
    records: dict[str, Record] = {}
    for position, image in enumerate(images, 1):
        with unplaced.reading(f"image {position}"):
            frame = _key(image.get("frame_index", image["id"]))
            record = Record(
                (str(image["file_name"]),),
                size=stated_size(image.get("width"), image.get("height")),
                frame=int(frame) if frame.isdecimal() and len(frame) < 10 else None,
                image_id=_plain(image["id"]),
            )
            first = records.setdefault(_key(image["id"]), record)
            if first.names != record.names or first.frame != record.frame:
                first.names = ()
                raise LabelError(f"its id {quoted(image['id'])} is used twice, so neither photo's boxes are known")
    return records


def _attributes(annotation: dict[str, Any]) -> dict[str, Any]:
    attributes = annotation.get("attributes")
    return attributes if isinstance(attributes, dict) else {}


def _is_mask(annotation: Any) -> bool:
    return isinstance(annotation, dict) and isinstance(annotation.get("segmentation"), dict)


def _corners(annotation: dict[str, Any]) -> Corners:
    polygons = annotation.get("segmentation")
    if not any(annotation.get("bbox") or ()) and polygons and isinstance(polygons, list):
        return polygon_bounds(value for polygon in polygons for value in polygon_bounds(polygon))
    if not isinstance(annotation["bbox"], list) or len(annotation["bbox"]) != 4:
        raise LabelError("its bbox is not a list of four numbers")
    # CVAT writes a rotated box as it was before the rotation, but a mask or a polygon as it lies.
    degrees = 0 if polygons else number(_attributes(annotation).get("rotation") or 0)
    return rotated(from_xywh(*annotation["bbox"]), degrees)
