"""From a model and a few new photos to a model with corrections."""

import math
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from exdet.detector import Detector, load
from exdet.errors import ExdetError
from exdet.layout import ALL_CHANNELS, CONFIDENCE_UNITS, NEVER_OVER, REGION_BYTES, TREE_LEAVES
from exdet.model import Model
from exdet_export.classifier import Branch, Measure, Stage, Weak
from exdet_export.editing import edited, with_min_size, with_stages_added
from exdet_trainer.adaptation.corrections import Correction, learn_corrections, object_regions
from exdet_trainer.adaptation.observations import Observations, observe
from exdet_trainer.data import Dataset, Photo, load_dataset
from exdet_trainer.data.loading import Paths
from exdet_trainer.data.provenance import fingerprints, origin_of, without_name
from exdet_trainer.data.wording import counted
from exdet_trainer.evaluation import ModelEvaluation, evaluate_model
from exdet_trainer.evaluation.classes import match_classes
from exdet_trainer.geometry import sizes
from exdet_trainer.options.settings import Settings
from exdet_trainer.report import save_report
from exdet_trainer.workers import workers

MOST_AT_ONCE, MOST_IN_ALL = 40, 200  # corrections
LEAST_OBJECTS, LOWEST_THRESHOLD = 10, 0.1  # for moving the threshold
_CAVEAT = "It learned from these photos, so `exdet eval` on others is the real test."


class Adapted(Detector):
    """A detector, with how it and its original did on the photos that it was adapted to."""

    def __init__(self, model: Model, corrections: int, before: ModelEvaluation) -> None:
        super().__init__(model)
        self.corrections, self.before = corrections, before
        self.after = evaluate_model(self, before.dataset)

    def verdict(self) -> str:
        photos, objects = len(self.after.dataset.photos), self.after.evaluation.overall.object_count
        searched = f"{counted(photos, 'photo')}, searching from {self.min_size} px tall"
        if not self.corrections and self.threshold == self.before.threshold:
            return f"WARNING: found nothing to correct on {searched}. Give the --min-size that you detect with."
        old, new = (result.evaluation.overall.at(result.threshold) for result in (self.before, self.after))
        changes = f"false alarms from {old.false_per_image * photos:.0f} to {new.false_per_image * photos:.0f}"
        if objects:
            changes += f", and objects found from {old.recall:.0%} to {new.recall:.0%}"
        means = f"{counted(self.corrections, 'correction')} and threshold {self.threshold:.2f}"
        return f"on {searched}: {means} took {changes}.\n{_CAVEAT}"

    def save_report(self, path: str | os.PathLike[str]) -> None:
        self.after.dataset.protect(Path(path))
        save_report(path, self, self.after, caveat=_CAVEAT)


def adapt(
    model: Detector | str | os.PathLike[str],
    data: Paths | Dataset = (),
    *,
    negatives: Paths = (),
    exif: str = "auto",
    min_size: float | None = None,
    seed: int = 0,
    photo_names: bool = False,
) -> Adapted:
    """Correct a detector, model file or built-in model where it errs on labelled `data` and on `negatives`.

    `min_size` becomes the new model's default. Left out, it is the old model's, or lower if the labelled objects are.
    Only with `photo_names` does it name any photo, old or new.
    """
    Settings(min_size=min_size, seed=seed)
    original = model if isinstance(model, Detector) else load(model)
    stages = original.model["stages"]
    if not len(object_regions(original.model)):
        raise ExdetError("this model keeps no regions of its exemplars, which adapting needs; use a default model")
    room = MOST_IN_ALL - sum("corrects" in origin for origin in original.model.about["exemplars"])
    if room <= 0:
        raise ExdetError(f"this model already has {MOST_IN_ALL} corrections; adapt its original with all your photos")
    dataset = data if isinstance(data, Dataset) else load_dataset(data, negatives=negatives, exif=exif)
    if not dataset.photos:
        raise ExdetError("there is nothing to adapt to; give labelled photos, or --negatives")
    dataset = match_classes(dataset, original.class_names, strict=True)
    base = with_min_size(original.model, round(min_size or _least_size(original, dataset.photos)))
    before = evaluate_model(Detector(base), dataset)
    if room == MOST_IN_ALL:  # earlier corrections were sized for the threshold as it is
        base = edited(base, threshold=round(_threshold(before) * CONFIDENCE_UNITS))
    rng = np.random.default_rng(seed)
    with workers() as map_:
        observations = observe(base, dataset.photos, rng, map_)
    corrections = learn_corrections(base, observations, min(MOST_AT_ONCE, room), rng)
    added: list[Stage] = []
    for correction in corrections:
        added += _stages_of(correction, len(stages) + len(added), observations, dataset)
    record = {"photos": len(dataset.photos), "corrections": MOST_IN_ALL - room + len(corrections)}
    adapted, training = with_stages_added(base, added), base.about["training"]
    training = {**training, "adapted": record, "fingerprints": fingerprints(dataset.photos, training)}
    origins = [origin if photo_names else without_name(origin) for origin in adapted.about["exemplars"]]
    adapted = edited(adapted, about={"training": training, "exemplars": origins})
    return Adapted(adapted, len(corrections), before)


def _least_size(detector: Detector, photos: Sequence[Photo]) -> float:
    heights = np.concatenate([sizes(photo.boxes[~photo.ignore])[:, 1] for photo in photos])
    least = float(np.quantile(heights, 0.03)) if len(heights) else math.inf
    # A few photos will not show the smallest objects of the scene.
    return (
        min(max(0.8 * least, detector.finest_size), detector.min_size)
        if least < detector.min_size
        else detector.min_size
    )


def _threshold(result: ModelEvaluation) -> float:
    """Lower, where this camera's objects score less. It favours recall, as corrections will remove false alarms."""
    curve = result.evaluation.overall
    if curve.object_count < LEAST_OBJECTS:
        return result.threshold
    return min(
        max(math.floor(100 * curve.threshold_for_best_f1(recall_weight=2)) / 100, LOWEST_THRESHOLD), result.threshold
    )


def _stages_of(correction: Correction, first: int, observations: Observations, dataset: Dataset) -> list[Stage]:
    """One that measures the distance from the centre, then a branch for each shell. None names a detection."""
    mistake = observations[np.array(correction.proposal)]
    class_id, is_miss = int(mistake.class_ids), mistake.signs > 0
    origin = {
        "corrects": "miss" if is_miss else "false alarm",
        **origin_of(dataset.photos[int(mistake.photos)], np.rint(mistake.boxes).astype(int).tolist()),
    }
    regions = correction.centre.reshape(-1, REGION_BYTES)
    measures = tuple(Measure(index, ALL_CHANNELS, region.tobytes(), True) for index, region in enumerate(regions))
    stages = [Stage(class_id, 1, origin, [], 0, prototype=measures)]
    moved = (np.arange(len(dataset.class_names)) == class_id) | ~is_miss
    radii = correction.radii.tolist()
    for inner, outer, step in zip([-1, *radii], radii, correction.steps, strict=False):
        if step:
            nodes = TREE_LEAVES - 1
            constant = Weak(measures[:1] * nodes, np.full(nodes, NEVER_OVER), np.tile(step * moved, (TREE_LEAVES, 1)))
            stages.append(Stage(class_id, 1, {}, [constant], 0, branch=Branch(first, inner + 1, outer)))
    return stages
