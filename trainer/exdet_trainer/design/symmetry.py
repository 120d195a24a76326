"""Whether mirrored or turned copies of the objects are like the objects themselves, so that training may use them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from exdet_trainer.data import Photo
from exdet_trainer.geometry import sizes

SAMPLE, PER_PHOTO = 400, 3  # objects that are compared
SIDE, GRID = 24, 6  # a thumbnail's pixels, and the cells in which its edges are pooled
SHAPE_WEIGHT = 0.5  # of the box's aspect ratio in a signature, against its edges
# How much farther from the other objects a changed one may lie. Upright objects are often nearly symmetric, and a
# wrong rotation harms more than a wrong mirror image, so rotations must pass a stricter test.
MIRROR_TOLERANCE, QUARTER_TURN_TOLERANCE, HALF_TURN_TOLERANCE = 1.25, 1.15, 1.04
CLASS_TOLERANCE = 0.25  # the share of objects whose nearest neighbour may then be of another class
_SAME_PHOTO = 9  # more than any distance between signatures, so that an object is never matched in its own photo


@dataclass(frozen=True)
class Symmetry:
    mirror: bool
    turn: bool  # by quarter turns


def find_symmetry(photos: Sequence[Photo], rng: np.random.Generator, map_: Callable = map) -> Symmetry:
    """A change is safe when a changed object still lies as close to the other photos' objects, and to its own class."""
    labelled = [photo for photo in photos if (~photo.ignore).any()]
    chosen = [labelled[index] for index in rng.permutation(len(labelled))[: SAMPLE // 2]]
    found = [(number, *item) for number, items in enumerate(map_(_thumbnails, chosen)) for item in items][:SAMPLE]
    if len({number for number, *_ in found}) < 2:
        return Symmetry(mirror=False, turn=False)
    owner, class_ids, shapes, pictures = (np.array(column) for column in zip(*found, strict=True))
    originals = _signatures(pictures, shapes)

    def fit(changed: np.ndarray, changed_shapes: np.ndarray) -> tuple[float, float]:
        distances = 2 - 2 * _signatures(changed, changed_shapes) @ originals.T + _SAME_PHOTO * (owner[:, None] == owner)
        # Repeated shots of one object would make every change look strange, so the nearest eighth is passed over.
        distance = np.sort(distances, axis=1)[:, len(distances) // 8].mean()
        return float(distance), float((class_ids[distances.argmin(axis=1)] == class_ids).mean())

    distance, agreement = fit(pictures, shapes)

    def is_safe(changed: np.ndarray, changed_shapes: np.ndarray, tolerance: float) -> bool:
        new_distance, new_agreement = fit(changed, changed_shapes)
        return new_distance <= tolerance * distance + 1e-4 and new_agreement >= agreement - CLASS_TOLERANCE

    half, quarter = pictures[:, ::-1, ::-1], np.rot90(pictures, axes=(1, 2))
    turn = is_safe(half, shapes, HALF_TURN_TOLERANCE) and is_safe(quarter, -shapes, QUARTER_TURN_TOLERANCE)
    return Symmetry(mirror=is_safe(pictures[:, :, ::-1], shapes, MIRROR_TOLERANCE), turn=turn)


def _thumbnails(photo: Photo) -> list[tuple[int, float, np.ndarray]]:
    rows = np.flatnonzero(~photo.ignore)[:PER_PHOTO]
    shrink = int(2 ** np.clip(np.floor(np.log2(sizes(photo.boxes[rows]).min() / SIDE)), 0, 3))
    grey, found = cv2.cvtColor(photo.read(shrink), cv2.COLOR_BGR2GRAY), []
    for box, class_id in zip(photo.boxes[rows], photo.class_ids[rows], strict=True):
        left, top, right, bottom = np.rint(np.maximum(box / shrink, 0)).astype(int)
        if (crop := grey[top:bottom, left:right]).size:
            shape = float(np.log(crop.shape[1] / crop.shape[0]))
            found.append((int(class_id), shape, cv2.resize(crop, (SIDE, SIDE), interpolation=cv2.INTER_AREA)))
    return found


def _signatures(pictures: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Unit vectors of coarse oriented edges, with the box's shape."""
    down, across = np.gradient(pictures.astype(np.float32), axis=(1, 2))
    edges = np.abs(np.stack([across, down, (across + down) * 0.707, (across - down) * 0.707], axis=-1))
    edges = np.sqrt(edges.reshape(len(edges), GRID, SIDE // GRID, GRID, SIDE // GRID, 4).mean(axis=(2, 4)))
    edges = edges.reshape(len(edges), -1)
    edges -= edges.mean(axis=1, keepdims=True)
    edges /= np.linalg.norm(edges, axis=1, keepdims=True) + 1e-6
    return np.c_[edges, SHAPE_WEIGHT * np.cos(shapes), SHAPE_WEIGHT * np.sin(shapes)] / np.sqrt(1 + SHAPE_WEIGHT**2)
