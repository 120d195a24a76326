"""Gradient descent on the learned channels and their head."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from exdet.layout import BOX_OUTPUTS
from exdet.parallel import Map
from exdet_export.channels import LEVELS
from exdet_export.classifier import sigmoid
from exdet_export.layers import Range
from exdet_export.network import Layer, strides
from exdet_trainer.channels.head import Cells, assign, box_gradients
from exdet_trainer.channels.mosaics import Mosaic, Source, Variation, fill_varied_inputs, make_mosaic
from exdet_trainer.network.calibration import measure_ranges
from exdet_trainer.network.optimiser import Optimiser
from exdet_trainer.network.statistics import measure
from exdet_trainer.network.tensors import Tensors

PARTS = 8  # a step's pictures come in fixed parts, so that the result does not depend on the cores
MEASURED = 40  # pictures on which the optimiser learns what each layer sees


@dataclass(frozen=True)
class Recipe:
    side: int  # of a picture
    batch: int
    frozen: int  # the first layers, which do not learn
    variation: Variation


class Fitter:
    def __init__(self, optimiser: Optimiser, classes: int, recipe: Recipe) -> None:
        self.optimiser, self.classes, self.recipe = optimiser, classes, recipe
        self._sums = [optimiser.parameters.zeros() for _ in range(min(PARTS, recipe.batch))]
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
        parts = len(self._sums)
        for factor in factors.tolist():
            batch = _groups(sources, self.recipe.batch, rng)
            jobs = zip(self._sums, (batch[part::parts] for part in range(parts)), rng.spawn(parts), strict=True)
            total, *others = map_(lambda job: self._gradients(*job), jobs)
            for other in others:
                total += other
            self.optimiser.step(total, factor, map_)
            tick()

    def ranges(self, sources: Sequence[Source], rng: np.random.Generator) -> list[Range]:
        return measure_ranges(self.optimiser.parameters.layers, self._passes(sources, rng))

    def _passes(self, sources: Sequence[Source], rng: np.random.Generator) -> Iterator[Tensors]:
        return (self._forward(group, rng)[0] for group in _groups(sources, MEASURED, rng))

    def _gradients(self, sums: np.ndarray, groups: list[Sequence[Source]], rng: np.random.Generator) -> np.ndarray:
        sums.fill(0)
        for group in groups:
            tensors, mosaic = self._forward(group, rng)
            self.set_errors(tensors, self._thread.cells, mosaic)
            tensors.backward(sums)
        return sums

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
        errors, scores = np.zeros_like(outputs), slice(BOX_OUTPUTS, BOX_OUTPUTS + self.classes)
        errors[:, scores] = sigmoid(outputs[:, scores])
        is_ignored = cells.inside(mosaic.boxes[mosaic.ignore]).sum(axis=0) > 0
        if counted.any():
            boxes, class_ids = mosaic.boxes[counted], mosaic.class_ids[counted]
            assigned = assign(cells, outputs, boxes, class_ids)
            for columns in self.wanted_outputs(class_ids[assigned.objects]):
                errors[assigned.cells, BOX_OUTPUTS + columns] -= assigned.quality
            errors[assigned.cells, :BOX_OUTPUTS] = box_gradients(cells, outputs, assigned, boxes)
            is_ignored[assigned.cells] = False
        errors[is_ignored] = 0
        at = 0
        for level in tensors.gradients[-LEVELS:]:
            count = level.size // level.shape[-1]
            level[:], at = errors[at : at + count].reshape(level.shape), at + count

    def wanted_outputs(self, class_ids: np.ndarray) -> list[np.ndarray]:
        return [class_ids]


def _groups(sources: Sequence[Source], count: int, rng: np.random.Generator) -> list[Sequence[Source]]:
    """Four for each mosaic."""
    return [[sources[index] for index in row] for row in rng.integers(len(sources), size=(count, 4))]


def cells_of(tensors: Tensors, layers: Sequence[Layer]) -> Cells:
    shapes = [level.shape[1:3] for level in tensors.values[-LEVELS:]]
    return Cells.of(shapes, [2 * stride for stride in strides(layers)[-LEVELS:]])


def head_outputs(tensors: Tensors) -> np.ndarray:
    return np.concatenate([level.reshape(-1, level.shape[-1]) for level in tensors.values[-LEVELS:]])
