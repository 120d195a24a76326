"""Gather the cells of windows on objects and on background, which the stumps learn from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exdet.model import Model
from exdet_export.cascade import Window
from exdet_trainer.augment.image import LabelledImage
from exdet_trainer.cascade.scan import Scan
from exdet_trainer.design.shapes import SHAPE_TOLERANCE, Anchor
from exdet_trainer.geometry import centres, sizes
from exdet_trainer.mining.matching import match, targets_of

# Under the exemplar stages' limit: whole cells place an object coarsely, so a nearer window looks like a positive.
NEGATIVE_IOU = 0.3
SCALE_TOLERANCE = 0.15  # in log size; over half the step between levels, so every object fits one
MOST_POSITIVES, MOST_NEGATIVES = 12_000, 24_000


@dataclass(frozen=True, eq=False)
class Samples:
    """Those of one window shape, as `Scan.cells` gives them."""

    positives: np.ndarray
    negatives: np.ndarray


def gather_samples(
    model: Model,
    windows: Sequence[Window],
    anchors: Sequence[Anchor],
    hard: bool,
    image: LabelledImage,
    quota: int,
    rng: np.random.Generator,
) -> list[Samples]:
    """For each window: the objects, and up to `quota` negatives, which are proposals if `hard` and otherwise random."""
    scan, is_target = Scan(model, image.pixels), targets_of(image, model.header["min_size"])
    grids, places = scan.proposed() if hard else _random_windows(scan, 2 * quota * len(windows), rng)
    found = match(scan.boxes(grids, places), image, is_target)
    is_negative, samples = (found.iou < NEGATIVE_IOU) & ~found.is_ignored, []
    for window_id, (window, anchor) in enumerate(zip(windows, anchors, strict=True)):
        is_own = scan.grids["window_id"] == window_id
        negatives = rng.permutation(np.flatnonzero(is_negative & is_own[grids])[: 2 * quota])[:quota]
        rivals = [w.aspect for w, other in zip(windows, anchors, strict=True) if other.class_ids == anchor.class_ids]
        objects = image.boxes[is_target & np.isin(image.class_ids, anchor.class_ids)]
        positives = _windows_on(scan, np.flatnonzero(is_own), objects, window.aspect, rivals)
        samples.append(Samples(scan.cells(window, *positives), scan.cells(window, grids[negatives], places[negatives])))
    return samples


def _random_windows(scan: Scan, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Coarse levels get more than their share, or they would hardly come up."""
    chances = np.sqrt(scan.extents.prod(axis=1))
    grids = rng.choice(len(chances), count, p=chances / chances.sum()) if len(chances) else np.empty(0, int)
    return grids, rng.integers(scan.extents[grids])


def _windows_on(
    scan: Scan, grids: np.ndarray, objects: np.ndarray, aspect: float, rivals: list[float]
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest window to each object of about this shape, on each level of about its size."""
    logs = np.log(sizes(objects))
    shapes = logs[:, 0] - logs[:, 1]
    misfit, least_misfit = np.abs(shapes - math.log(aspect)), np.abs(shapes[:, None] - np.log(rivals)).min(axis=1)
    fits = (misfit < math.log(SHAPE_TOLERANCE)) | (misfit <= least_misfit + 1e-6)
    # The long side says more about an object's scale than the short one.
    weights = np.array([aspect, 1 / aspect]) / (aspect + 1 / aspect)
    scale_error = np.abs((logs[:, None] - np.log(scan.object_sizes[grids])) @ weights)
    rows, columns = np.nonzero(fits[:, None] & (scale_error < SCALE_TOLERANCE))
    grids = grids[columns]
    places = np.rint((centres(objects)[rows] - scan.first_centres[grids]) / scan.cell[grids]).astype(int)
    inside = ((places >= 0) & (places < scan.extents[grids])).all(axis=1)
    return grids[inside], places[inside]


def pooled(parts: Sequence[Samples], rng: np.random.Generator) -> Samples:
    def some(arrays: list[np.ndarray], most: int) -> np.ndarray:
        share = most / max(sum(map(len, arrays)), 1)
        return np.concatenate(arrays if share >= 1 else [array[rng.random(len(array)) < share] for array in arrays])

    positives = some([part.positives for part in parts], MOST_POSITIVES)
    return Samples(positives, some([part.negatives for part in parts], MOST_NEGATIVES))
