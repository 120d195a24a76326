"""Gradient descent on the learned channels and their head."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from exdet.layout import BOX_OUTPUTS
from exdet.parallel import Map
from exdet_export.channels import LEVELS
from exdet_export.classifier import sigmoid
from exdet_export.layers import Range
from exdet_export.network import Layer, strides
from exdet_trainer.channels.background import SCENE_SIDE, Background
from exdet_trainer.channels.head import Cells, assign, box_gradients
from exdet_trainer.channels.mosaics import Mosaic, Source, Variation, fill_varied_inputs, make_mosaic
from exdet_trainer.network.calibration import measure_ranges
from exdet_trainer.network.optimiser import Optimiser
from exdet_trainer.network.statistics import measure
from exdet_trainer.network.tensors import Tensors

PARTS = 8  # a step's pictures come in fixed parts, so that the result does not depend on the cores
MEASURED = 40  # pictures on which the optimiser learns what each layer sees
SCENE_SHARE, SCENE_WEIGHT = 0.375, 4  # of general background, besides a batch; few tempt, so each counts for more
TEMPTED = 0.05  # a scene in which nothing is this likely an object has nothing to teach
LEAST_PROBABILITY = 1e-5  # wanted of background. With none, a level that no object fits would sink without end


@dataclass(frozen=True)
class Recipe:
    side: int  # of a picture
    batch: int
    frozen: int  # the first layers, which do not learn
    variation: Variation


class Fitter:
    def __init__(
        self, optimiser: Optimiser, classes: int, recipe: Recipe, background: Background | None = None
    ) -> None:
        self.optimiser, self.classes, self.recipe = optimiser, classes, recipe
        self._sums = [optimiser.parameters.zeros() for _ in range(min(PARTS, recipe.batch) + 1)]
        self._background = background
        self._thread = threading.local()

    def fit(
        self,
        sources: Sequence[Source],
        factors: np.ndarray,
        rng: np.random.Generator,
        map_: Map,
        tick: Callable[[], object] = lambda: None,
    ) -> None:
        """One step for each learning-rate factor. A source may be listed more than once, to be drawn more often."""
        self.optimiser.adjust(measure(self.optimiser.parameters.network, self._passes(sources, rng), rng))
        parts = len(self._sums) - 1
        for factor in factors.tolist():
            batch = _groups(sources, self.recipe.batch, rng)
            jobs = [partial(self._gradients, batch[part::parts]) for part in range(parts)]
            jobs += [partial(self._background_gradients, self._background)] if self._background else []
            total, *others = map_(
                lambda job: job[0](*job[1:]), zip(jobs, self._sums, rng.spawn(len(jobs)), strict=False)
            )
            for other in others:
                total += other
            self.optimiser.step(total, factor)
            tick()

    def ranges(self, sources: Sequence[Source], rng: np.random.Generator) -> list[Range]:
        return measure_ranges(self.optimiser.parameters.layers, self._passes(sources, rng))

    def highest_log_odds(self, background: Background) -> np.ndarray:
        """In each scene."""
        passes = (self._forward_scene(background, index) for index in range(len(background)))
        return np.array([head_outputs(each)[:, BOX_OUTPUTS:][:, : self.classes].max() for each in passes])

    def _passes(self, sources: Sequence[Source], rng: np.random.Generator) -> Iterator[Tensors]:
        return (self._forward(group, rng)[0] for group in _groups(sources, MEASURED, rng))

    def _gradients(self, groups: list[Sequence[Source]], sums: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        sums.fill(0)
        for group in groups:
            tensors, mosaic = self._forward(group, rng)
            self.set_errors(tensors, self._thread.cells, mosaic)
            tensors.backward(sums)
        return sums

    def _background_gradients(self, background: Background, sums: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        sums.fill(0)
        for index in rng.integers(len(background), size=round(SCENE_SHARE * self.recipe.batch)).tolist():
            tensors = self._forward_scene(background, index)
            errors = self._errors_if_empty(head_outputs(tensors))
            if errors.max() > TEMPTED:
                _spread(SCENE_WEIGHT * errors, tensors)
                tensors.backward(sums)
        return sums

    def _forward_scene(self, background: Background, index: int) -> Tensors:
        own, positions = self._thread, SCENE_SIDE // 2 + 1
        if not hasattr(own, "later"):
            own.later = Tensors(self.optimiser.parameters, 1, positions, positions, skipped=background.depth)
        own.later.values[background.depth][0] = background.scene(index)
        own.later.forward()
        return own.later

    def _errors_if_empty(self, outputs: np.ndarray) -> np.ndarray:
        errors, scores = np.zeros_like(outputs), slice(BOX_OUTPUTS, BOX_OUTPUTS + self.classes)
        errors[:, scores] = sigmoid(outputs[:, scores]) - LEAST_PROBABILITY
        return errors

    def _forward(self, group: Sequence[Source], rng: np.random.Generator) -> tuple[Tensors, Mosaic]:
        recipe, own = self.recipe, self._thread
        if not hasattr(own, "tensors"):
            positions = recipe.side // 2 + 1
            own.tensors = Tensors(self.optimiser.parameters, 1, positions, positions, recipe.frozen)
            own.cells = cells_of(own.tensors, self.optimiser.parameters.layers)
        mosaic = make_mosaic(group, recipe.side + 2, recipe.variation, rng)
        fill_varied_inputs(own.tensors.values[0][0], mosaic.image, rng)
        own.tensors.forward()
        return own.tensors, mosaic

    def set_errors(self, tensors: Tensors, cells: Cells, mosaic: Mosaic) -> None:
        outputs, counted = head_outputs(tensors), ~mosaic.ignore
        errors = self._errors_if_empty(outputs)
        is_ignored = cells.inside(mosaic.boxes[mosaic.ignore]).sum(axis=0) > 0
        if counted.any():
            boxes, class_ids = mosaic.boxes[counted], mosaic.class_ids[counted]
            assigned = assign(cells, outputs, boxes, class_ids)
            for columns in self.wanted_outputs(class_ids[assigned.objects]):
                errors[assigned.cells, BOX_OUTPUTS + columns] -= assigned.quality
            errors[assigned.cells, :BOX_OUTPUTS] = box_gradients(cells, outputs, assigned, boxes)
            is_ignored[assigned.cells] = False
        errors[is_ignored] = 0
        _spread(errors, tensors)

    def wanted_outputs(self, class_ids: np.ndarray) -> list[np.ndarray]:
        return [class_ids]


def _spread(errors: np.ndarray, tensors: Tensors) -> None:
    """From the rows of `head_outputs` to the levels' gradients."""
    at = 0
    for level in tensors.gradients[-LEVELS:]:
        count = level.size // level.shape[-1]
        level[:], at = errors[at : at + count].reshape(level.shape), at + count


def _groups(sources: Sequence[Source], count: int, rng: np.random.Generator) -> list[Sequence[Source]]:
    """Four for each mosaic."""
    return [[sources[index] for index in row] for row in rng.integers(len(sources), size=(count, 4))]


def cells_of(tensors: Tensors, layers: Sequence[Layer]) -> Cells:
    shapes = [level.shape[1:3] for level in tensors.values[-LEVELS:]]
    return Cells.of(shapes, [2 * stride for stride in strides(layers)[-LEVELS:]])


def head_outputs(tensors: Tensors) -> np.ndarray:
    return np.concatenate([level.reshape(-1, level.shape[-1]) for level in tensors.values[-LEVELS:]])
