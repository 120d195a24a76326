"""Whether training may use mirrored or turned copies of the photos. It must be safe for every class, and help."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from exdet_trainer.data import Photo
from exdet_trainer.geometry import sizes

SAMPLE, LEAST_PER_CLASS, PER_PHOTO = 600, 30, 3  # objects that are compared; the last is of one class
SIDE = 66  # of a thumbnail
SHAPE_WEIGHT = 0.3  # of the box's aspect ratio in a signature, against its features
DISTANCE_TOLERANCE = 1.3  # how much farther from the rest of its class a changed object may lie
CLASS_TOLERANCE = 0.3  # the share of a class that may then look most like one other class
UPRIGHT_TOLERANCE = 0.72  # objects that can be told from their upside-down copies this often have a right way up
DOUBT = 1.5  # standard errors; so many are allowed a small class, or one of many would always fail by chance
_SAME_PHOTO = 9  # more than any distance between signatures, so that an object is never matched in its own photo


@dataclass(frozen=True)
class Symmetry:
    mirror: bool
    turn: bool  # by quarter turns


def find_symmetry(
    photos: Sequence[Photo], embed: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator, map_: Callable = map
) -> Symmetry:
    """`embed` turns grey thumbnails into a pretrained network's features, which know a head from a tail."""
    chosen = _sample(photos, rng)
    found = [(number, *item) for number, items in enumerate(map_(_thumbnails, chosen)) for item in items]
    if len({number for number, *_ in found}) < 2:
        return Symmetry(mirror=False, turn=False)
    owners, class_ids, shapes, pictures = (np.array(column) for column in zip(*found, strict=True))

    def signatures(changed: np.ndarray, changed_shapes: np.ndarray) -> np.ndarray:
        shape = SHAPE_WEIGHT * np.c_[np.cos(changed_shapes), np.sin(changed_shapes)]
        return np.hstack([_unit(embed(changed) - usual), shape]) / np.sqrt(1 + SHAPE_WEIGHT**2)

    usual = embed(pictures).mean(axis=(0, 1, 2))
    objects = _Objects(owners, class_ids, signatures(pictures, shapes))
    quarter, half = (signatures(np.rot90(pictures, turns, (1, 2)), shapes * (-1) ** turns) for turns in (1, 2))
    return Symmetry(
        mirror=objects.stay_themselves(signatures(pictures[:, :, ::-1], shapes)),
        turn=not objects.differ_from(half) and objects.stay_themselves(half) and objects.stay_themselves(quarter),
    )


@dataclass(frozen=True, eq=False)
class _Objects:
    owners: np.ndarray  # each one's photo
    class_ids: np.ndarray
    signatures: np.ndarray

    def stay_themselves(self, changed: np.ndarray) -> bool:
        """Whether each class's changed objects still lie near that class, and no more often nearest to another."""
        is_same_photo = self.owners[:, None] == self.owners
        both = [2 - 2 * each @ self.signatures.T + _SAME_PHOTO * is_same_photo for each in (self.signatures, changed)]
        for class_id in np.unique(self.class_ids):
            own = self.class_ids == class_id
            before, after = (self.class_ids[distances[own].argmin(axis=1), None] for distances in both)
            others = np.setdiff1d(after, [class_id])
            # Repeated shots of one object would make every change look strange, so the nearest eighth is passed over.
            near, far = (np.sort(distances[own][:, own])[:, own.sum() // 8] + 1e-3 for distances in both)
            if _exceeds(np.log(far / near), np.log(DISTANCE_TOLERANCE), 0.2):
                return False
            if _exceeds((after == others).astype(float) - (before == others), CLASS_TOLERANCE, 0.5):
                return False
        return True

    def differ_from(self, changed: np.ndarray) -> bool:
        """Whether the other photos show which of an object and its changed copy is the real one, in any class."""
        differences = self.signatures - changed
        peers = (self.class_ids[:, None] == self.class_ids) & (self.owners[:, None] != self.owners)
        is_told = (differences * (peers @ differences)).sum(axis=1) > 0
        by_class = (is_told[self.class_ids == class_id] for class_id in np.unique(self.class_ids))
        may_be_upright = not _exceeds(
            ~is_told, 1 - UPRIGHT_TOLERANCE, 0.5
        )  # a wrong turn costs more than a right one gains
        return may_be_upright or any(_exceeds(own, UPRIGHT_TOLERANCE, 0.5) for own in by_class)


def _exceeds(values: np.ndarray, limit: float, least_spread: float) -> bool:
    """Whether the mean of any column is over the limit, beyond doubt."""
    error = np.maximum(values.std(axis=0), least_spread) / len(values) ** 0.5
    return bool(np.any(values.mean(axis=0) - DOUBT * error > limit))


def _sample(photos: Sequence[Photo], rng: np.random.Generator) -> list[tuple[Photo, list[int]]]:
    """Photos with some of their boxes' rows, so that a rare class is looked at as closely as a common one."""
    classes = {class_id for photo in photos for class_id in photo.class_ids[~photo.ignore].tolist()}
    most, chosen = max(min(SAMPLE // max(len(classes), 1), SAMPLE // 3), LEAST_PER_CLASS), []
    taken: Counter[int] = Counter()
    for photo in (photos[index] for index in rng.permutation(len(photos))):
        rows: list[int] = []
        for class_id in np.unique(photo.class_ids[~photo.ignore]).tolist():
            own = np.flatnonzero((photo.class_ids == class_id) & ~photo.ignore)[
                : min(PER_PHOTO, most - taken[class_id])
            ]
            rows += own.tolist()
            taken[class_id] += len(own)
        chosen += [(photo, rows)] if rows else []
    return chosen


def _thumbnails(chosen: tuple[Photo, list[int]]) -> list[tuple[int, float, np.ndarray]]:
    photo, rows = chosen
    shrink = int(2 ** np.clip(np.floor(np.log2(sizes(photo.boxes[rows]).min() / SIDE)), 0, 3))
    grey, found = cv2.cvtColor(photo.read(shrink), cv2.COLOR_BGR2GRAY), []
    for box, class_id in zip(photo.boxes[rows], photo.class_ids[rows], strict=True):
        left, top, right, bottom = np.rint(np.maximum(box / shrink, 0)).astype(int)
        if (crop := grey[top:bottom, left:right]).size:
            shape = float(np.log(crop.shape[1] / crop.shape[0]))
            found.append((int(class_id), shape, cv2.resize(crop, (SIDE, SIDE), interpolation=cv2.INTER_AREA)))
    return found


def _unit(values: np.ndarray) -> np.ndarray:
    rows = values.reshape(len(values), -1)
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6)
