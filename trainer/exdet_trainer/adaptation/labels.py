"""What new labels say about a finished model's classes, and what they leave unsaid."""

import os
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from exdet.errors import ExdetError
from exdet.text import printable
from exdet_trainer.data import Dataset, Photo
from exdet_trainer.data.wording import folded, listed

NEAR_MATCH = 0.75  # difflib's ratio: one wrong letter in four


def new_classes(known: Sequence[str], dataset: Dataset, confirmed: Sequence[str] = ()) -> list[str]:
    """The data's classes that are not `known`. One that looks misspelt is an error, unless it is `confirmed`."""
    names, sure = {folded(printable(name)): name for name in known}, set(map(folded, confirmed))
    commonest_first = [dataset.class_names[index] for index in np.argsort(-dataset.object_counts(), kind="stable")]
    new = [name for name in commonest_first if folded(name) not in names]
    if stray := sure - set(map(folded, new)):
        cause = "the model has that class already" if stray & names.keys() else "the data has no such class"
        raise ExdetError(printable(f"cannot add {listed(sorted(stray))}: {cause}; leave it out of --add"))
    for name in new:
        if folded(name) not in sure and (near := get_close_matches(folded(name), names, 1, NEAR_MATCH)):
            remedy = f"rename it in the labels; or, if it is another class, give --add {name}"
            raise ExdetError(printable(f"the data's class {name} looks like {names[near[0]]}, misspelt: {remedy}"))
        names[folded(name)] = name
    return [name for name in dataset.class_names if name in new]


def with_classes(dataset: Dataset, names: Sequence[str]) -> Dataset:
    """Objects of any other class become background. What is marked as ignored stays so."""
    new_ids = np.array([names.index(name) if name in names else -1 for name in dataset.class_names], np.int32)

    def renumbered(photo: Photo) -> Photo:
        class_ids = new_ids[photo.class_ids]
        kept = (class_ids >= 0) | photo.ignore
        return replace(photo, boxes=photo.boxes[kept], class_ids=class_ids[kept].clip(0), ignore=photo.ignore[kept])

    return replace(dataset, photos=list(map(renumbered, dataset.photos)), class_names=list(names))


def are_negatives(dataset: Dataset) -> np.ndarray:
    """Which photos are known to hold no object of any class. Labels speak only of the classes that they name."""
    given = [Path(os.path.abspath(path)) for path in dataset.source.negatives]  # noqa: PTH100 (as the photos' are)
    has_labels = any(len(photo.boxes) for photo in dataset.photos)
    return np.array([not has_labels or any(map(photo.path.is_relative_to, given)) for photo in dataset.photos])
