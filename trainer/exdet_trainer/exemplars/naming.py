"""How a detection finds the exemplar that it is most like."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from exdet.layout import REGION_BYTES
from exdet_export.classifier import Measure, Stage
from exdet_trainer.data import Photo
from exdet_trainer.data.provenance import origin_of
from exdet_trainer.exemplars.measures import prototype_distance, whole_regions
from exdet_trainer.exemplars.selection import Objects
from exdet_trainer.geometry import sizes

PROTOTYPE_REGIONS = 760  # in all, at 22 bytes each
NEIGHBOURS = 4
APPEARANCE_WEIGHT = 6  # against the runtime's weight for shape


def bare_stage(objects: Objects, row: int, prototype: tuple[Measure, ...], photos: Sequence[Photo]) -> Stage:
    """An exemplar without weak classifiers. With no `prototype` it is not even that, and only holds plain tests."""
    sample = objects.samples[row]
    class_id, aspect = int(sample["class_id"]), float(np.divide(*sizes(sample["box"])))
    if not prototype:
        return Stage(class_id, aspect, {}, [], 0)
    photo, box = photos[sample["origin"][0]], sample["origin"][1]
    origin = origin_of(photo, photo.boxes[box].tolist())
    typical = max(float(prototype_distance(prototype, objects.descriptors).mean()), 1)
    return Stage(class_id, aspect, origin, [], typical, prototype=prototype)


def with_mean_prototypes(stages: list[Stage], rows: np.ndarray, objects: Objects) -> list[Stage]:
    """Name detections by whole regions. The few tested channels tell objects from background, but hardly views.

    Each exemplar is averaged with the objects most like it, so that its own lighting and background count for less.
    """
    variances = objects.descriptors.var(axis=0).reshape(-1, REGION_BYTES).sum(axis=1)
    regions = np.argsort(-variances, kind="stable")[: max(PROTOTYPE_REGIONS // len(stages), 1)].tolist()
    count = min(NEIGHBOURS, len(objects.samples) // len(rows) + 1)
    neighbours = np.argsort(objects.distances(rows), kind="stable")[:, :count]
    means = [whole_regions(np.rint(objects.descriptors[each].mean(axis=0)).astype(np.uint8)) for each in neighbours]
    prototypes = [tuple(mean[region] for region in regions) for mean in means]
    typical = float(np.mean([prototype_distance(prototype, objects.descriptors) for prototype in prototypes]))
    return [
        replace(stage, prototype=prototype, typical_distance=max(typical / APPEARANCE_WEIGHT, 1))
        for stage, prototype in zip(stages, prototypes, strict=True)
    ]
