"""Label Studio's shapes, which are in percentages of the picture as the browser showed it."""

from typing import Any

from exdet_trainer.data.formats.label_studio.brush import brush_bounds
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.shapes import Corners, bounds, ellipse_bounds, from_xywh, from_xyxy
from exdet_trainer.data.labels.values import LabelError, number, stated_size

Region = dict[str, Any]
WITHOUT_SHAPE = ("choices", "taxonomy", "text", "rating", "number", "datetime", "from_id", "ranges")


def add_region(record: Record, region: Region) -> None:
    record.size = stated_size(region.get("original_width"), region.get("original_height")) or record.size
    label, degrees = label_of(region), number(region.get("rotation") or 0)
    if "points" in region:
        record.add(label, normalised(bounds(region["points"])), normalised=True)
    elif "height" in region:
        corners = from_xywh(region["x"], region["y"], region["width"], region["height"])
        record.add(label, normalised(corners), normalised=True, degrees=degrees)
    elif "radiusX" in region:
        width, height = _size(record) if degrees else (1, 1)  # an angle holds in pixels, not in percentages
        x, y, across, down = normalised(from_xyxy(region["x"], region["y"], region["radiusX"], region["radiusY"]))
        left, top, right, bottom = ellipse_bounds(x * width, y * height, across * width, down * height, degrees=degrees)
        record.add(label, (left / width, top / height, right / width, bottom / height), normalised=True)
    elif "rle" in region:
        record.add(label, brush_bounds(bytes(list(region["rle"])), *map(int, _size(record))))
    elif "x" in region:  # a key point
        record.add_mark(label, normalised(bounds([(region["x"], region["y"])])), normalised=True)
    elif "original_width" in region and not any(key in region for key in WITHOUT_SHAPE):
        raise LabelError("it is not a shape that exdet knows; draw rectangles, polygons, ellipses or brush masks")


def label_of(region: Region) -> Any:
    """Under `rectanglelabels`, `brushlabels` and so on, or else a choice that was made for this region."""
    keys = [key for key in region if key.endswith("labels")] + ["choices"]
    labels = next((region[key] for key in keys if region.get(key)), None)
    return labels[0] if isinstance(labels, list) else labels


def normalised(percentages: Corners) -> Corners:
    left, top, right, bottom = (value / 100 for value in percentages)
    return left, top, right, bottom


def _size(record: Record) -> tuple[float, float]:
    if record.size is None:
        raise LabelError("it has no original_width and original_height")
    return record.size
