"""Inspecting all the records of one argument."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from exdet.parallel import core_count, ordered_map
from exdet_trainer.data.checking.box_layout import settle_layout
from exdet_trainer.data.checking.inspection import Inspection, check_boxes, preview
from exdet_trainer.data.checking.orientation import settle_orientation
from exdet_trainer.data.dataset import Problem
from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.values import LabelError

BATCH = 32  # pictures that a thread takes at a time


def inspect_all(records: list[Record], exif: str, context: Context) -> list[Inspection]:
    """What is wrong with any is added to the context's problems."""
    inspections = [Inspection(record, record.upright if exif == "auto" else exif == "apply") for record in records]
    _decode(inspections)
    for of_a_format in _grouped(inspections if exif == "auto" else [], lambda each: each.record.format):
        settle_orientation(of_a_format)
    context.notes += filter(None, map(settle_layout, _grouped(inspections, lambda each: each.record.source)))
    for each in inspections:
        check_boxes(each, exif)
    read = (each for each in inspections if not each.record.superseded)
    problems = [Problem(each.record.name, cause) for each in read for cause in each.problems]
    context.problems += problems
    if not any(each.usable for each in inspections):
        causes = problems or context.problems
        raise LabelError(f"no photo is usable: {causes[0]}" if causes else "it holds no pictures or videos")
    return inspections


def _decode(inspections: list[Inspection]) -> None:
    """Each picture once. A video's frames go to one thread, in order, so that it is decoded once too."""
    pictures = _grouped(inspections, lambda each: (each.record.path, each.record.frame, each.upright))
    stills = [same for same in pictures if same[0].record.frame is None]
    frames = [same for same in pictures if same[0].record.frame is not None]
    frames.sort(key=lambda same: (same[0].record.path, same[0].record.frame))

    def decode(batch: list[list[Inspection]]) -> None:
        for same in batch:
            result = preview(same[0].record, same[0].upright)
            for each in same:
                if isinstance(result, str):
                    each.leave_out(result)
                else:
                    each.preview = result

    with ordered_map(core_count()) as map_:
        list(map_(decode, [frames, *(stills[start : start + BATCH] for start in range(0, len(stills), BATCH))]))


def _grouped(inspections: Iterable[Inspection], key: Callable[[Inspection], object]) -> list[list[Inspection]]:
    groups = defaultdict(list)
    for each in inspections:
        groups[key(each)].append(each)
    return list(groups.values())
