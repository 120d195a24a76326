"""Running a model over labelled photos and scoring it."""

import os
import statistics
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from tqdm import tqdm

import exdet
from exdet.detections import Detections
from exdet.errors import ExdetError
from exdet.model import Model
from exdet.parallel import ordered_map
from exdet_trainer.data import Dataset, Photo, load_dataset
from exdet_trainer.data.loading import Paths
from exdet_trainer.data.provenance import Seen, seen_in_training
from exdet_trainer.evaluation.classes import main_part, match_classes
from exdet_trainer.evaluation.metrics import Evaluation, evaluate
from exdet_trainer.evaluation.reach import Reach
from exdet_trainer.workers import threads_for


@dataclass(frozen=True, eq=False)
class ModelEvaluation:
    evaluation: Evaluation  # in the model's classes
    dataset: Dataset  # renumbered to the model's classes; boxes of other classes are gone
    threshold: float  # the model's default
    reach: Reach
    max_size: float | None = None
    seen: Seen = field(default_factory=Seen)  # of these photos, in training
    model_file: str | None = None  # or built-in name

    @property
    def min_size(self) -> float:
        """The least height that was searched in the median photo."""
        return self.reach.given_size or round(statistics.median_high(map(self.reach.searched, self.dataset.photos)))

    @property
    def warning(self) -> str:
        """Empty, unless the model learned from some of the photos."""
        count, total = self.seen.photos, len(self.dataset.photos)
        share = f"{'about ' * self.seen.is_estimate}{count} of these {total}" if count < total else "these"
        return f"The model learned from {share} photos, so it will do worse on others." if count else ""

    def coco_results(self) -> list[dict[str, Any]]:
        """With the data's own ids if it has them; otherwise the photo's name and the class's name."""
        photos, names = self.dataset.photos, self.dataset.class_names
        image_ids = [photo.image_id for photo in photos]
        if None in image_ids or len(set(image_ids)) < len(photos):
            image_ids = [photo.name for photo in photos]
        found = self.evaluation.detections
        columns = found.photo, found.xyxy, found.confidence, found.class_id
        order = np.lexsort((found.row, found.photo))
        return [
            {
                "image_id": image_ids[photo],
                "category_id": self.dataset.category_ids.get(names[class_id], names[class_id]),
                "bbox": [round(value, 3) for value in (left, top, right - left, bottom - top)],
                "score": confidence,
            }
            for photo, (left, top, right, bottom), confidence, class_id in zip(
                *(column[order].tolist() for column in columns), strict=True
            )
        ]


def evaluate_model(
    model: Any,
    data: Dataset | Paths,
    *,
    min_size: float | None = None,
    max_size: float | None = None,
    aspect: float = 0,
    min_height: float = 0,
    calibrate: bool = False,
    exif: str = "auto",
    progress: bool = False,
) -> ModelEvaluation:
    """Score a detector, model file or built-in model on a Dataset, or on the test split of folders or label files.

    Classes are matched by name. `min_size` and `max_size` go to the detector, and the next three to `evaluate`.
    """
    detector = exdet.load(model) if isinstance(model, str | os.PathLike) else model
    dataset = data if isinstance(data, Dataset) else load_dataset(data, purpose="test", exif=exif)
    if not dataset.photos:
        raise ExdetError("there are no photos to measure on: give labelled photos")
    dataset = match_classes(dataset, list(detector.class_names))

    def detect(photo: Photo) -> Detections:
        return detector(photo.read(), min_size=min_size, max_size=max_size, threshold=0, threads=1)

    with ordered_map(threads_for(dataset.photos)) as map_:
        found, hidden = map_(detect, dataset.photos), None if progress else True
        detections = list(tqdm(found, total=len(dataset.photos), unit="photo", leave=False, disable=hidden))
    evaluation = evaluate(
        dataset.photos, detections, dataset.class_names, aspect=aspect, min_height=min_height, calibrate=calibrate
    )
    model_file = os.fspath(model) if isinstance(model, str | os.PathLike) else None
    reach, seen = Reach(detector.min_size, given_size=min_size), Seen()  # all that a look-alike of a Detector tells
    if isinstance(detector, exdet.Detector):
        reach = _reach(detector.model, dataset, min_size)
        seen = max(seen_in_training(part.about, dataset.photos) for part in detector.model.parts)
    return ModelEvaluation(evaluation, dataset, detector.threshold, reach, max_size, seen, model_file)


def _reach(model: Model, dataset: Dataset, min_size: float | None) -> Reach:
    """That of the part with most of the objects, with those of the other labelled classes."""
    main, parts = Reach.of(exdet.Detector(main_part(model, dataset)), min_size), model.parts
    by_class = [each for part in parts for each in [Reach.of(exdet.Detector(part), min_size)] * len(part.class_names)]
    labelled = np.flatnonzero(dataset.object_counts()).tolist()
    return replace(main, others=tuple((each, by_class[each]) for each in labelled if by_class[each] != main))
