"""From labelled photos to a model."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from exdet.detector import Detector
from exdet.errors import ExdetError
from exdet.parallel import Map
from exdet_export.quantise import quantise
from exdet_trainer.data import Dataset, Photo, load_dataset, split_validation
from exdet_trainer.data.loading import Paths
from exdet_trainer.data.provenance import fingerprints, without_name
from exdet_trainer.design.shapes import design_for, is_crop
from exdet_trainer.options.settings import LEAST_OBJECTS, LEAST_PHOTOS, Settings
from exdet_trainer.pipeline.calibration import calibrated, measured
from exdet_trainer.pipeline.checkpoint import Checkpoint, save_checkpoint
from exdet_trainer.pipeline.choice import contenders, symmetry_for, winner
from exdet_trainer.pipeline.run import Run
from exdet_trainer.pipeline.trained import Interrupted, Trained
from exdet_trainer.progress import Progress
from exdet_trainer.workers import workers

MOST_CLASSES = 256


def train(
    data: Paths | Dataset,
    *,
    negatives: Paths = (),
    exif: str = "auto",
    checkpoint: str | Path | None = None,
    resume: bool = False,
    progress: bool = True,
    photo_names: bool = False,
    **settings: Any,
) -> Trained:
    """Learn a detector. The same data and `settings`, which `Settings` lists, give the same model.

    With `checkpoint`, the run keeps its state in that file, and `resume` continues from it. Ctrl-C raises
    `Interrupted`, which holds the best model that could be made at once. With `photo_names`, the model names
    the photos that its exemplars came from.
    """
    chosen, bar = Settings(**settings), Progress(progress)
    checkpoint = None if checkpoint is None else Path(checkpoint)
    if resume and not (checkpoint and checkpoint.is_file()):
        raise ExdetError(
            f"there is no checkpoint {checkpoint or 'given'} to resume from; leave out --resume to start anew"
        )
    dataset = data if isinstance(data, Dataset) else load_dataset(data, negatives=negatives, exif=exif)
    bar.say(dataset.summary())
    _require_enough(dataset)
    photos, held_out = split_validation(dataset, chosen.validation, chosen.seed)
    with workers() as map_:
        stored = Checkpoint(checkpoint) if checkpoint and resume else None
        runs = plan_runs(
            dataset, photos, held_out, chosen, stored.proposer if stored else chosen.chosen_proposer, map_, bar
        )
        run = runs[0]
        if stored:
            stored.restore(run)
        try:
            if len(runs) > 1:
                bar.say("trying the stump cascade, which would give the smallest and fastest model")
                run, reason = winner(*runs)
                bar.say(reason)
            del runs  # the loser's memory is needed
            _announce(run, bar)
            while run.has_rounds_left:
                _learn_round(run, checkpoint, bar)
            return _finish(run, dataset, photo_names)
        except KeyboardInterrupt:
            bar.stop()
            if not run.proposer.is_usable:
                raise
            bar.say("stopping: making a model of what has been learned; Ctrl-C again gives that up")
            run.hurry(Progress(shown=False))
            raise Interrupted(_finish(run, dataset, photo_names, interrupted=True)) from None
        finally:
            bar.stop()


def _require_enough(dataset: Dataset) -> None:
    labelled = [photo for photo in dataset.photos if (~photo.ignore).any()]
    objects = int(dataset.object_counts().sum())
    if objects < LEAST_OBJECTS or len(labelled) < LEAST_PHOTOS:
        least = f"at least {LEAST_OBJECTS} labelled objects, on {LEAST_PHOTOS} photos or more"
        raise ExdetError(f"training needs {least}, and the data has {objects} on {len(labelled)}; label more")
    if len(dataset.class_names) > MOST_CLASSES:
        raise ExdetError(
            f"a model holds up to {MOST_CLASSES} classes, and the data has {len(dataset.class_names)}; split it"
        )
    if all(map(is_crop, dataset.photos)):
        raise ExdetError("every picture is all object, so nothing shows the background; add some with --negatives")


def plan_runs(
    dataset: Dataset,
    photos: Sequence[Photo],
    held_out: Sequence[Photo],
    settings: Settings,
    kind: str | None,
    map_: Map,
    bar: Progress,
) -> list[Run]:
    """A run for each proposer that has a chance."""
    design = design_for(photos, settings.min_size, settings.aspects)
    symmetry = symmetry_for(photos, settings, map_)
    proposers = contenders(photos, len(dataset.class_names), design, symmetry, settings, kind)
    return [
        Run(photos, held_out, dataset.class_names, design, symmetry, each, settings, map_, bar) for each in proposers
    ]


def _announce(run: Run, bar: Progress) -> None:
    symmetry = run.symmetry
    copies = " and ".join(word for word, used in (("mirrored", symmetry.mirror), ("turned", symmetry.turn)) if used)
    bar.say(f"{run.proposer.summary()}; " + (f"also learning from {copies} copies" if copies else "not mirroring"))
    if run.is_deep:
        bar.say("at this effort the descriptor gets a fifth layer, so detection is slower")
    split = f"training on {len(run.photos)} photos and holding out {len(run.held_out)}"
    bar.say(f"{split}, in about {run.megabytes()} MB of memory")
    bar.start(*run.seconds())


def _learn_round(run: Run, checkpoint: Path | None, bar: Progress) -> None:
    bar.enter(name := run.next_round)
    run.learn_round()
    if len(run.held_out_pool.objects):
        bar.say(f"{name}: AP50 {100 * run.located():.0f} on the held-out photos, whatever the class")
    if checkpoint:
        save_checkpoint(run, checkpoint)


def _finish(run: Run, dataset: Dataset, photo_names: bool, interrupted: bool = False) -> Trained:
    classifier = calibrated(run.finish(), run.held_out, run.proposer.background_scores())
    evaluation = measured(Detector(quantise(classifier)), run.held_out)
    if run.settings.recall is not None and evaluation.overall.hits.any():
        classifier = replace(classifier, threshold=evaluation.overall.threshold_for_recall(run.settings.recall))
    elif run.settings.false_alarms is not None and len(evaluation.overall.hits):
        classifier = replace(
            classifier, threshold=evaluation.overall.threshold_for_false_alarms(run.settings.false_alarms)
        )
    at_threshold = evaluation.overall.at(classifier.threshold)
    used = replace(run.settings, mirror=run.symmetry.mirror, turn=run.symmetry.turn)
    training = {
        **({"base": run.proposer.base_terms} if run.proposer.base_terms else {}),
        "exdet": version("exdet"),
        "photos": len(run.photos),
        "objects": sum(int((~photo.ignore).sum()) for photo in run.photos),
        "interrupted": interrupted,
        "fingerprints": fingerprints(run.photos),
        **({"terms": run.settings.terms} if run.settings.terms else {}),
        "settings": {name: value for name, value in asdict(used).items() if name != "terms"},
        "validation": {
            "photos": len(run.held_out),
            "objects": evaluation.overall.object_count,
            **{
                name: round(float(value), 3)
                for name, value in {"ap50": evaluation.ap50, **at_threshold._asdict()}.items()
            },
        },
    }
    stages = [each if photo_names else replace(each, origin=without_name(each.origin)) for each in classifier.stages]
    classifier = replace(classifier, training=training, stages=stages)
    return Trained(classifier, dataset, run.photos, run.held_out, evaluation)
