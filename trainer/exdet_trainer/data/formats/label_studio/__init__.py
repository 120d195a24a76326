"""Label Studio's JSON, JSON-MIN and CSV exports: tasks, each with the regions that each annotator drew."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from exdet_trainer.data.formats.label_studio.regions import Region, add_region
from exdet_trainer.data.formats.label_studio.tracks import tracked_frames
from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile, parse_json
from exdet_trainer.data.labels.picture_names import (
    is_media_name,
    spellings,
)
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.tables import header_with, rows_under
from exdet_trainer.data.labels.values import (
    LabelError,
    is_number,
    is_set,
    number,
)

NAME, KINDS, FILE_PER_PICTURE = "Label Studio", ("json", "table"), False
GEOMETRY = ("x", "y", "width", "height", "radiusX", "radiusY", "rotation", "points", "rle", "sequence")


class Annotation(NamedTuple):
    id: float  # rises with time
    regions: list[Region]


def recognises(file: LabelFile, context: Context) -> bool:
    if file.kind == "table":
        return header_with(file, "annotationid", "annotator") is not None
    if isinstance(file.json, dict):  # a single task
        return _is_full(file.json) and "annotations" in file.json
    first = next(iter(_tasks(file)), None)
    return isinstance(first, dict) and ("annotation_id" in first or _is_full(first))


def read(file: LabelFile, context: Context) -> Iterator[Record]:
    # JSON-MIN and CSV repeat a task for each of its annotators.
    latest: dict[tuple[str, ...], tuple[float, list[Record]]] = {}
    for position, task in enumerate(_tasks(file), 1):
        failed = Record(())
        with failed.reading(f"task {position}"):
            pictures = _pictures(task["data"] if _is_full(task) else task)
            key = tuple(pictures.values())
            failed.names = key[:1]
            annotation = _best_annotation(task) if _is_full(task) else _flat_annotation(task)
            if annotation and (key not in latest or annotation.id >= latest[key][0]):
                latest[key] = annotation.id, _records(pictures, annotation.regions, f"task {position}")
        if failed.faults:
            yield failed
    yield from (record for _, records in latest.values() for record in records)


def _tasks(file: LabelFile) -> Iterable[Any]:
    if file.kind == "json":
        return file.json if isinstance(file.json, list) else [file.json]
    header = header_with(file, "annotationid", "annotator")
    assert header is not None
    return ({**cells, "annotation_id": cells.get("annotationid")} for _, cells in rows_under(header, file))


def _is_full(task: dict[str, Any]) -> bool:
    return isinstance(task.get("data"), dict)


def _pictures(data: dict[str, Any]) -> dict[object, str]:
    """By key or, in a task with a list of pictures, by position; the likeliest first."""
    pictures: dict[object, str] = {}
    for key, value in sorted(data.items(), key=lambda item: item[0] not in ("image", "video")):
        for place, address in enumerate(value) if isinstance(value, list) else [(key, value)]:
            if isinstance(address, str) and any(map(is_media_name, spellings(address))):
                pictures.setdefault(place, address)
    if not pictures:
        raise LabelError("it names no picture")
    return pictures


def _best_annotation(task: dict[str, Any]) -> Annotation | None:
    """The one marked as ground truth, else the last; None if nobody has labelled the task."""
    annotations = task.get("annotations") or task.get("completions") or []
    done = [each for each in annotations if not (is_set(each.get("was_cancelled")) or is_set(each.get("skipped")))]
    if not done:
        return None
    best = max(reversed(done), key=lambda annotation: is_set(annotation.get("ground_truth")))
    results = [{**result, **result.get("value", {})} for result in best["result"]]
    return Annotation(_id(best.get("id")), _joined((each.get("id", at), each) for at, each in enumerate(results)))


def _flat_annotation(task: dict[str, Any]) -> Annotation | None:
    """Here regions have no ids, and in CSV each list of them is JSON in a cell."""
    values = (parse_json(each) if isinstance(each, str) and each.startswith("[{") else each for each in task.values())
    results = [result for each in values if isinstance(each, list) for result in each if isinstance(result, dict)]
    if not results and not task.get("annotation_id"):
        return None
    regions = _joined((repr([result.get(key) for key in GEOMETRY]), result) for result in results)
    return Annotation(_id(task.get("annotation_id")), regions)


def _id(value: Any) -> float:
    return number(value) if is_number(str(value)) else 0


def _joined(results: Iterable[tuple[object, Region]]) -> list[Region]:
    """A shape and its label may be two results."""
    regions: dict[object, Region] = {}
    for key, result in results:
        regions.setdefault(key, {}).update(result)
    return list(regions.values())


def _records(pictures: dict[object, str], regions: list[Region], place: str) -> list[Record]:
    by_picture: dict[object, list[Region]] = defaultdict(list)
    for region in regions:
        by_picture[region.get("item_index", region.get("to_name"))].append(region)
    if len(pictures) == 1 or not set(by_picture) <= set(pictures):
        if len(pictures) > 1 and len(by_picture) > 1:
            raise LabelError(
                "it has several pictures, and does not say which has which regions; give each its own task"
            )
        by_picture = {next(iter(pictures)): regions}
    records = []
    for key, own in (by_picture or {next(iter(pictures)): []}).items():
        if tracks := [region for region in own if "sequence" in region]:
            records += tracked_frames(pictures[key], tracks)
            continue
        records.append(Record((pictures[key],)))
        for region in own:
            with records[-1].reading(f"a region of {place}"):
                add_region(records[-1], region)
    return records
