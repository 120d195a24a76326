"""From inspected records to photos: one list of classes, and each picture and box once."""

from collections.abc import Iterable

import numpy as np

from exdet.text import printable
from exdet_trainer.data.checking.inspection import Inspection
from exdet_trainer.data.dataset import Dataset, Problem
from exdet_trainer.data.labels.records import Box
from exdet_trainer.data.photo import Photo
from exdet_trainer.data.wording import folded, listed, natural_order

NAMELESS = "object"


def assemble(inspections: list[Inspection], problems: list[Problem], notes: list[str]) -> Dataset:
    notes = [*notes, *_name_the_nameless(inspections)]
    pictures = _merged(inspections)
    spellings: dict[str, dict[str, None]] = {}
    ids: dict[str, int | str] = {}
    for box in (box for picture in pictures for box in picture.boxes):
        if box.label is not None and not box.ignore:
            spellings.setdefault(folded(box.label), {})[printable(box.label)] = None
            if box.category_id is not None:
                ids.setdefault(folded(box.label), box.category_id)
    keys = sorted(spellings, key=natural_order)
    names = [next(iter(spellings[key])) for key in keys]
    for key in keys:
        if len(spellings[key]) > 1:
            notes.append(f"{listed(spellings[key])} are taken as one class")
    category_ids = {name: ids[key] for key, name in zip(keys, names, strict=True) if key in ids}
    class_ids = {key: class_id for class_id, key in enumerate(keys)}
    # With no class, an ignored region has nowhere to go, and its photo is no background either.
    photos = [_photo(picture, class_ids) for picture in pictures if keys or not picture.boxes]
    return Dataset(photos, names, problems, notes, category_ids)


def _name_the_nameless(inspections: list[Inspection]) -> list[str]:
    """Crops and OpenCV's lists have no classes. Beside a single named class, they are more of it."""
    named = {folded(box.label): box.label for each in inspections for box in each.boxes if box.label}
    nameless = [each for each in inspections if any(box.label == "" for box in each.boxes)]
    name = next(iter(named.values())) if len(named) == 1 else NAMELESS
    for each in nameless:
        each.boxes = [box._replace(label=name) if box.label == "" else box for box in each.boxes]
    photos = listed(each.record.name for each in nameless)
    return [printable(f"boxes without a class are taken as {name} ({photos})")] if named and nameless else []


def _merged(inspections: Iterable[Inspection]) -> list[Inspection]:
    """Two files may label one picture, with different classes or with the same boxes again."""
    pictures: dict[object, Inspection] = {}
    for inspection in inspections:
        first = pictures.setdefault((inspection.record.path, inspection.record.frame), inspection)
        if first is not inspection and first.upright == inspection.upright:
            first.boxes += [box for box in inspection.boxes if not any(_same(box, known) for known in first.boxes)]
    return list(pictures.values())


def _same(box: Box, other: Box) -> bool:
    """Formats disagree by a pixel about where a box starts."""
    close = all(abs(a - b) <= 1.5 for a, b in zip(box.corners, other.corners, strict=True))
    return close and folded(box.label or "") == folded(other.label or "")


def _photo(picture: Inspection, class_ids: dict[str, int]) -> Photo:
    rows = []
    for box in picture.boxes:
        class_id = None if box.label is None else class_ids.get(folded(box.label))
        # A region whose class has no object to learn is ignored by every class.
        rows += [(*box.corners, i, box.ignore) for i in (class_ids.values() if class_id is None else [class_id])]
    table = np.array(list(dict.fromkeys(rows)), np.float32).reshape(-1, 6)
    record = picture.record
    return Photo(
        record.path,
        record.name if record.frame is None else f"{record.name}#{record.frame}",
        *picture.size,
        boxes=table[:, :4].copy(),
        class_ids=table[:, 4].astype(np.int32),
        ignore=table[:, 5].astype(bool),
        image_id=record.image_id,
        frame=record.frame,
        upright=picture.upright,
        thumbnail=picture.thumbnail,
    )
