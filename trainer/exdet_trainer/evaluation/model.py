"""Running a model over labelled photos and scoring it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from tqdm import tqdm

import exdet
from exdet.detections import Detections
from exdet.errors import ExdetError
from exdet.parallel import ordered_map
from exdet_trainer.data import Dataset, Photo, load_dataset
from exdet_trainer.data.loading import Paths
from exdet_trainer.evaluation.classes import match_classes
from exdet_trainer.evaluation.metrics import Evaluation, evaluate
from exdet_trainer.workers import threads_for


@dataclass(frozen=True, eq=False)
class ModelEvaluation:
    evaluation: Evaluation  # in the model's classes
    dataset: Dataset  # renumbered to the model's classes; boxes of other classes are gone
    threshold: float  # the model's default
    min_size: float  # the smallest object height searched
    max_size: float | None = None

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
    searched = min_size or usual_min_size(detector, dataset.photos)
    return ModelEvaluation(evaluation, dataset, detector.threshold, searched, max_size)


def usual_min_size(detector: Any, photos: Sequence[Photo]) -> int:
    """The least height that it searches by default in the photo of median size."""
    if not photos or not isinstance(detector, exdet.Detector):
        return detector.min_size
    photo = sorted(photos, key=lambda photo: photo.side)[len(photos) // 2]
    return detector.for_frames(photo.width, photo.height).min_size
