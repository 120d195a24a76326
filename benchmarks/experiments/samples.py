"""Crops of objects, and of the focus of attention's false alarms, in the paper's numbers."""

from typing import NamedTuple

import cv2
import numpy as np

from exdet_trainer.geometry import areas, around, centres, intersection, sizes
from experiments.detectors import detector_of

MARGIN = 1.25  # a crop's side, over its box's
ALARMS_PER_PHOTO = 5  # its strongest


class Numbers(NamedTuple):
    title: str
    crop: tuple[int, int]
    train: tuple[int, int]  # objects, the candidates among them, and background
    test: tuple[int, int]
    sfec: int  # exemplars
    mfec: tuple[int, int]  # exemplars, and stumps on each


PAPER = {
    "inria": Numbers("people", (48, 128), (1200, 1000), (800, 800), 30, (25, 30)),
    "kitti_cars": Numbers("vehicles", (96, 56), (600, 800), (400, 800), 35, (30, 25)),
}


class Pool(NamedTuple):
    objects: np.ndarray
    misplaced: np.ndarray  # the same objects, badly cropped
    alarms: np.ndarray

    def draw(self, counts, rng, objects=None):
        """Crops and labels. Mirror images are used only when the objects run out."""
        objects = rng.permutation(self.objects if objects is None else objects)
        parts = np.concatenate([objects, objects[:, :, ::-1]])[: counts[0]], rng.permutation(self.alarms)[: counts[1]]
        return np.concatenate(parts), np.repeat([1, 0], [len(part) for part in parts])


def pools(subject):
    """For training, for choosing settings, and for testing. The second is a part of the first, split by photo."""
    focus, photos, test = detector_of(subject.focus_alone()), subject.train.photos, subject.test.photos
    backgrounds = [photo for photo in photos if not len(photo.boxes)]
    has_enough = len(backgrounds) > len(photos) / 3
    if has_enough:  # these are safe, while labelled photos also hold objects that have no label
        cut = len(backgrounds) * 3 // 5
        photos, test = [p for p in photos if len(p.boxes)] + backgrounds[:cut], [*test, *backgrounds[cut:]]
    rng, size = np.random.default_rng(0), PAPER[subject.name].crop

    def pool(photos):
        parts = [_crops(photo, None if has_enough and len(photo.boxes) else focus, size, rng) for photo in photos]
        return Pool(*(np.array([crop for part in column for crop in part]) for column in zip(*parts, strict=True)))

    is_held = np.arange(len(photos)) // 20 % 3 == 2  # in runs, since neighbours may show one scene
    fitted, held = (
        pool([photo for photo, held in zip(photos, is_held, strict=True) if held == side]) for side in (0, 1)
    )
    return Pool(*map(np.concatenate, zip(fitted, held, strict=True))), (fitted, held), pool(test)


def _crops(photo, focus, size, rng):
    image, boxes, alarms = photo.read(), photo.boxes[~photo.ignore], []
    if focus:
        found = focus(image, threshold=0).xyxy
        inside = intersection(found[:, None], photo.boxes) / np.minimum(areas(found)[:, None], areas(photo.boxes))
        alarms = found[inside.max(axis=1, initial=0) < 0.3][:ALARMS_PER_PHOTO]
    shifts, stretches = rng.uniform(-1, 1, (2, len(boxes), 2))
    misplaced = around(centres(boxes) + shifts * [0.2, 0.1] * sizes(boxes), sizes(boxes) * 1.2**stretches)
    return [[_cut(image, box, size) for box in each] for each in (boxes, misplaced, alarms)]


def _cut(image, box, size):
    sides = np.maximum(np.rint(MARGIN * sizes(box)), 1).astype(int).tolist()
    crop = cv2.getRectSubPix(image, sides, (centres(box) - 0.5).tolist())
    return cv2.resize(crop, size, interpolation=cv2.INTER_AREA if sides[1] > size[1] else cv2.INTER_LINEAR)
