"""LabelMe, X-AnyLabeling and exdet's own labels: a JSON file of shapes for each picture."""

import math
from collections.abc import Iterable
from typing import Any

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.shapes import Corners, bounds, ellipse_bounds, from_xyxy
from exdet_trainer.data.labels.values import is_set, stated_size

NAME, KINDS, FILE_PER_PICTURE = "LabelMe", ("json",), True
WITHOUT_AREA = ("point", "points", "line", "linestrip")
IGNORE, BACKGROUND = "__ignore__", "_background_"  # the two labels that LabelMe's converters reserve


def recognises(file: LabelFile, context: Context) -> bool:
    return isinstance(file.json, dict) and "shapes" in file.json


def read(file: LabelFile, context: Context) -> Iterable[Record]:
    record = Record(
        file.own_picture(file.json.get("imagePath")),
        size=stated_size(file.json.get("imageWidth"), file.json.get("imageHeight")),
        model_labelled=_is_flagged(file.json, "model_labelled"),
        skipped=_is_flagged(file.json, "skipped", IGNORE),
    )
    for position, shape in enumerate(file.json["shapes"] or [], 1):
        with record.reading(f"shape {position}"):
            _add(record, shape)
    return [record]


def _is_flagged(owner: dict[str, Any], *names: str) -> bool:
    flags = owner.get("flags")
    return isinstance(flags, dict) and any(is_set(flags.get(name)) for name in names)


def _add(record: Record, shape: dict[str, Any]) -> None:
    kind, label = str(shape.get("shape_type")).strip().lower(), shape.get("label")
    reserved = str(label).strip().lower()
    corners = _circle(shape["points"]) if kind == "circle" else bounds(shape["points"])
    if kind in WITHOUT_AREA:
        record.add_mark(label, corners)
    elif reserved == IGNORE:
        record.add_ignored_region(corners)
    elif reserved != BACKGROUND:  # which cuts a hole in a mask
        ignore = is_set(shape.get("difficult")) or _is_flagged(shape, "difficult", "ignore", "iscrowd")
        group = shape.get("group_id")
        record.add(label, corners, ignore=ignore, group=None if group == "" else group)


def _circle(points: Any) -> Corners:
    x, y, rim_x, rim_y = from_xyxy(*points[0], *points[1])
    radius = math.hypot(rim_x - x, rim_y - y)
    return ellipse_bounds(x, y, radius, radius)
