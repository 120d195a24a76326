"""What a finished model sees in new photos: the descriptor and the score of each pass over each proposal."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import cv2
import numpy as np

from exdet.abi import Step
from exdet.layout import SCORE_LIMIT, SCORE_UNITS
from exdet.model import Model
from exdet.parallel import Map
from exdet.workspace import edges_of
from exdet_export.editing import edited
from exdet_trainer.augment.image import LabelledImage
from exdet_trainer.augment.transforms import exposure_curve
from exdet_trainer.data import Photo
from exdet_trainer.mining.inspector import descriptors_in, run_until
from exdet_trainer.mining.matching import NEGATIVE_IOU, POSITIVE_IOU, match, targets_of

PIXELS, MOST_COPIES = 150e6, 40  # scanned in all, and of one photo
MOST_PROPOSALS = 6000


@dataclass(frozen=True, eq=False)
class Observations:
    """Parallel arrays with a row a proposal. Its first pass is through its own box, the second the regressed one."""

    descriptors: np.ndarray  # (n, 2, bytes)
    scores: np.ndarray  # (n, 2) log-odds, each as if that pass were the only one
    class_ids: np.ndarray  # the model's answer
    signs: np.ndarray  # 1 if that answer is right, and -1 on background
    photos: np.ndarray  # indices
    boxes: np.ndarray  # final, in the photo's pixels

    def __getitem__(self, rows: np.ndarray) -> "Observations":
        return Observations(*(getattr(self, field.name)[rows] for field in fields(self)))


def observe(model: Model, photos: Sequence[Photo], rng: np.random.Generator, map_: Map) -> Observations:
    """From the photos, and from copies such as a camera that sways in changing light would take."""
    fewest = 3 if len(photos) <= 100 else 1  # more photos than that vary enough by themselves
    copies = int(np.clip(PIXELS // sum(photo.width * photo.height for photo in photos), fewest, MOST_COPIES))
    once, twice = edited(model, rescore_from=SCORE_LIMIT), edited(model, rescore_from=-SCORE_LIMIT)
    share = MOST_PROPOSALS // len(photos) + 8

    def one(job: tuple[int, np.random.Generator]) -> Observations:
        index, rng = job
        photo = photos[index]
        pixels = photo.read()
        images = (_copy(photo, pixels, rng if copy else None) for copy in range(copies))
        return _thinned(_joined([_observations(once, twice, *each, index) for each in images]), share, rng)

    return _thinned(_joined(list(map_(one, enumerate(rng.spawn(len(photos)))))), 2 * MOST_PROPOSALS, rng)


def _thinned(observations: Observations, most: int, rng: np.random.Generator) -> Observations:
    """The worst mistakes, and a random part of the rest, which a correction must not spoil."""
    order, half = np.argsort(observations.signs * observations.scores.mean(axis=1), kind="stable"), most // 2
    return observations[np.r_[order[:half], rng.permutation(order[half:])[:half]]]


def _joined(parts: Sequence[Observations]) -> Observations:
    return Observations(
        *(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Observations))
    )


def _copy(photo: Photo, pixels: np.ndarray, rng: np.random.Generator | None) -> tuple[LabelledImage, float]:
    zoom = 1.0
    if rng:
        zoom = rng.uniform(0.93, 1.07)  # which also moves each thing across the grid of windows
        curve = exposure_curve(gain=rng.uniform(0.6, 1.1), gamma=np.exp(rng.uniform(-0.25, 0.25)))
        pixels = cv2.LUT(cv2.resize(pixels, None, fx=zoom, fy=zoom), curve.astype(np.uint8))
    if rng and not len(photo.boxes):
        # A few snapshots show little of a camera's noise. Noisy objects would make corrections that fire elsewhere.
        pixels = cv2.add(pixels, rng.integers(-4, 5, pixels.shape, np.int8), dtype=cv2.CV_8U)
    return LabelledImage(pixels, zoom * photo.boxes, photo.class_ids, photo.ignore, np.empty(0), is_complete=True), zoom


def _observations(once: Model, twice: Model, image: LabelledImage, zoom: float, index: int) -> Observations:
    first = run_until(Step.EXEMPLARS, once, image.pixels).judged.copy()
    workspace = run_until(Step.EXEMPLARS, twice, image.pixels)
    proposals, final = workspace.proposals, workspace.judged
    found = match(_edges(final), image, targets_of(image, once.header["min_size"]))
    is_right = (found.iou >= POSITIVE_IOU) & (np.r_[image.class_ids, -1][found.target] == final["class_id"])
    signs = 1 * is_right - ((found.iou < NEGATIVE_IOU) & ~found.is_ignored & ~found.is_part)
    rows = np.flatnonzero((final["confidence"] > 0) & (signs != 0))
    proposals, first, final, signs = proposals[rows], first[rows], final[rows], signs[rows]
    passes = (proposals, False), (first, once.header["rescore_mirrored"] > 0)
    descriptors = np.stack([descriptors_in(workspace, twice, _edges(each), mirrored) for each, mirrored in passes], 1)
    scores = np.c_[first["score"], 2 * final["score"] - first["score"]] / SCORE_UNITS  # the final one is their mean
    return Observations(descriptors, scores, final["class_id"], signs, np.full(len(rows), index), _edges(final) / zoom)


def _edges(records: np.ndarray) -> np.ndarray:
    return edges_of(records).astype(float)
