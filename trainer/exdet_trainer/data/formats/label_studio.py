"""Label Studio's JSON and JSON-MIN exports: tasks with regions in percentages."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.folder import is_media_name
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import (
    Corners,
    LabelError,
    Record,
    around,
    from_corner_and_size,
    is_set,
    number,
    stated_size,
    turned,
)

NAME, KIND, FILE_PER_PICTURE = "Label Studio", "json", False
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
LABEL_KEYS = ("rectanglelabels", "polygonlabels", "labels")


def recognises(file: LabelFile, context: Context) -> bool:
    first = file.json[0] if isinstance(file.json, list) and file.json else None
    return isinstance(first, dict) and ("data" in first or "annotation_id" in first)


def read(file: LabelFile, context: Context) -> Iterator[Record]:
    for position, task in enumerate(file.json, 1):
        record = Record((), fractions=True)
        with record.reading(f"task {position}"):
            regions = _regions(task) if "data" in task else _minimal_regions(task)
            if regions is None:
                continue
            record.names = _picture_names(task.get("data", task))
            for region in regions:
                with record.reading(f"a region of task {position}"):
                    _add(record, region)
        yield record


def _regions(task: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Those of the annotation marked as ground truth, else of the last; None if nobody has labelled the task."""
    annotations = task.get("annotations") or task.get("completions") or []
    done = [each for each in annotations if not (is_set(each.get("was_cancelled")) or is_set(each.get("skipped")))]
    if not done:
        return None
    regions: dict[object, dict[str, Any]] = {}
    best = max(reversed(done), key=lambda annotation: is_set(annotation.get("ground_truth")))
    # A rectangle and its label may be two results with one id.
    for position, result in enumerate(best["result"]):
        regions.setdefault(result.get("id", position), {}).update({**result, **result.get("value", {})})
    return list(regions.values())


def _minimal_regions(task: dict[str, Any]) -> list[dict[str, Any]] | None:
    lists = (value for value in task.values() if isinstance(value, list))
    regions = [region for values in lists for region in values if isinstance(region, dict)]
    return regions if regions or task.get("annotation_id") else None


def _picture_names(data: dict[str, Any]) -> tuple[str, ...]:
    for value in (data.get("image"), *data.values()):
        address = str(value).rpartition("?d=")[2].partition("?")[0]
        if is_media_name(address):
            name = unquote(address).replace("\\", "/").rpartition("/")[2]
            return tuple(dict.fromkeys((unquote(address), address, UPLOAD_PREFIX.sub("", name))))
    raise LabelError("it names no picture")


def _add(record: Record, region: dict[str, Any]) -> None:
    if "points" not in region and "height" not in region:  # a choice, a key point or a note
        return
    record.size = stated_size(region.get("original_width"), region.get("original_height")) or record.size
    labels = next((region[key] for key in LABEL_KEYS if region.get(key)), None)
    left, top, right, bottom = around(region["points"]) if "points" in region else _rectangle(region, record.size)
    record.add(labels[0] if isinstance(labels, list) else labels, (left / 100, top / 100, right / 100, bottom / 100))


def _rectangle(region: dict[str, Any], size: tuple[float, float] | None) -> Corners:
    left, top, right, bottom = from_corner_and_size(region["x"], region["y"], region["width"], region["height"])
    rotation = number(region.get("rotation") or 0)
    if not rotation:
        return left, top, right, bottom
    if size is None:
        raise LabelError("it is rotated, but has no original_width and original_height")
    stretch = size[0] / size[1]  # angles hold in pixels, not in percentages
    left, top, right, bottom = turned((left * stretch, top, right * stretch, bottom), rotation, (left * stretch, top))
    return left / stretch, top, right / stretch, bottom
