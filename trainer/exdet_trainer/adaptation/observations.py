"""What a finished model sees in new photos: the descriptor and the score of each pass over each proposal."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import cv2
import numpy as np

from exdet.abi import Step
from exdet.detector import Detector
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
    """Parallel arrays with a row a proposal. Its first pass is through its own box, any second the regressed one."""

    descriptors: np.ndarray  # (n, passes, bytes)
    scores: np.ndarray  # (n, passes) log-odds with the proposer's prior, each as if that pass were the only one
    class_ids: np.ndarray  # the model's answer
    signs: np.ndarray  # -1 if that answer is wrong; 1 if it is right, or of a class that the labels do not speak of
    matter: np.ndarray  # whether it is on background, or an object's best: the others give way to that one
    photos: np.ndarray  # indices
    boxes: np.ndarray  # final, in the photo's pixels

    def __getitem__(self, rows: np.ndarray) -> "Observations":
        return Observations(*(getattr(self, field.name)[rows] for field in fields(self)))


def observe(
    model: Model, photos: Sequence[Photo], covered: np.ndarray, rng: np.random.Generator, map_: Map
) -> Observations:
    """From the photos, and from copies such as a camera that sways in changing light would take.

    `covered` has a row for each photo, which marks the classes whose objects all have a box there.
    """
    fewest = 3 if len(photos) <= 100 else 1  # more photos than that vary enough by themselves
    copies = int(np.clip(PIXELS // sum(photo.width * photo.height for photo in photos), fewest, MOST_COPIES))
    share = MOST_PROPOSALS // len(photos) + 8

    def one(job: tuple[int, np.random.Generator]) -> Observations:
        index, rng = job
        photo = photos[index]
        pixels, passes = photo.read(), _passes(model, photo)
        images = (_copy(photo, pixels, rng if copy else None) for copy in range(copies))
        return _thinned(_joined([_observations(passes, *each, index, covered[index]) for each in images]), share, rng)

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


def _passes(model: Model, photo: Photo) -> list[Model]:
    """Copies that stop after each pass. Their sizes are fixed, or they would follow a zoom and so undo it."""
    fixed = Detector(model).for_frames(photo.width, photo.height).model
    fixed = edited(fixed, {"stage_limit": np.full_like(model["stage_limit"], SCORE_LIMIT)})  # it would hide scores
    if model.header["rescore_from"] >= SCORE_LIMIT:
        return [fixed]
    return [edited(fixed, rescore_from=SCORE_LIMIT), edited(fixed, rescore_from=-SCORE_LIMIT)]


def _observations(
    passes: list[Model], image: LabelledImage, zoom: float, index: int, covered: np.ndarray
) -> Observations:
    model, judged = passes[0], []
    for each in passes:
        workspace = run_until(Step.EXEMPLARS, each, image.pixels)
        judged.append(workspace.judged.copy())
    final = judged[-1]
    found = match(_edges(final), image, targets_of(image, model.header["min_size"]))
    is_right = (found.iou >= POSITIVE_IOU) & (np.r_[image.class_ids, -1][found.target] == final["class_id"])
    is_judged, is_covered = final["confidence"] > 0, covered[final["class_id"]]
    matter = is_covered & (found.iou < NEGATIVE_IOU) & ~found.is_part
    right = np.flatnonzero(is_right & is_judged)
    right = right[np.argsort(-final["score"][right], kind="stable")]
    matter[right[np.unique(found.target[right], return_index=True)[1]]] = True
    rows = np.flatnonzero(is_judged & (is_right | ~found.is_ignored))
    first, final, signs = judged[0][rows], final[rows], np.where(is_right | ~is_covered, 1, -1)[rows]
    looks = [(workspace.proposals[rows], False), (first, model.header["rescore_mirrored"] > 0)][: len(passes)]
    descriptors = np.stack([descriptors_in(workspace, model, _edges(each), mirrored) for each, mirrored in looks], 1)
    scores = np.c_[first["score"], 2 * final["score"] - first["score"]][:, : len(passes)]  # the final is their mean
    photos, boxes = np.full(len(rows), index), _edges(final) / zoom
    return Observations(descriptors, scores / SCORE_UNITS, final["class_id"], signs, matter[rows], photos, boxes)


def _edges(records: np.ndarray) -> np.ndarray:
    return edges_of(records).astype(float)
