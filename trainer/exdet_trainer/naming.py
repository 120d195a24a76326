"""How a detection finds the exemplar that it is most like."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from exdet.layout import REGION_BYTES
from exdet_export.classifier import Measure, Stage
from exdet_trainer.data import Photo
from exdet_trainer.geometry import sizes
from exdet_trainer.measures import apart, whole_regions
from exdet_trainer.selection import Objects

PORTRAIT_REGIONS = 760  # in all, at 22 bytes each
NEIGHBOURS = 4
LOOKS_WEIGHT = 6  # against the runtime's weight for shape


def bare_stage(objects: Objects, row: int, likeness: tuple[Measure, ...], photos: Sequence[Photo]) -> Stage:
    """An exemplar without weak classifiers. With no `likeness` it is not even that, and only holds plain tests."""
    sample = objects.samples[row]
    class_id, aspect = int(sample["class_id"]), float(np.divide(*sizes(sample["box"])))
    if not likeness:
        return Stage(class_id, aspect, {}, [], 0)
    photo, box = photos[sample["origin"][0]], sample["origin"][1]
    origin = {"photo": photo.name, "box": [round(edge, 1) for edge in photo.boxes[box].tolist()]}
    typical = max(float(apart(likeness, objects.descriptors).mean()), 1)
    return Stage(class_id, aspect, origin, [], typical, likeness=likeness)


def with_portraits(stages: list[Stage], rows: np.ndarray, objects: Objects) -> list[Stage]:
    """Name detections by whole regions. The few lanes that are tested tell objects from background, but hardly views.

    Each exemplar is averaged with the objects most like it, so that its own lighting and background count for less.
    """
    variances = objects.descriptors.var(axis=0).reshape(-1, REGION_BYTES).sum(axis=1)
    regions = np.argsort(-variances, kind="stable")[: max(PORTRAIT_REGIONS // len(stages), 1)].tolist()
    kin = np.argsort(objects.unlikeness(rows), kind="stable")[
        :, : min(NEIGHBOURS, len(objects.samples) // len(rows) + 1)
    ]
    portraits = [whole_regions(np.rint(objects.descriptors[each].mean(axis=0)).astype(np.uint8)) for each in kin]
    likenesses = [tuple(portrait[region] for region in regions) for portrait in portraits]
    typical = float(np.mean([apart(likeness, objects.descriptors) for likeness in likenesses]))
    return [
        replace(stage, likeness=likeness, typical_distance=max(typical / LOOKS_WEIGHT, 1))
        for stage, likeness in zip(stages, likenesses, strict=True)
    ]
