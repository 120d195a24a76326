"""Writing labels as LabelMe does: one JSON file beside each picture."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

MODEL_LABELLED = {"model_labelled": True}  # the flags of a file that no person has checked


class Rectangle(NamedTuple):
    label: str
    box: Sequence[float]  # left, top, right, bottom
    score: float | None = None  # a model's confidence
    ignore: bool = False  # neither an object to learn, nor background


def labelme_file(
    picture_name: str, size: tuple[int, int], rectangles: Iterable[Rectangle], flags: Mapping[str, bool] | None = None
) -> bytes:
    """`picture_name` is relative to the file, and `size` the picture's width and height when upright."""
    width, height = size
    shapes: list[dict[str, object]] = [
        {
            "label": label,
            "points": [[_within(x, width), _within(y, height)] for x, y in (box[:2], box[2:])],
            "group_id": None,
            "shape_type": "rectangle",
            "flags": {"ignore": True} if ignore else {},
            **({} if score is None else {"score": round(float(score), 4)}),
        }
        for label, box, score, ignore in rectangles
    ]
    picture = {"imagePath": picture_name, "imageData": None, "imageHeight": height, "imageWidth": width}
    return json.dumps({"version": "5.0.1", "flags": dict(flags or {}), "shapes": shapes, **picture}).encode()


def _within(place: float, side: int) -> float:
    return round(float(min(max(place, 0), side)), 1)
