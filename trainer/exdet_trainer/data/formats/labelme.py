"""LabelMe and X-AnyLabeling: a JSON file of shapes for each picture."""

import math
from collections.abc import Iterable
from typing import Any

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import Corners, Record, around, from_edges, is_set, stated_size

NAME, KIND, FILE_PER_PICTURE = "LabelMe", "json", True
WITHOUT_AREA = ("point", "points", "line", "linestrip")


def recognises(file: LabelFile, context: Context) -> bool:
    return isinstance(file.json, dict) and "shapes" in file.json


def read(file: LabelFile, context: Context) -> Iterable[Record]:
    size = stated_size(file.json.get("imageWidth"), file.json.get("imageHeight"))
    record = Record(file.own_picture(file.json.get("imagePath")), size=size)
    shapes = file.json["shapes"] or []
    for position, shape in enumerate(shapes, 1):
        with record.reading(f"shape {position}"):
            kind = str(shape.get("shape_type")).strip().lower()
            if kind not in WITHOUT_AREA:
                record.add(shape.get("label"), _corners(kind, shape["points"]), ignore=is_set(shape.get("difficult")))
    if shapes and not record.boxes and not record.faults:
        record.faults.append("there are only points and lines; draw rectangles")
    return [record]


def _corners(kind: str, points: Any) -> Corners:
    if kind != "circle":
        return around(points)
    x, y, rim_x, rim_y = from_edges(*points[0], *points[1])
    radius = math.hypot(rim_x - x, rim_y - y)
    return x - radius, y - radius, x + radius, y + radius
