"""Matching a data set's classes with a model's."""

from dataclasses import replace

import numpy as np

from exdet.errors import ExdetError
from exdet.model import Model
from exdet.text import printable
from exdet_trainer.data import Dataset, Photo
from exdet_trainer.data.wording import folded, listed


def match_classes(dataset: Dataset, model_names: list[str], *, strict: bool = False) -> Dataset:
    """The data set in the model's classes, matched by name in any letter case, with notes on what did not match.

    With `strict`, a class that the model lacks is an error.
    """
    model_ids = {folded(printable(name)): class_id for class_id, name in enumerate(model_names)}
    new_ids = [model_ids.get(folded(name), -1) for name in dataset.class_names]
    notes = []
    if strict and -1 in new_ids:
        ours, theirs = listed(model_names, 8), dataset.class_names[new_ids.index(-1)]
        raise ExdetError(printable(f"the model finds {ours}, not {theirs}: rename that class, or use add_classes"))
    if new_ids == [-1] and len(model_names) == 1:
        new_ids = [0]
        notes.append(f"the model's only class, {model_names[0]}, is taken for the data's {dataset.class_names[0]}")
    elif new_ids and max(new_ids) < 0:
        ours, theirs = listed(model_names, 8), listed(dataset.class_names, 8)
        raise ExdetError(printable(f"the model finds {ours}, but the data has {theirs}: rename the data's classes"))
    matched = list(zip(dataset.class_names, new_ids, strict=True))
    if unknown := [name for name, new_id in matched if new_id < 0]:
        notes.append(f"not measured, as the model has no such class: {listed(unknown, 8)}")
    if new_ids and (absent := [name for class_id, name in enumerate(model_names) if class_id not in new_ids]):
        notes.append(f"not in the mean, as the data has no such objects: {listed(absent, 8)}")
    known_ids = dataset.category_ids
    return replace(
        dataset,
        photos=[_renumbered(photo, np.array(new_ids, np.int32)) for photo in dataset.photos],
        class_names=model_names,
        notes=list(dict.fromkeys([*dataset.notes, *map(printable, notes)])),
        category_ids={
            model_names[new_id]: known_ids[name] for name, new_id in matched if new_id >= 0 and name in known_ids
        },
    )


def main_part(model: Model, dataset: Dataset) -> Model:
    """The part whose classes have most of the objects, in a data set that has been matched with the model."""
    counts = dict(zip(dataset.class_names, dataset.object_counts().tolist(), strict=True))
    return max(model.parts, key=lambda part: sum(counts.get(name, 0) for name in part.class_names))


def _renumbered(photo: Photo, new_ids: np.ndarray) -> Photo:
    class_ids = new_ids[photo.class_ids]
    kept = class_ids >= 0
    return replace(photo, boxes=photo.boxes[kept], class_ids=class_ids[kept], ignore=photo.ignore[kept])
