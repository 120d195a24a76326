"""The exemplar classifier by itself, on pictures that are already cut out, in scikit-learn's manner."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from exdet.abi import Step
from exdet.errors import ExdetError
from exdet.frames import as_frame
from exdet.layout import SCORE_UNITS
from exdet.model import Model
from exdet.parallel import Map
from exdet_export.cascade import StumpCascades, Window
from exdet_export.classifier import Classifier
from exdet_export.quantise import quantise
from exdet_trainer.data import Photo
from exdet_trainer.descriptor.learner import SHALLOW, Learner
from exdet_trainer.design.shapes import design_for
from exdet_trainer.design.symmetry import Symmetry
from exdet_trainer.exemplars.hierarchy import staged_scores
from exdet_trainer.exemplars.stages import TrainingSet, fit_stages, learn_stages
from exdet_trainer.kernels import kernels
from exdet_trainer.mining.inspector import run_until
from exdet_trainer.mining.pool import SAMPLE, SamplePool
from exdet_trainer.options.methods import Method
from exdet_trainer.options.settings import Settings
from exdet_trainer.workers import workers

STEPS = 600  # of the descriptor's training, at effort 1
LEAST_CROPS = 3  # of each label
STRIP, BORDER = 128, 8  # crops go through the runtime's pyramid this many at a time, with this many pixels round each
_DEFAULTS = {"background": None, "exemplars": 30, "effort": 1, "mirror": False, "validation": 0.2, "seed": 0}
_DEFAULTS |= {each.name: None for each in fields(Method)}
_NO_PROPOSER = StumpCascades.untrained([Window(4, 4, 2, 2, 8)])  # it only makes the runtime build a pyramid
Crops = Sequence[np.ndarray] | np.ndarray


class CropClassifier:
    """Tells objects from background. Crops are uint8, BGR or grey, of any sizes, and best have a tenth of margin.

    It takes `Method`'s choices, and `exemplars`, `effort`, `mirror`, `validation` and `seed` as `train` does.
    `background` is the label of the crops without an object: by default the lowest.
    """

    background: Any

    def __init__(self, **params: Any) -> None:
        self.set_params(**_DEFAULTS | params)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _DEFAULTS}

    def set_params(self, **params: Any) -> "CropClassifier":
        if unknown := params.keys() - _DEFAULTS.keys():
            raise ExdetError(f"CropClassifier has no parameter {min(unknown)}; it has {', '.join(_DEFAULTS)}")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    def fit(self, X: Crops, y: Any) -> "CropClassifier":
        """Sets `classes_`, `classifier_`, and `exemplars_`: for each stage, the index in `X` of its exemplar."""
        settings = Settings(**{name: value for name, value in self.get_params().items() if name != "background"})
        crops, rng = _checked(X), np.random.default_rng(settings.seed)
        classes, background, class_ids = _labels(y, len(crops), self.background)
        photos = [_photo(index, crop, class_ids[index]) for index, crop in enumerate(crops)]
        patch = design_for([photo for photo in photos if photo.class_ids[0] >= 0]).patch
        names = [str(index) for index in range(len(classes) - 1)]
        classifier = settings.shaped(Classifier(names, _NO_PROPOSER, patch))
        pyramids, samples = _cut(quantise(classifier), crops)
        samples["class_id"] = class_ids
        pool, held_out = _split(
            pyramids, rng.permutation(samples), settings.validation * settings.recipe.validation_curve
        )
        training_set = TrainingSet(
            pool, held_out, photos, None, settings.exemplars or 1, min(len(crops) / 1000 + 0.1, 1)
        )
        with workers() as map_:
            if settings.learns_descriptor:
                classifier, training_set = _with_descriptor(classifier, training_set, settings, rng, map_)
                classifier = learn_stages(classifier, training_set, settings, rng, map_, _ignore)
            else:
                classifier = fit_stages(
                    classifier, training_set, settings.recipe, pool.objects, pool.hard_negatives, rng, map_, _ignore
                )
        self.classifier_ = replace(
            classifier, stages=[replace(stage, reject_below=-np.inf) for stage in classifier.stages]
        )
        self.classes_, self._background = classes, background
        self.exemplars_ = np.array([int(stage.origin["photo"]) for stage in classifier.stages if stage.origin])
        return self

    def decision_function(self, X: Crops) -> np.ndarray:
        """The runtime's log-odds: for two labels, of `classes_[1]`; for more, of each against the background."""
        model, descriptors = self._described(X)
        count, header = len(descriptors), model.header
        scores, distances = (np.empty((count, header[name]), np.int32) for name in ("classes", "stages"))
        scratch = np.empty(header["classes"] + header["measures"], np.int32)
        kernels().score_descriptors(model.content, descriptors, count, scratch, distances, scores)
        return self._by_label(scores / SCORE_UNITS)

    def staged_decision_function(self, X: Crops) -> Iterator[np.ndarray]:
        """The same, before rounding, after each exemplar in turn."""
        descriptors = self._described(X)[1]
        return map(self._by_label, staged_scores(self.classifier_.stages, descriptors))

    def predict(self, X: Crops) -> np.ndarray:
        scores = self.decision_function(X)
        return self.classes_[scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(int)]

    def score(self, X: Crops, y: Any) -> float:
        """The share of crops that are given their label."""
        return float(np.mean(self.predict(X) == np.asarray(y)))

    def _described(self, X: Crops) -> tuple[Model, np.ndarray]:
        if not hasattr(self, "classifier_"):
            raise ExdetError("this CropClassifier has learned nothing yet; call fit first")
        model = quantise(self.classifier_)
        pyramids, samples = _cut(model, _checked(X))
        return model, _split(pyramids, samples, 0)[0].descriptors(model, samples)

    def _by_label(self, scores: np.ndarray) -> np.ndarray:
        every = np.insert(scores, self._background, 0, axis=1)
        return every[:, 1] - every[:, 0] if len(self.classes_) == 2 else every


def _ignore() -> None:
    """Shows no progress."""


def _checked(crops: Crops) -> Crops:
    if not len(crops):
        raise ExdetError("there are no crops; give a list of pictures, or an array of them")
    for index, crop in enumerate(crops):
        try:
            as_frame(crop, "bgr")
        except ExdetError as error:
            raise ExdetError(f"crop {index}: {error}") from None
        if not crop.size:
            raise ExdetError(f"crop {index} has no pixels; leave it out")
    return crops


def _labels(y: Any, count: int, background: Any) -> tuple[np.ndarray, int, np.ndarray]:
    """The different labels, the background's index among them, and each crop's class: -1 for background."""
    if np.shape(y) != (count,):
        raise ExdetError(f"there are {count} crops, but the labels' shape is {np.shape(y)}; give one label a crop")
    classes, indices, counts = np.unique(y, return_inverse=True, return_counts=True)
    if len(classes) < 2 or counts.min() < LEAST_CROPS:
        raise ExdetError(f"fit needs two labels or more, each on at least {LEAST_CROPS} crops; add crops")
    if background is not None and background not in classes.tolist():
        raise ExdetError(f"no crop has the background's label {background!r}; choose one of {classes.tolist()}")
    first = 0 if background is None else classes.tolist().index(background)
    return classes, first, np.where(indices == first, -1, indices - (indices > first))


def _photo(index: int, crop: np.ndarray, class_id: int) -> Photo:
    height, width = crop.shape[:2]
    box = np.array([[0, 0, width, height]], np.float32)
    return Photo(Path(), str(index), width, height, box, np.array([class_id]), np.zeros(1, bool))


def _cut(model: Model, crops: Crops) -> tuple[np.ndarray, np.ndarray]:
    """Pyramids that hold the crops at the patch's size, and a sample on each."""
    width, height, *margins = (model.header[f"patch_{name}"] for name in ("width", "height", "margin_x", "margin_y"))
    samples = np.zeros(len(crops), SAMPLE)
    pyramids: list[np.ndarray] = []
    for first in range(0, len(crops), STRIP):
        strip = np.concatenate([_tile(crop, width, height) for crop in crops[first : first + STRIP]])
        samples["pyramid"][first:] = sum(map(len, pyramids))
        pyramids.append(run_until(Step.PYRAMID, model, strip).pyramid.copy())
    box = np.r_[margins, width - margins[0], height - margins[1]] + BORDER
    tops = np.arange(len(crops)) % STRIP * (height + 2 * BORDER)
    samples["box"] = samples["target"] = box + np.outer(tops, [0, 1, 0, 1])
    samples["origin"][:, 0] = np.arange(len(crops))
    return np.concatenate(pyramids), samples


def _tile(crop: np.ndarray, width: int, height: int) -> np.ndarray:
    smoothing = cv2.INTER_AREA if crop.shape[0] > height else cv2.INTER_LINEAR
    small = np.atleast_3d(cv2.resize(crop, (width, height), interpolation=smoothing))
    colour = np.ascontiguousarray(np.broadcast_to(small[..., :3], (height, width, 3)))
    return cv2.copyMakeBorder(colour, BORDER, BORDER, BORDER, BORDER, cv2.BORDER_REPLICATE)


def _split(pyramids: np.ndarray, samples: np.ndarray, share: float) -> tuple[SamplePool, SamplePool]:
    """The samples to learn from, and that share of each class held out."""
    is_held = np.zeros(len(samples), bool)
    for class_id in np.unique(samples["class_id"]):
        rows = np.flatnonzero(samples["class_id"] == class_id)
        is_held[rows[: int(share * len(rows))]] = True

    def pool(part: np.ndarray) -> SamplePool:
        objects, background = part[part["class_id"] >= 0], part[part["class_id"] < 0]
        return SamplePool(pyramids, objects, objects, background, part[:0], len(part))

    return pool(samples[~is_held]), pool(samples[is_held])


def _with_descriptor(
    classifier: Classifier, training_set: TrainingSet, settings: Settings, rng: np.random.Generator, map_: Map
) -> tuple[Classifier, TrainingSet]:
    model, pool, steps = quantise(classifier), training_set.pool, max(round(STEPS * settings.effort), 1)
    symmetry = Symmetry(mirror=bool(settings.mirror), turn=False)
    learner = Learner(classifier.patch, SHALLOW, len(classifier.class_names), symmetry, rng)
    learner.train(model, pool, np.ones(len(pool.hard_negatives)), range(steps), steps, rng, map_, _ignore)
    return replace(classifier, layers=learner.layers), replace(training_set, teacher=learner.logits)
