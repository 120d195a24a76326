"""Train the descriptor through a linear head that tells the classes from background and regresses the box."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from exdet.model import Model
from exdet.parallel import Map
from exdet_export.classifier import Patch
from exdet_export.layers import CalibratedNetwork, Range
from exdet_export.network import Layer, Network, fan_in
from exdet_trainer.descriptor.batches import Batches, draw_batches, fill_inputs
from exdet_trainer.design.symmetry import Symmetry
from exdet_trainer.mining.pool import SamplePool
from exdet_trainer.network.calibration import measure_ranges
from exdet_trainer.network.optimiser import Optimiser, adam_direction, rate_factors
from exdet_trainer.network.parameters import Parameters
from exdet_trainer.network.statistics import measure
from exdet_trainer.network.tensors import Tensors

SHALLOW = (Layer(0, 32, 2), Layer(1, 32, 3, 2), Layer(2, 48, 3, 2), Layer(3, 32, 3, padding=1))
# Better, given the time to train it.
DEEP = (*SHALLOW[:2], Layer(2, 32, 3, padding=1), Layer(3, 48, 3, 2), Layer(4, 32, 3, padding=1))
PARTS, PART = 2, 48  # a step's patches come in fixed parts, so that the result does not depend on the cores
BATCH = PARTS * PART
MEASURED_PARTS = 8  # on which the optimiser is adjusted, and the ranges for quantising are measured
ADJUSTED_EVERY = 150  # steps
RATE, HEAD_RATE, HEAD_DECAY = 0.01, 0.002, 0.3
DROPOUT = 0.15
LABEL_SMOOTHING = 0.01
BOX_UNITS, BOX_LOSS_WEIGHT = 0.1, 0.15


class Learner:
    def __init__(
        self, patch: Patch, layers: tuple[Layer, ...], classes: int, symmetry: Symmetry, rng: np.random.Generator
    ) -> None:
        self._classes, self._symmetry = classes, symmetry
        shapes = [(fan_in(layers, layer), layer.outputs) for layer in layers]
        weights = [rng.normal(0, np.sqrt(2 / shape[0]), shape) for shape in shapes]
        self._parameters = Parameters(Network(layers, weights, [np.zeros(shape[1]) for shape in shapes]))
        self._optimiser = Optimiser(self._parameters, [RATE] * len(layers), outputs=())
        self._tensors = [Tensors(self._parameters, PART, patch.height // 2, patch.width // 2) for _ in range(PARTS)]
        # The head's weights and biases, then Adam's running means of their gradients, and of the squares.
        self._head = np.zeros((3, self._tensors[0].values[-1][0].size + 1, classes + 4), np.float32)
        self.layers: CalibratedNetwork | None = None  # as they were after the last whole call of `train`

    def train(
        self,
        model: Model,
        pool: SamplePool,
        hardness: np.ndarray,
        steps: range,
        total_steps: int,
        rng: np.random.Generator,
        map_: Map,
        tick: Callable[[], object],
    ) -> None:
        """Take these `steps` of `total_steps`. `hardness` weights the hard negatives in the draw."""
        drawn = draw_batches(model, pool, hardness, len(steps) * BATCH, self._symmetry, rng)
        measured = pool.patches(model, np.resize(drawn.samples, MEASURED_PARTS * PART))
        if not self._optimiser.steps:
            self._whiten(measured, rng)
        rngs, (head, mean, square) = rng.spawn(PARTS), self._head
        for step, factor in enumerate(rate_factors(np.array(steps), total_steps).tolist()):
            if step % ADJUSTED_EVERY == 0:
                self._optimiser.adjust(measure(self._parameters.network, self._passes(measured), rng))
            parts = map_(partial(self._gradients, model, pool, drawn, rngs, step), range(PARTS))
            of_layers, of_head = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
            self._optimiser.step(of_layers, factor)
            head[:-1] *= 1 - factor * HEAD_RATE * HEAD_DECAY
            head -= factor * HEAD_RATE * adam_direction(of_head, mean, square, self._optimiser.steps)
            tick()
        self._keep(measure_ranges(self._parameters.layers, self._passes(measured)))

    def logits(self, descriptors: np.ndarray) -> np.ndarray:
        """The head's opinion of the descriptors that `layers` give, for each class against background."""
        return descriptors @ self._kept_head[:-1] + self._kept_head[-1]

    def state(self) -> dict[str, np.ndarray]:
        """All that `restore` needs."""
        ranges = self.layers.outputs if self.layers else []
        return self._arrays() | {f"ranges{index}": np.array([own.mean, own.high]) for index, own in enumerate(ranges)}

    def restore(self, state: Mapping[str, np.ndarray], steps: int) -> None:
        for name, values in self._arrays().items():
            values[:] = state[name]
        self._optimiser.steps = steps
        self._parameters.transpose_all()
        if steps:
            pairs = (state[f"ranges{index}"] for index in range(len(self._parameters.layers)))
            self._keep([Range(np.zeros_like(high), high, mean) for mean, high in pairs])

    @property
    def steps(self) -> int:
        return self._optimiser.steps

    def _arrays(self) -> dict[str, np.ndarray]:
        """By their names in a checkpoint. They are not copies."""
        flats = self._parameters.flat, self._optimiser.means, self._optimiser.squares
        arrays: dict[str, np.ndarray] = {}
        for kind, flat, head in zip(("parameters", "means", "squares"), flats, self._head, strict=True):
            parts = [*self._parameters.parts(flat), head[:-1], head[-1]]
            arrays |= {f"{kind}{index}": part for index, part in enumerate(parts)}
        return arrays

    def _keep(self, ranges: list[Range]) -> None:
        self.layers = CalibratedNetwork(self._parameters.viewed(self._parameters.flat.copy()), ranges)
        head = self._head[0, :, : self._classes]
        scales = np.append(np.resize(self.layers.ranges[-1].scale, len(head) - 1), 1)
        self._kept_head = (head / scales[:, None]).astype(np.float32)

    def _passes(self, patches: np.ndarray) -> Iterator[Tensors]:
        tensors = self._tensors[0]
        for part in patches.reshape(-1, *tensors.values[0].shape):
            fill_inputs(tensors.values[0], part.copy(), np.random.default_rng(0))
            tensors.forward()
            yield tensors

    def _whiten(self, patches: np.ndarray, rng: np.random.Generator) -> None:
        """Start the first filters as the patches' principal directions, each with both signs, at like strength."""
        weights = self._parameters.network.weights[0]
        windows = next(self._passes(patches)).windows(0, 1 << 20, rng).astype(float)
        variances, directions = np.linalg.eigh(windows.T @ windows / len(windows))
        strongest = (directions / np.sqrt(np.maximum(variances, 0) + 0.05))[:, : -weights.shape[1] // 2 - 1 : -1]
        weights[:] = np.c_[strongest, -strongest]

    def _gradients(
        self, model: Model, pool: SamplePool, drawn: Batches, rngs: list[np.random.Generator], step: int, part: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The layers' and the head's."""
        rows = slice((step * PARTS + part) * PART, (step * PARTS + part + 1) * PART)
        tensors, rng, samples, classes = self._tensors[part], rngs[part], drawn.samples[rows], self._classes
        head, offsets = self._head[0, :-1], self._head[0, -1]
        fill_inputs(tensors.values[0], pool.patches(model, samples, drawn.poses[rows]), rng)
        tensors.forward()
        kept = (rng.random((PART, len(head)), np.float32) >= DROPOUT) * np.float32(1 / (1 - DROPOUT))
        descriptors = tensors.values[-1].reshape(PART, -1) * kept
        outputs = descriptors @ head + offsets
        errors = np.empty_like(outputs)
        is_true = samples["class_id"][:, None] == np.arange(classes)
        truth = is_true * (1 - LABEL_SMOOTHING) + LABEL_SMOOTHING / (classes + 1)
        errors[:, :classes] = (_probabilities(outputs[:, :classes]) - truth) * drawn.weights[rows, None]
        misplaced = np.clip(outputs[:, classes:] - drawn.box_deltas[rows] / BOX_UNITS, -1, 1)
        errors[:, classes:] = BOX_LOSS_WEIGHT * misplaced * (samples["class_id"][:, None] >= 0)
        tensors.gradients[-1][:] = (errors @ head.T * kept).reshape(tensors.values[-1].shape)
        tensors.backward(of_layers := self._parameters.zeros())
        return of_layers, np.vstack([descriptors.T @ errors, errors.sum(axis=0)])


def _probabilities(logits: np.ndarray) -> np.ndarray:
    """Softmax, with background as a further class whose logit is zero."""
    top = np.maximum(logits.max(axis=1, keepdims=True), 0)
    powers = np.exp(logits - top)
    return powers / (powers.sum(axis=1, keepdims=True) + np.exp(-top))
