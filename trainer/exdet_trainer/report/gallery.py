"""The exemplars, each with the regions that boosting chose on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from exdet.abi import Step
from exdet.layout import NEVER_OVER, REGION_BYTES
from exdet.model import Model
from exdet_export.editing import with_min_size
from exdet_export.quantise import descriptor_shape
from exdet_trainer.data import Photo
from exdet_trainer.data.provenance import sources_of
from exdet_trainer.evaluation import ModelEvaluation, Outcome
from exdet_trainer.geometry import around, centres, sizes
from exdet_trainer.mining.inspector import descriptors_in, run_until
from exdet_trainer.report.pictures import Picture, cut_out

MOST_REGIONS = 5  # drawn on one exemplar
DIM = 0.62


@dataclass(frozen=True, eq=False)
class Exhibit:
    exemplar_id: int
    class_id: int
    photo: str  # the name of the one that is shown
    named: int  # right detections that have it as their nearest exemplar
    is_stand_in: bool  # its own photo is not at hand, so the picture is of the best of those detections
    picture: Picture


def exhibits(model: Model, result: ModelEvaluation, sources: Sequence[Photo], most: int) -> list[Exhibit]:
    """The exemplars that name most detections. `sources` are photos that they may have come from."""
    judged, parts = result.evaluation.detections, model.parts
    stages = np.concatenate([part["stages"] for part in parts])
    places = [(part, index) for part in parts for index in range(part.header["stages"])]
    hits = np.flatnonzero((judged.outcome == Outcome.HIT) & (judged.confidence >= result.threshold))
    names = judged.exemplar_id[hits]
    counts = np.bincount(names, minlength=len(stages))
    at_hand = sources_of(model.about["exemplars"], sources)
    shown: list[Exhibit] = []
    for stage in np.argsort(-counts[: len(stages)], kind="stable").tolist():
        own = at_hand.get(stage)
        if len(shown) == most or not stages[stage]["distance_weight"] or not (own or counts[stage]):
            continue
        if own:
            photo, box = own
        else:
            best = hits[np.argmax(names == stage)]
            photo, box = result.dataset.photos[judged.photo[best]], judged.xyxy[best]
        part, index = places[stage]
        picture = _picture(part, index, photo, box, is_own=bool(own))
        class_id = model.class_names.index(part.class_names[stages[stage]["class_id"]])
        shown.append(Exhibit(stage, class_id, photo.name, int(counts[stage]), not own, picture))
    return shown


def _picture(model: Model, stage: int, photo: Photo, box: np.ndarray, is_own: bool) -> Picture:
    """The patch, dimmed but for its regions."""
    patch, inner = _patch_sides(model)
    image, _ = cut_out(photo, around(centres(box), np.maximum(sizes(box), 1) * patch / inner))
    image = _as_learned(model, stage, image) if is_own else image
    places, weights = _regions(model, stage)
    places, light = places * np.tile(image.shape[1::-1], 2), np.full((*image.shape[:2], 1), DIM)
    for (left, top, right, bottom), weight in zip(np.rint(places).astype(int), weights, strict=True):
        light[top:bottom, left:right] = 0.85 + 0.15 * weight
    return Picture((image * light).astype(np.uint8), [("region", place) for place in places])


def _patch_sides(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """The width and height of a patch, and of the object in it."""
    patch = np.array([model.header["patch_width"], model.header["patch_height"]])
    return patch, patch - 2 * np.array([model.header["patch_margin_x"], model.header["patch_margin_y"]])


def _as_learned(model: Model, stage: int, image: np.ndarray) -> np.ndarray:
    """Training may have met the exemplar mirrored or turned: the copy that is nearest to the regions it kept."""
    settings, (patch, inner) = model.about["training"].get("settings", {}), _patch_sides(model)
    copies = [np.rot90(image, turns) for turns in range(4 if settings.get("turn") else 1)]
    copies += [copy[:, ::-1] for copy in copies if settings.get("mirror")]
    side = 2 * int(patch.max())  # each copy gets a square, so that together they are large enough to search
    strip = np.zeros((side, side * len(copies), 3), np.uint8)
    corners = np.c_[side * np.arange(len(copies)), np.zeros(len(copies), int)]
    for copy, (left, _) in zip(copies, corners, strict=True):
        strip[: patch[1], left : left + patch[0]] = cv2.resize(copy, patch.tolist(), interpolation=cv2.INTER_AREA)
    workspace = run_until(Step.PYRAMID, with_min_size(model, 1), strip)
    regions = descriptors_in(workspace, model, around(corners + patch / 2, inner)).reshape(
        len(copies), -1, REGION_BYTES
    )
    first = model["stages"]["measures"][:stage].sum()
    rows = first + np.flatnonzero(model["measures"]["from_exemplar"][first:][: model["stages"]["measures"][stage]])
    differences = np.abs(regions[:, model["measures"]["region"][rows]].astype(int) - model["references"][rows])
    return copies[differences.sum(axis=(1, 2)).argmin()]


def _regions(model: Model, stage: int) -> tuple[np.ndarray, np.ndarray]:
    """The weightiest of a stage's regions, as boxes in shares of the patch, and their weights up to 1."""
    first = model["stages"]["trees"][:stage].sum()
    trees = slice(first, first + model["stages"]["trees"][stage])
    nodes, swings = model["nodes"][trees], np.ptp(model["leaves"][trees].astype(float), axis=1).max(axis=1)
    measures = model["measures"][nodes["measure"]]
    is_tested = (nodes["split"] < NEVER_OVER) & (measures["from_exemplar"] > 0)
    grid = np.array(descriptor_shape(model.header, model.sections)[:2])
    cells = measures["region"].astype(int) * REGION_BYTES * grid.prod() // model.header["descriptor_bytes"]
    shares = swings[:, None] * is_tested / np.maximum(is_tested.sum(axis=1, keepdims=True), 1)
    weights = np.bincount(cells.ravel(), shares.ravel(), grid.prod())
    chosen = np.argsort(-weights, kind="stable")[: min(MOST_REGIONS, np.count_nonzero(weights))]
    corners = np.c_[chosen % grid[0], chosen // grid[0]]
    return np.c_[corners, corners + 1] / np.tile(grid, 2), weights[chosen] / max(weights.max(), 1)
