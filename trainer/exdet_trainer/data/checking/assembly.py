"""From inspected records to photos: one list of classes, and each picture and box once."""

from collections import Counter, defaultdict

import numpy as np

from exdet.folders import natural_order
from exdet.text import printable
from exdet_trainer.data.checking.inspection import Inspection
from exdet_trainer.data.checking.merging import merged
from exdet_trainer.data.dataset import Dataset, Problem
from exdet_trainer.data.photo import Photo
from exdet_trainer.data.wording import class_key, listed

NAMELESS = "object"


def assemble(inspections: list[Inspection], problems: list[Problem], notes: list[str]) -> Dataset:
    notes = [*notes, *_name_the_nameless(inspections)]
    pictures = list(merged(inspections))
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    ids: dict[str, int | str] = {}
    ignored: dict[str, str] = {}
    labels = Counter((box.label, box.ignore, box.category_id) for each in pictures for box in each.boxes)
    for (label, ignore, category_id), count in labels.items():
        if label is not None and ignore:
            ignored.setdefault(class_key(label), printable(label))
        elif label is not None:
            spellings[class_key(label)][printable(label)] += count
            if category_id is not None:
                ids.setdefault(class_key(label), category_id)
    if unlearned := [label for key, label in ignored.items() if key not in spellings]:
        notes.append(f"every box of {listed(unlearned)} is marked as a crowd, difficult or ignored, so none is learned")
    keys = sorted(spellings, key=natural_order)
    names = [spellings[key].most_common(1)[0][0] for key in keys]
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
    read = [each for each in inspections if not each.record.superseded]
    named = {
        class_key(label): label for label in dict.fromkeys(box.label for each in read for box in each.boxes) if label
    }
    nameless = [each for each in inspections if any(box.label == "" for box in each.boxes)]
    name = next(iter(named.values())) if len(named) == 1 else NAMELESS
    for each in nameless:
        each.boxes = [box._replace(label=name) if box.label == "" else box for box in each.boxes]
    photos = listed(each.record.name for each in nameless if not each.record.superseded)
    return [printable(f"boxes without a class are taken as {name} ({photos})")] if named and photos else []


def _photo(picture: Inspection, class_ids: dict[str, int]) -> Photo:
    rows = []
    for box in picture.boxes:
        class_id = None if box.label is None else class_ids.get(class_key(box.label))
        # A region whose class has no object to learn is ignored by every class.
        rows += [(*box.corners, i, box.ignore) for i in (class_ids.values() if class_id is None else [class_id])]
    for mark in picture.marks:  # a lane's line is no object, but a skeleton of a class that has boxes is one
        if (class_id := class_ids.get(class_key(mark.label))) is not None:
            rows.append((*mark.corners, class_id, True))
    table = np.array(list(dict.fromkeys(rows)), np.float32).reshape(-1, 6)
    record, preview = picture.record, picture.preview
    assert preview
    return Photo(
        record.path,
        record.name if record.frame is None else f"{record.name}#{record.frame}",
        *preview.size,
        boxes=table[:, :4].copy(),
        class_ids=table[:, 4].astype(np.int32),
        ignore=table[:, 5].astype(bool),
        image_id=record.image_id,
        frame=record.frame,
        upright=picture.upright,
        thumbnail=preview.thumbnail,
        model_labelled=record.model_labelled,
    )
