"""What a finished model sees in new photos: each look that it takes at a candidate, with its descriptor and score."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import cv2
import numpy as np

from exdet.abi import BOX_SHIFT
from exdet.layout import SCORE_LIMIT, SCORE_UNITS
from exdet.model import Model
from exdet.parallel import Map
from exdet_trainer.data import Photo
from exdet_trainer.editing import edited
from exdet_trainer.inspecting import Inspector
from exdet_trainer.scans import match, targets_of
from exdet_trainer.shards import BACKGROUND_OVERLAP, OBJECT_OVERLAP
from exdet_trainer.sheet import Sheet

PIXELS, MOST_COPIES = 150e6, 40  # scanned in all, and of one photo
MOST_CANDIDATES = 6000


@dataclass(frozen=True, eq=False)
class Looks:
    """Parallel arrays with a row a candidate. Its first look is through its window, the second its corrected box."""

    descriptors: np.ndarray  # (n, 2, bytes)
    scores: np.ndarray  # (n, 2) log-odds, each as if that look were the only one
    class_ids: np.ndarray  # the model's answer
    signs: np.ndarray  # 1 if that answer is right, and -1 on background
    photos: np.ndarray  # indices
    boxes: np.ndarray  # final, in the photo's pixels

    def __getitem__(self, rows: np.ndarray) -> "Looks":
        return Looks(*(getattr(self, field.name)[rows] for field in fields(self)))


def gather_looks(model: Model, photos: Sequence[Photo], rng: np.random.Generator, map_: Map) -> Looks:
    """From the photos, and from copies such as a camera that sways in changing light would take."""
    fewest = 3 if len(photos) <= 100 else 1  # more photos than that vary enough by themselves
    copies = int(np.clip(PIXELS // sum(photo.width * photo.height for photo in photos), fewest, MOST_COPIES))
    once, twice = edited(model, second_look=SCORE_LIMIT), edited(model, second_look=-SCORE_LIMIT)
    share = MOST_CANDIDATES // len(photos) + 8

    def look(job: tuple[int, np.random.Generator]) -> Looks:
        index, rng = job
        photo, inspector = photos[index], Inspector()
        image = photo.read()
        sheets = (_sheet(photo, image, rng if copy else None) for copy in range(copies))
        return _thinned(_joined([_looks(once, twice, inspector, *each, index) for each in sheets]), share, rng)

    return _thinned(_joined(list(map_(look, enumerate(rng.spawn(len(photos)))))), 2 * MOST_CANDIDATES, rng)


def _thinned(looks: Looks, most: int, rng: np.random.Generator) -> Looks:
    """The worst mistakes, and a random part of the rest, which a correction must not spoil."""
    order, half = np.argsort(looks.signs * looks.scores.mean(axis=1), kind="stable"), most // 2
    return looks[np.r_[order[:half], rng.permutation(order[half:])[:half]]]


def _joined(parts: Sequence[Looks]) -> Looks:
    return Looks(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Looks)))


def _sheet(photo: Photo, image: np.ndarray, rng: np.random.Generator | None) -> tuple[Sheet, float]:
    zoom = 1.0
    if rng:
        zoom = rng.uniform(0.93, 1.07)  # which also moves each thing across the grid of windows
        curve = 255 * rng.uniform(0.6, 1.1) * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.25, 0.25))
        image = cv2.LUT(cv2.resize(image, None, fx=zoom, fy=zoom), np.minimum(curve, 255).astype(np.uint8))
    if rng and not len(photo.boxes):
        # A few snapshots show little of a camera's noise. Noisy objects would make corrections that fire elsewhere.
        image = cv2.add(image, rng.integers(-4, 5, image.shape, np.int8), dtype=cv2.CV_8U)
    return Sheet(image, zoom * photo.boxes, photo.class_ids, photo.ignore, np.empty(0), is_complete=True), zoom


def _edges(records: np.ndarray) -> np.ndarray:
    return np.stack([records[edge] for edge in ("left", "top", "right", "bottom")], axis=1) / (1 << BOX_SHIFT)


def _looks(once: Model, twice: Model, inspector: Inspector, sheet: Sheet, zoom: float, index: int) -> Looks:
    _, first = inspector.judge(once, sheet.image)
    windows, final = inspector.judge(twice, sheet.image)
    found = match(_edges(final), sheet, targets_of(sheet, once.header["min_size"]))
    is_right = (found.overlap >= OBJECT_OVERLAP) & (np.r_[sheet.class_ids, -1][found.target] == final["class_id"])
    signs = 1 * is_right - ((found.overlap < BACKGROUND_OVERLAP) & ~found.is_ignored & ~found.is_part)
    rows = np.flatnonzero((final["confidence"] > 0) & (signs != 0))
    windows, first, final, signs = windows[rows], first[rows], final[rows], signs[rows]
    views = (windows, False), (first, once.header["mirror_look"] > 0)
    descriptors = np.stack([inspector.descriptors(_edges(boxes), mirrored) for boxes, mirrored in views], axis=1)
    scores = np.c_[first["score"], 2 * final["score"] - first["score"]] / SCORE_UNITS  # the final one is their mean
    return Looks(descriptors, scores, final["class_id"], signs, np.full(len(rows), index), _edges(final) / zoom)
