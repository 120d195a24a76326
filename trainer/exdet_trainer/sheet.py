"""One training picture with its labels, and the ways in which it is varied."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from exdet_trainer.geometry import around, centres, sizes

HIDDEN = 0.25  # the share of objects with something in front


@dataclass(frozen=True, eq=False)
class Sheet:
    image: np.ndarray
    boxes: np.ndarray  # (n, 4) in the image's pixels
    class_ids: np.ndarray
    ignore: np.ndarray
    origins: np.ndarray  # (n, 2): each box's photo and its row there
    is_complete: bool  # known to hold no unlabelled object


def mirrored(sheet: Sheet) -> Sheet:
    boxes = sheet.boxes[:, [2, 1, 0, 3]] * np.array([-1, 1, -1, 1], np.float32) + np.array(
        [sheet.image.shape[1], 0] * 2, np.float32
    )
    return replace(sheet, image=cv2.flip(sheet.image, 1), boxes=boxes)


def part(sheet: Sheet, pixels: float, rng: np.random.Generator) -> Sheet:
    """At most this many pixels, round one of the objects."""
    whole = np.array(sheet.image.shape[1::-1])
    if whole.prod() <= pixels:
        return sheet
    size = (whole * np.sqrt(pixels / whole.prod())).astype(int) + 1
    point = centres(rng.choice(sheet.boxes)) if len(sheet.boxes) else rng.random(2) * whole
    corner = np.clip(point - size * rng.uniform(0.4, 0.6, 2), 0, whole - size)
    return _cropped(sheet, np.r_[corner, corner + size])


def hide_parts(sheet: Sheet, rng: np.random.Generator) -> None:
    """Cover up to half of some objects with pieces from elsewhere in the picture, made lighter or darker."""
    whole = np.array(sheet.image.shape[1::-1])
    for box in sheet.boxes[rng.random(len(sheet.boxes)) < HIDDEN]:
        area, shape = rng.uniform(0.1, 0.5), np.exp(rng.uniform(-1.2, 1.2))
        size = sizes(box) * np.sqrt(area * np.array([shape, 1 / shape]))
        middle = centres(box) + sizes(box) * rng.uniform(-0.4, 0.4, 2)
        left, top, right, bottom = np.clip(around(middle, size), 0, np.tile(whole, 2)).astype(int)
        x, y = rng.integers(whole - [right - left, bottom - top] + 1)
        piece = sheet.image[y : y + bottom - top, x : x + right - left] + rng.normal(0, 40) + rng.normal(0, 15, 3)
        sheet.image[top:bottom, left:right] = np.clip(piece, 0, 255)


def trimmed(sheet: Sheet, rng: np.random.Generator) -> Sheet:
    """With some edges moved up to an object, or a little into it, as few photographers frame one."""
    box, whole = rng.choice(sheet.boxes), np.array([0, 0, *sheet.image.shape[1::-1]])
    tight = box + np.array([-1, -1, 1, 1]) * np.tile(sizes(box), 2) * rng.uniform(-0.08, 0.12, 4)
    edges = np.where(rng.random(4) < 0.4, np.clip(tight, 0, whole[[2, 3, 2, 3]]), whole)
    return _cropped(sheet, edges) if sizes(edges).min() >= 8 else sheet


def _cropped(sheet: Sheet, edges: np.ndarray) -> Sheet:
    left, top, right, bottom = edges.astype(int)
    return replace(
        sheet, image=sheet.image[top:bottom, left:right], boxes=sheet.boxes - np.array([left, top] * 2, np.float32)
    )


def degraded(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Now and then blurred, dark, noisy or grey, so that a model degrades gently on other cameras."""
    if rng.random() < 0.15:
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.5, 1.2))
    if rng.random() < 0.5:
        gain = rng.uniform(0.2, 0.6) if rng.random() < 0.3 else rng.uniform(0.8, 1.2)
        curve = 255 * gain * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.4, 0.4))
        image = cv2.LUT(image, np.clip(np.rint(curve), 0, 255).astype(np.uint8))
    if rng.random() < 0.12:
        tile = np.rint(rng.standard_normal((61, 67, 3), np.float32) * rng.uniform(2, 10)).astype(np.int8)
        noise = np.tile(tile, (image.shape[0] // 61 + 1, image.shape[1] // 67 + 1, 1))[
            : image.shape[0], : image.shape[1]
        ]
        image = cv2.add(image, noise, dtype=cv2.CV_8U)
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if rng.random() < 0.1 else image
