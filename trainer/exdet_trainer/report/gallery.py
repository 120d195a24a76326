"""The exemplars, each with the regions that boosting chose on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exdet.layout import REGION_BYTES
from exdet.model import Model
from exdet_trainer.data import Photo
from exdet_trainer.evaluation import ModelEvaluation, Outcome
from exdet_trainer.exemplars import NEVER_OVER
from exdet_trainer.geometry import around, centres, sizes
from exdet_trainer.report.pictures import Picture, cut_out

MOST_REGIONS = 5  # drawn on one exemplar


@dataclass(frozen=True, eq=False)
class Exhibit:
    exemplar_id: int
    class_id: int
    photo: str  # the name of the one that it came from
    named: int  # right detections that have it as their nearest exemplar
    is_stand_in: bool  # its own photo is not at hand, so the picture is of the best of those detections
    picture: Picture


def exhibits(model: Model, result: ModelEvaluation, sources: Sequence[Photo], most: int) -> list[Exhibit]:
    """The exemplars that name most detections. `sources` are photos that they may have come from."""
    judged, stages = result.evaluation.detections, model["stages"]
    hits = np.flatnonzero((judged.outcome == Outcome.HIT) & (judged.confidence >= result.threshold))
    names = judged.exemplar_id[hits]
    counts, shown = np.bincount(names, minlength=len(stages)), []
    for stage in np.argsort(-counts[: len(stages)], kind="stable").tolist():
        origin = model.about["exemplars"][stage]
        own = _source(origin, sources)
        if len(shown) == most or not stages[stage]["closeness"] or not (own or counts[stage]):
            continue
        if own:
            photo, box = own
        else:
            best = hits[np.argmax(names == stage)]
            photo, box = result.dataset.photos[judged.photo[best]], judged.xyxy[best]
        picture = _picture(model, stage, photo, box, origin if own else {})
        name = str(origin.get("photo", ""))
        shown.append(Exhibit(stage, int(stages[stage]["class_id"]), name, int(counts[stage]), not own, picture))
    return shown


def _source(origin: dict[str, object], sources: Sequence[Photo]) -> tuple[Photo, np.ndarray] | None:
    for photo in (photo for photo in sources if photo.name == origin.get("photo")):
        for box in photo.boxes:
            if [round(edge, 1) for edge in box.tolist()] == origin.get("box"):
                return photo, box
    return None


def _picture(model: Model, stage: int, photo: Photo, box: np.ndarray, origin: dict[str, object]) -> Picture:
    header = model.header
    patch = np.array([header["patch_width"], header["patch_height"]])
    inner = patch - 2 * np.array([header["patch_margin_x"], header["patch_margin_y"]])
    image, _ = cut_out(photo, around(centres(box), np.maximum(sizes(box), 1) * patch / inner))
    places, weights = _regions(model, stage)
    size = np.tile(image.shape[1::-1], 2)
    return Picture(image, [("region", place * size, weight) for place, weight in zip(places, weights, strict=True)])


def _regions(model: Model, stage: int) -> tuple[np.ndarray, np.ndarray]:
    """The weightiest of a stage's regions, as boxes in shares of the patch, and their weights up to 1."""
    first = model["stages"]["trees"][:stage].sum()
    trees = slice(first, first + model["stages"]["trees"][stage])
    nodes, swings = model["nodes"][trees], np.ptp(model["leaves"][trees].astype(float), axis=1).max(axis=1)
    measures = model["measures"][nodes["measure"]]
    is_tested = (nodes["split"] < NEVER_OVER) & (measures["from_exemplar"] > 0)
    grid = np.array([model.header["patch_width"], model.header["patch_height"]]) // 2
    for layer in model["layers"]:
        grid = (grid + 2 * layer["padding"] - layer["kernel"]) // layer["stride"] + 1
    cells = measures["region"].astype(int) * REGION_BYTES * grid.prod() // model.header["descriptor_bytes"]
    shares = swings[:, None] * is_tested / np.maximum(is_tested.sum(axis=1, keepdims=True), 1)
    weights = np.bincount(cells.ravel(), shares.ravel(), grid.prod())
    chosen = np.argsort(-weights, kind="stable")[: min(MOST_REGIONS, np.count_nonzero(weights))]
    corners = np.c_[chosen % grid[0], chosen // grid[0]]
    return np.c_[corners, corners + 1] / np.tile(grid, 2), weights[chosen] / max(weights.max(), 1)
