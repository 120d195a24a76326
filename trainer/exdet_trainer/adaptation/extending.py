"""Add classes to a finished model: they get a model of their own, which becomes a further part of it."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from exdet.detections import Detections
from exdet.detector import Detector, load
from exdet.errors import ExdetError
from exdet.layout import MAX_PARTS
from exdet.text import printable
from exdet_export.editing import joined
from exdet_trainer.adaptation.adapting import without_photo_names
from exdet_trainer.adaptation.labels import new_classes, with_classes
from exdet_trainer.data import Dataset, Photo, load_dataset
from exdet_trainer.data.loading import Paths
from exdet_trainer.data.wording import listed
from exdet_trainer.evaluation import ModelEvaluation, evaluate
from exdet_trainer.evaluation.reach import Reach
from exdet_trainer.geometry import iou
from exdet_trainer.mining.matching import POSITIVE_IOU
from exdet_trainer.pipeline.trained import Interrupted, Trained
from exdet_trainer.pipeline.training import train
from exdet_trainer.progress import Progress
from exdet_trainer.report import save_report
from exdet_trainer.report.trials import frame_time

MOST_COMPARED = 20  # photos, on which the old classes are compared with the new ones


class Extended(Detector):
    """A detector, with how its new classes did on the photos that were held out."""

    def __init__(self, original: Detector, trained: Trained, original_file: str | None) -> None:
        super().__init__(joined([*original.model.parts, trained.model]))
        self.added, self._original, self._trained = trained.class_names, original, trained
        self._origin = ["--from", original_file, "--add", *self.added] if original_file else []
        held_out = with_classes(replace(trained.dataset, photos=list(trained.held_out)), self.class_names)
        self.validation = evaluate(held_out.photos, list(map(self._new_objects, held_out.photos)), self.class_names)
        self._result = ModelEvaluation(self.validation, held_out, self.threshold, Reach.of(trained))

    def _new_objects(self, photo: Photo) -> Detections:
        """The labels need not speak of the old classes, so those are not measured."""
        found = self(photo.read(), threshold=0)
        return found[found.class_id >= len(self._original.class_names)]

    def save(self, path: str | os.PathLike[str]) -> None:
        super().save(path)
        self._result = replace(self._result, model_file=os.fspath(path))  # for the report's commands

    def save_report(self, path: str | os.PathLike[str]) -> None:
        self._result.dataset.protect(Path(path))
        save_report(path, self, self._result, trained_on=self._trained.photos, origin=self._origin)

    def verdict(self) -> str:
        trained = self._trained
        figures = Trained(trained.classifier, trained.dataset, trained.photos, trained.held_out, self.validation)
        figures.threshold = self.threshold
        lines = [f"added {listed(self.added, 8)}; it finds {listed(self._original.class_names, 8)} exactly as before"]
        lines += [figures.verdict(), *self._namesakes()]
        if self._result.dataset.photos:
            old, new = (frame_time(each, self._result).milliseconds for each in (self._original, self))
            lines.append(f"a frame takes the time of both parts: {new:.1f} ms on these photos, where it took {old:.1f}")
        return "\n".join(lines)

    def _namesakes(self) -> Iterator[str]:
        """A new class may be an old one by another name, which no spelling shows."""
        objects, found_as = Counter[str](), Counter[tuple[str, str]]()
        for photo in [photo for photo in self._trained.photos if not photo.ignore.all()][:MOST_COMPARED]:
            found = self._original(photo.read())
            for box, class_id in zip(photo.boxes[~photo.ignore], photo.class_ids[~photo.ignore], strict=True):
                objects[name := self.added[class_id]] += 1
                found_as.update((name, old) for old in set(found[iou(box, found.xyxy) >= POSITIVE_IOU].labels))
        for (new, old), count in found_as.items():
            if 2 * count > objects[new]:
                share = f"{count / objects[new]:.0%} of {new} was already found as {old}, and is now reported as both"
                yield f"WARNING: {share}. If they are one class, rename {new} in the labels and run this again."


def add_classes(
    model: Detector | str | os.PathLike[str],
    data: Paths | Dataset,
    *,
    add: Sequence[str] = (),
    negatives: Paths = (),
    exif: str = "auto",
    progress: bool = True,
    photo_names: bool = False,
    **options: Any,
) -> Extended:
    """Teach a detector, model file or built-in model the classes of `data` that it lacks. Its own stay as they are.

    A name that looks like a misspelling of another is an error, unless `add` lists it. `options` are `train`'s.
    """
    original, file = (model, None) if isinstance(model, Detector) else (load(model), os.fspath(model))
    dataset = data if isinstance(data, Dataset) else load_dataset(data, negatives=negatives, exif=exif)
    if not (names := new_classes(original.class_names, dataset, add)):
        raise ExdetError("the data has no class that the model lacks; `adapt` corrects it on those that it has")
    if len(original.model.parts) == MAX_PARTS:
        remedy = "add all new classes to its original at once"
        raise ExdetError(f"classes have been added to this model {MAX_PARTS - 1} times, which is the most; {remedy}")
    if not photo_names:
        original = Detector(joined(list(map(without_photo_names, original.model.parts))))
    say = Progress(progress).say
    say(printable(f"the model finds {listed(original.class_names, 8)}; adding as new: {', '.join(names)}"))
    if old := [name for name in dataset.class_names if name not in names]:
        say(f"its own classes stay as they are; to adapt {listed(old)} to these photos too, run --from the new model")
    try:
        trained = train(with_classes(dataset, names), progress=progress, photo_names=photo_names, **options)
    except Interrupted as stop:
        stop.model = Extended(original, stop.model, file)  # type: ignore[assignment]
        raise
    return Extended(original, trained, file)
