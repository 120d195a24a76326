"""The VGG Image Annotator: the JSON and CSV exports and projects of versions 1 and 2, and the projects of version 3."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile, parse_json
from exdet_trainer.data.labels.picture_names import is_picture
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.shapes import bounds, ellipse_bounds, from_xywh
from exdet_trainer.data.labels.tables import header_with, rows_under
from exdet_trainer.data.labels.values import LabelError, number
from exdet_trainer.data.wording import folded, quoted

NAME, KINDS, FILE_PER_PICTURE = "VIA", ("json", "table"), False
# Users name their own attributes. These are the usual names of the one that holds the class, the likeliest first.
CLASS_ATTRIBUTES = ("class", "label", "category", "object", "type", "name")
# Version 3 starts a region's numbers with that of its shape.
SHAPES = {
    2: ("rect", "x", "y", "width", "height"),
    3: ("circle", "cx", "cy", "r"),
    4: ("ellipse", "cx", "cy", "rx", "ry"),
}
SHAPES_OF_POINTS = {1: "polyline", 5: "polyline", 6: "polyline", 7: "polygon", 8: "polygon"}
Region = tuple[Record, dict[str, Any], dict[str, Any]]  # with its shape's attributes and the user's


def recognises(file: LabelFile, context: Context) -> bool:
    if file.kind == "table":
        return header_with(file, "filename", "regionshapeattributes") is not None
    if not isinstance(file.json, dict):
        return False
    entries = file.json.get("_via_img_metadata", file.json).values()
    return _is_version_3(file) or any(
        isinstance(each, dict) and {"filename", "regions"} <= set(each) for each in entries
    )


def read(file: LabelFile, context: Context) -> Iterable[Record]:
    records: dict[object, Record] = {}
    reader = _table if file.kind == "table" else _version_3 if _is_version_3(file) else _version_2
    regions = list(reader(file, records))
    used = Counter(name for *_, attributes in regions for name, value in attributes.items() if _chosen(value))
    ranks = {name: rank for rank, usual in enumerate(CLASS_ATTRIBUTES) for name in used if usual == folded(name)}
    attribute = min(used, key=lambda name: (ranks.get(name, math.inf), -used[name]), default="")
    if len(used) > 1:
        context.notes.append(
            f"took the attribute {quoted(attribute)} as the class; to take another, call it 'class' in VIA"
        )
    for record, shape, attributes in regions:
        with record.reading("a region"):
            _add(record, shape, _chosen(attributes.get(attribute)))
    return records.values()


def _is_version_3(file: LabelFile) -> bool:
    return {"file", "view", "metadata", "attribute"} <= set(file.json)


def _record(records: dict[object, Record], name: str, seconds: float | None = None) -> Record:
    if (name, seconds) not in records:
        records[name, seconds] = Record((name,), seconds=seconds, confirmed=False)
    return records[name, seconds]


def _version_2(file: LabelFile, records: dict[object, Record]) -> Iterator[Region]:
    for entry in file.json.get("_via_img_metadata", file.json).values():
        record = _record(records, str(entry.get("filename", "")))
        regions = entry["regions"] or []
        for region in regions.values() if isinstance(regions, dict) else regions:  # version 1 numbers them
            with record.reading("a region"):
                yield record, region["shape_attributes"], dict(region.get("region_attributes") or {})


def _table(file: LabelFile, records: dict[object, Record]) -> Iterator[Region]:
    header = header_with(file, "filename", "regionshapeattributes")
    assert header is not None
    for line, cells in rows_under(header, file):
        record = _record(records, cells.get("filename", ""))
        with record.reading(f"line {line}"):
            if shape := parse_json(cells["regionshapeattributes"] or "{}"):
                yield record, shape, dict(parse_json(cells.get("regionattributes") or "{}"))


def _version_3(file: LabelFile, records: dict[object, Record]) -> Iterator[Region]:
    project = file.json
    names = {view: str(project["file"][str(each["fid_list"][0])]["fname"]) for view, each in project["view"].items()}
    for name in filter(lambda name: is_picture(Path(name)), names.values()):
        _record(records, name)
    for region in (each for each in project["metadata"].values() if each.get("xy")):  # the others describe a whole file
        record = _record(records, names[str(region["vid"])], number(region["z"][0]) if region.get("z") else None)
        with record.reading("a region"):
            kind, *values = region["xy"]
            if kind in SHAPES:
                shape = dict(zip(("name", *SHAPES[kind][1:]), (SHAPES[kind][0], *values), strict=True))
            else:
                shape = {"name": SHAPES_OF_POINTS.get(kind), "all_points_x": values[::2], "all_points_y": values[1::2]}
            attributes = [(project["attribute"][key], value) for key, value in region["av"].items()]
            yield record, shape, {str(each["aname"]): (each.get("options") or {}).get(v, v) for each, v in attributes}


def _chosen(value: Any) -> Any:
    """An attribute's text, or the first of its ticked boxes."""
    return next((option for option, ticked in value.items() if ticked), None) if isinstance(value, dict) else value


def _add(record: Record, shape: dict[str, Any], label: Any) -> None:
    match kind := folded(str(shape["name"])).strip():
        case "rect":
            record.add(label, from_xywh(shape["x"], shape["y"], shape["width"], shape["height"]))
        case "circle":
            record.add(label, ellipse_bounds(shape["cx"], shape["cy"], shape["r"], shape["r"]))
        case "ellipse":
            degrees = math.degrees(number(shape.get("theta") or 0))
            record.add(label, ellipse_bounds(shape["cx"], shape["cy"], shape["rx"], shape["ry"], degrees=degrees))
        case "polygon" | "polyline":
            corners = bounds(list(zip(shape["all_points_x"], shape["all_points_y"], strict=True)))
            (record.add if kind == "polygon" else record.add_mark)(label, corners)
        case "point":
            record.add_mark(label, bounds([(shape["cx"], shape["cy"])]))
        case _:
            raise LabelError("it is not a shape that exdet knows")
