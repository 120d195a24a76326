"""Which of an image's labels count, and how other boxes lie among them."""

from dataclasses import dataclass

import numpy as np

from exdet_trainer.augment.image import LabelledImage
from exdet_trainer.geometry import areas, intersection, iou, sizes

POSITIVE_IOU, NEGATIVE_IOU = 0.5, 0.35  # a box in between is neither an object nor background
LEAST_VISIBLE = 0.7  # of an object cut by the image's edge
SIZE_SLACK = 0.8  # an object down to this share of the least size searched should still be found
IGNORED_INSIDE, IGNORED_IOU = 0.5, 0.25  # a box that lies this far on a label that does not count is not background
PART_INSIDE = 0.7
PAIRS_AT_ONCE = 1 << 19  # bounds the memory where boxes cluster


@dataclass(frozen=True, eq=False)
class Match:
    target: np.ndarray  # the row of the object that each box overlaps most
    iou: np.ndarray  # with that object; 0 where there is none
    is_ignored: np.ndarray
    is_part: np.ndarray  # lies mostly inside an object


def targets_of(image: LabelledImage, min_size: float) -> np.ndarray:
    """Which of an image's boxes a model should find. The others are neither objects nor background."""
    frame = np.array([0, 0, *image.pixels.shape[1::-1]], np.float32)
    is_visible = intersection(image.boxes, frame) >= LEAST_VISIBLE * areas(image.boxes)
    return ~image.ignore & is_visible & (sizes(image.boxes)[:, 1] >= SIZE_SLACK * min_size)


def match(boxes: np.ndarray, image: LabelledImage, is_target: np.ndarray) -> Match:
    parts = np.array_split(boxes, len(boxes) * len(image.boxes) // PAIRS_AT_ONCE + 1)
    return Match(*map(np.concatenate, zip(*(_matched(part, image, is_target) for part in parts), strict=True)))


def _matched(boxes: np.ndarray, image: LabelledImage, is_target: np.ndarray) -> tuple[np.ndarray, ...]:
    ious, inside = iou(boxes[:, None], image.boxes), intersection(boxes[:, None], image.boxes) / areas(boxes)[:, None]
    with_targets = np.c_[ious * is_target, np.zeros(len(boxes))]
    is_ignored = (((inside > IGNORED_INSIDE) | (ious > IGNORED_IOU)) & ~is_target).any(axis=1)
    is_part = ((inside > PART_INSIDE) & is_target).any(axis=1)
    return with_targets.argmax(axis=1), with_targets.max(axis=1), is_ignored, is_part
