"""From a model and a few new photos to a model with corrections."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from exdet.detector import Detector, load
from exdet.errors import ExdetError
from exdet.layout import ALL_CHANNELS, NEVER_OVER, REGION_BYTES, SCORE_UNITS, TREE_LEAVES
from exdet.model import Model
from exdet_export.classifier import Branch, Measure, Stage, Weak
from exdet_export.editing import edited, joined, with_stages_added
from exdet_trainer.adaptation.corrections import Correction, learn_corrections, object_regions
from exdet_trainer.adaptation.labels import are_negatives, with_classes
from exdet_trainer.adaptation.observations import Observations, observe
from exdet_trainer.adaptation.search import at_min_size, with_suited_size, with_suited_threshold
from exdet_trainer.data import Dataset, load_dataset
from exdet_trainer.data.loading import Paths
from exdet_trainer.data.provenance import fingerprints, origin_of, without_name
from exdet_trainer.data.wording import counted, listed
from exdet_trainer.evaluation import ModelEvaluation, Outcome, evaluate_model
from exdet_trainer.evaluation.classes import match_classes
from exdet_trainer.options.settings import Settings
from exdet_trainer.report import save_report
from exdet_trainer.workers import workers

RAISED_LIMIT = 6  # log-odds that the stages may add, once they have to lift what the learned channels doubt
MOST_AT_ONCE, MOST_IN_ALL = 40, 200  # corrections, in each part of a model
MANY_MISTAKES = 0.2  # as a share of the labelled objects
_CAVEAT = "It learned from these photos, so `exdet eval` on others is the real test."
_TRAIN_ANEW = (
    "The mistakes that are left do not recur from photo to photo, or look like right answers, so correcting them would"
    " not help on others. The remedy is to train anew: `exdet train` without --from, on about 100 photos."
)


class Adapted(Detector):
    """A detector, with how it and its original did on the photos that it was adapted to."""

    def __init__(self, model: Model, corrections: int, before: ModelEvaluation) -> None:
        super().__init__(model)
        self.corrections, self.before = corrections, before
        self.after = evaluate_model(self, before.dataset)

    def verdict(self) -> str:
        dataset, objects = self.after.dataset, self.after.evaluation.overall.object_count
        searched = (
            f"{counted(len(dataset.photos), 'photo')}, searching from {self.after.reach.heights(dataset.photos)} tall"
        )
        (old_hits, old_false), (hits, false) = map(_hits_and_false_alarms, (self.before, self.after))
        if self.corrections or (self.after.threshold, self.after.reach) != (self.before.threshold, self.before.reach):
            changes = f"false alarms from {old_false} to {false}"
            changes += f", and objects found from {old_hits / objects:.0%} to {hits / objects:.0%}" if objects else ""
            means = f"{counted(self.corrections, 'correction')} and threshold {self.threshold:.2f}"
            lines = [f"on {searched}: {means} took {changes}.", _CAVEAT]
        elif mistakes := objects - hits + false:
            lines = [f"WARNING: on {searched}, it makes {counted(mistakes, 'mistake')}, and no correction helped."]
        else:
            return f"WARNING: found nothing to correct on {searched}. Give the --min-size that you detect with."
        if objects and (unlabelled := np.array(self.class_names)[dataset.object_counts() == 0].tolist()):
            lines.append(f"The labels have no {listed(unlabelled)}, so those were not taken for false alarms there.")
        lines += self.after.reach.warnings(dataset.photos, self.class_names)
        is_poor = objects - hits + false > MANY_MISTAKES * (objects or old_false)
        return "\n".join(lines + [_TRAIN_ANEW] * is_poor)

    def save_report(self, path: str | os.PathLike[str]) -> None:
        self.after.dataset.protect(Path(path))
        save_report(path, self, self.after, caveat=_CAVEAT)


def _hits_and_false_alarms(result: ModelEvaluation) -> tuple[int, int]:
    found = result.evaluation.detections
    counts = _covered(result.dataset, are_negatives(result.dataset))[found.photo, found.class_id]
    outcomes = found.outcome[counts & (found.confidence >= np.float32(result.threshold))]
    return int((outcomes == Outcome.HIT).sum()), int((outcomes == Outcome.FALSE).sum())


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

    `min_size`, in these photos, becomes the new model's default. Left out, it is the old model's, or lower if that
    helps. Only with `photo_names` does it name any photo, old or new.
    """
    Settings(min_size=min_size, seed=seed)
    original = model if isinstance(model, Detector) else load(model)
    dataset = data if isinstance(data, Dataset) else load_dataset(data, negatives=negatives, exif=exif)
    if not dataset.photos:
        raise ExdetError("there is nothing to adapt to; give labelled photos, or --negatives")
    dataset = match_classes(dataset, original.class_names, strict=True)
    rng, is_negative = np.random.default_rng(seed), are_negatives(dataset)
    old = [at_min_size(part, dataset, min_size) if min_size else part for part in original.model.parts]
    new = [_adapted(part, with_classes(dataset, part.class_names), is_negative, not min_size, rng) for part in old]
    corrections = sum(map(_corrections_in, new)) - sum(map(_corrections_in, old))
    adapted = joined(new if photo_names else list(map(without_photo_names, new)))
    return Adapted(adapted, corrections, evaluate_model(Detector(Model.join(old)), dataset))


def without_photo_names(part: Model) -> Model:
    return edited(part, about={"exemplars": list(map(without_name, part.about["exemplars"]))})


def _corrections_in(part: Model) -> int:
    return sum("corrects" in origin for origin in part.about["exemplars"])


def _covered(dataset: Dataset, is_negative: np.ndarray) -> np.ndarray:
    """For each photo and class, whether an object without a box is a false alarm."""
    return is_negative[:, None] | (dataset.object_counts() > 0)


def _adapted(
    part: Model, dataset: Dataset, is_negative: np.ndarray, may_resize: bool, rng: np.random.Generator
) -> Model:
    rows = np.flatnonzero(_covered(dataset, is_negative).any(axis=1))
    if not len(rows):
        return part
    if not len(object_regions(part)):
        raise ExdetError("this model keeps no regions of its exemplars, which adapting needs; use a default model")
    if (earlier := _corrections_in(part)) >= MOST_IN_ALL:
        raise ExdetError(f"this model already has {MOST_IN_ALL} corrections; adapt its original with all your photos")
    dataset, is_negative = replace(dataset, photos=[dataset.photos[row] for row in rows]), is_negative[rows]
    part = with_suited_size(part, dataset) if may_resize else part
    part = part if earlier else with_suited_threshold(part, dataset)  # corrections were sized for the threshold
    covered, most = _covered(dataset, is_negative), min(MOST_AT_ONCE, MOST_IN_ALL - earlier)
    with workers() as map_:
        observations = observe(part, dataset.photos, covered, rng, map_)
        # A negative is given for the sake of its false alarms, and a lone photo has no other to be checked on.
        corrections = learn_corrections(part, observations, is_negative | (len(rows) == 1), most, rng)
    added: list[Stage] = []
    for correction in corrections:
        added += _stages_of(correction, part.header["stages"] + len(added), observations, dataset)
    if any(stage.origin.get("corrects") == "miss" for stage in added):
        part = edited(part, {"stage_limit": np.maximum(part["stage_limit"], RAISED_LIMIT * SCORE_UNITS)})
    record, training = {"photos": len(rows), "corrections": earlier + len(corrections)}, part.about["training"]
    training = {**training, "adapted": record, "fingerprints": fingerprints(dataset.photos, training)}
    return edited(with_stages_added(part, added), about={"training": training})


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
