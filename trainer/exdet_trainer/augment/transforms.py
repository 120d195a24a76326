"""The ways in which a training image is varied."""

from dataclasses import replace

import cv2
import numpy as np

from exdet_trainer.augment.image import LabelledImage
from exdet_trainer.geometry import around, centres, intersection, sizes

OCCLUDED = 0.25  # the share of objects with something in front
BLURRED, EXPOSED, NOISY, GREY = 0.15, 0.5, 0.12, 0.1  # shares of the images; most stay near what the camera gave
DARK = 0.3  # of those whose exposure changes
_NOISE_TILE = (61, 67, 3)  # repeating it is far cheaper than fresh noise; prime sides keep it off the grid of cells


def mirrored(image: LabelledImage) -> LabelledImage:
    boxes = image.boxes[:, [2, 1, 0, 3]]
    boxes[:, ::2] = image.pixels.shape[1] - boxes[:, ::2]
    return replace(image, pixels=cv2.flip(image.pixels, 1), boxes=boxes)


def random_crop(image: LabelledImage, area: float, rng: np.random.Generator) -> LabelledImage:
    """Of at most this area, round one of the objects."""
    whole = np.array(image.pixels.shape[1::-1])
    if whole.prod() <= area:
        return image
    size = (whole * np.sqrt(area / whole.prod())).astype(int) + 1
    point = centres(rng.choice(image.boxes)) if len(image.boxes) else rng.random(2) * whole
    corner = np.clip(point - size * rng.uniform(0.4, 0.6, 2), 0, whole - size)
    edges = np.r_[corner, corner + size]
    shown = intersection(image.boxes, edges) > 0
    labels = {name: getattr(image, name)[shown] for name in ("boxes", "class_ids", "ignore", "origins")}
    return _cropped(replace(image, **labels), edges)


def occlude(image: LabelledImage, rng: np.random.Generator) -> None:
    """Cover up to half of some objects with pieces from elsewhere in the picture, made lighter or darker."""
    whole = np.array(image.pixels.shape[1::-1])
    for box in image.boxes[rng.random(len(image.boxes)) < OCCLUDED]:
        area, shape = rng.uniform(0.1, 0.5), np.exp(rng.uniform(-1.2, 1.2))
        size = sizes(box) * np.sqrt(area * np.array([shape, 1 / shape]))
        middle = centres(box) + sizes(box) * rng.uniform(-0.4, 0.4, 2)
        left, top, right, bottom = np.clip(around(middle, size), 0, np.tile(whole, 2)).astype(int)
        x, y = rng.integers(whole - [right - left, bottom - top] + 1)
        piece = image.pixels[y : y + bottom - top, x : x + right - left] + rng.normal(0, 40) + rng.normal(0, 15, 3)
        image.pixels[top:bottom, left:right] = np.clip(piece, 0, 255)


def trimmed(image: LabelledImage, rng: np.random.Generator) -> LabelledImage:
    """With some edges moved up to an object, or a little into it, as few photographers frame one."""
    box, whole = rng.choice(image.boxes), np.array([0, 0, *image.pixels.shape[1::-1]])
    tight = box + np.array([-1, -1, 1, 1]) * np.tile(sizes(box), 2) * rng.uniform(-0.08, 0.12, 4)
    edges = np.where(rng.random(4) < 0.4, np.clip(tight, 0, whole[[2, 3, 2, 3]]), whole)
    return _cropped(image, edges) if sizes(edges).min() >= 8 else image


def _cropped(image: LabelledImage, edges: np.ndarray) -> LabelledImage:
    left, top, right, bottom = edges.astype(int)
    return replace(
        image, pixels=image.pixels[top:bottom, left:right], boxes=image.boxes - np.array([left, top] * 2, np.float32)
    )


def exposure_curve(gain: float, gamma: float) -> np.ndarray:
    """What each of the 256 levels becomes."""
    return np.minimum(255 * gain * np.linspace(0, 1, 256) ** gamma, 255)


def degraded(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Now and then blurred, dark, noisy or grey, so that a model degrades gently on other cameras."""
    if rng.random() < BLURRED:
        pixels = cv2.GaussianBlur(pixels, (5, 5), rng.uniform(0.5, 1.2))
    if rng.random() < EXPOSED:
        gain = rng.uniform(0.2, 0.6) if rng.random() < DARK else rng.uniform(0.8, 1.2)
        curve = exposure_curve(gain, gamma=np.exp(rng.uniform(-0.4, 0.4)))
        pixels = cv2.LUT(pixels, np.rint(curve).astype(np.uint8))
    if rng.random() < NOISY:
        tile = np.rint(rng.standard_normal(_NOISE_TILE, np.float32) * rng.uniform(2, 10)).astype(np.int8)
        height, width = pixels.shape[:2]
        noise = np.tile(tile, (height // len(tile) + 1, width // tile.shape[1] + 1, 1))[:height, :width]
        pixels = cv2.add(pixels, noise, dtype=cv2.CV_8U)
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY) if rng.random() < GREY else pixels
