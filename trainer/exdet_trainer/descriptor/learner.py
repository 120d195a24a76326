"""Train the descriptor through a linear head that tells the classes from background and regresses the box."""

from collections.abc import Callable
from functools import partial

import numpy as np

from exdet.model import Model
from exdet.parallel import Map
from exdet_export.classifier import ConvLayer, Patch
from exdet_export.quantise import descriptor_scales
from exdet_trainer.descriptor.batches import Batches, draw_batches, fill_inputs
from exdet_trainer.descriptor.network import Network, Shape
from exdet_trainer.descriptor.optimiser import State, rate_factors
from exdet_trainer.design.symmetry import Symmetry
from exdet_trainer.mining.pool import SamplePool

SHALLOW = (Shape(2, 1, 0, 32), Shape(3, 2, 0, 32), Shape(3, 2, 0, 48), Shape(3, 1, 1, 32))
DEEP = (*SHALLOW[:2], Shape(3, 1, 1, 32), *SHALLOW[2:])  # better, given the time to train it
PARTS, PART = 2, 48  # a step's patches come in fixed parts, so that the result does not depend on the cores
BATCH = PARTS * PART
CALIBRATION_PATCHES = 6 * PART  # on which the ranges for quantising are measured
DROPOUT = 0.15
LABEL_SMOOTHING = 0.01
BOX_UNITS, BOX_LOSS_WEIGHT = 0.1, 0.15


class Learner:
    def __init__(
        self, patch: Patch, shapes: tuple[Shape, ...], classes: int, symmetry: Symmetry, rng: np.random.Generator
    ) -> None:
        self._symmetry = symmetry
        self._networks = [Network(patch, shapes, PART) for _ in range(PARTS)]
        self._shapes, self._classes, parameters = shapes, classes, []
        for layer in self._networks[0].layers:
            weights = rng.normal(0, np.sqrt(2 / layer.fan_in), (layer.fan_in, layer.shape.outputs))
            parameters += [weights, np.zeros(layer.shape.outputs)]
        parameters += [np.zeros((self._networks[0].layers[-1].outputs[0].size, classes + 4)), np.zeros(classes + 4)]
        self.state = State.starting_at([values.astype(np.float32) for values in parameters])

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
    ) -> list[ConvLayer]:
        """Take these `steps` of `total_steps`. `hardness` weights the hard negatives in the draw."""
        drawn = draw_batches(model, pool, hardness, len(steps) * BATCH, self._symmetry, rng)
        factors = rate_factors(np.array(steps), total_steps)
        if not self.state.steps:
            self._whiten(pool.patches(model, drawn.samples[:PART]))
        rngs = rng.spawn(PARTS)
        for step, factor in enumerate(factors.tolist()):
            parts = map_(partial(self._gradients, model, pool, drawn, rngs, step), range(PARTS))
            self.state.step([np.sum(each, axis=0) for each in zip(*parts, strict=True)], factor)
            tick()
        return self.layers(self._ranges(pool.patches(model, np.resize(drawn.samples, CALIBRATION_PATCHES))))

    def _whiten(self, patches: np.ndarray) -> None:
        """Start the first filters as the patches' principal directions, each with both signs, at like strength."""
        network, weights = self._networks[0], self.state.parameters[0]
        fill_inputs(network.inputs, patches, np.random.default_rng(0))
        windows = network.layers[0].windows().astype(float)
        variances, directions = np.linalg.eigh(windows.T @ windows / len(windows))
        half = weights.shape[1] // 2
        strongest = (directions / np.sqrt(np.maximum(variances, 0) + 0.05))[:, : -half - 1 : -1]
        weights[:] = np.c_[strongest, -strongest]

    def _gradients(
        self, model: Model, pool: SamplePool, drawn: Batches, rngs: list[np.random.Generator], step: int, part: int
    ) -> list[np.ndarray]:
        rows = slice((step * PARTS + part) * PART, (step * PARTS + part + 1) * PART)
        network, rng, samples, classes = self._networks[part], rngs[part], drawn.samples[rows], self._classes
        *filters, head, offsets = self.state.parameters
        fill_inputs(network.inputs, pool.patches(model, samples, drawn.poses[rows]), rng)
        descriptors = network.forward(filters)
        kept = (rng.random(descriptors.shape, np.float32) >= DROPOUT) * np.float32(1 / (1 - DROPOUT))
        descriptors = descriptors * kept
        outputs = descriptors @ head + offsets
        errors = np.empty_like(outputs)
        truth = (samples["class_id"][:, None] == np.arange(classes)) * (1 - LABEL_SMOOTHING) + LABEL_SMOOTHING / (
            classes + 1
        )
        errors[:, :classes] = (_probabilities(outputs[:, :classes]) - truth) * drawn.weights[rows, None]
        misplaced = np.clip(outputs[:, classes:] - drawn.box_deltas[rows] / BOX_UNITS, -1, 1)
        errors[:, classes:] = BOX_LOSS_WEIGHT * misplaced * (samples["class_id"][:, None] >= 0)
        return [*network.backward(filters, (errors @ head.T) * kept), descriptors.T @ errors, errors.sum(axis=0)]

    def _ranges(self, patches: np.ndarray) -> list[np.ndarray]:
        """Each layer's `max_magnitude` and `max_activation` on these patches."""
        network, parameters = self._networks[0], self.state.parameters
        ranges = [np.zeros((2, shape.outputs)) for shape in self._shapes]
        for part in patches.reshape(-1, *network.inputs.shape):
            fill_inputs(network.inputs, part, np.random.default_rng(0))
            network.forward(parameters)
            for index, layer in enumerate(network.layers):
                responses = layer.windows() @ parameters[2 * index] + parameters[2 * index + 1]
                ranges[index] = np.maximum(ranges[index], [np.abs(responses).max(axis=0), responses.max(axis=0)])
        for _, max_activation in ranges:  # a channel that seldom fires would otherwise be scaled up into noise
            np.maximum(max_activation, max_activation.mean() / 2, out=max_activation)
        return ranges

    def layers(self, ranges: list[np.ndarray]) -> list[ConvLayer]:
        """The layers as they stand. `logits` keeps to the head that goes with them, though training may go on."""
        parameters = self.state.parameters
        self._head = [values[..., : self._classes].copy() for values in parameters[-2:]]
        return [
            ConvLayer(
                weights.reshape(shape.kernel, shape.kernel, -1, shape.outputs).copy(),
                biases.copy(),
                shape.stride,
                shape.padding,
                *limits,
            )
            for shape, weights, biases, limits in zip(
                self._shapes, parameters[::2], parameters[1::2], ranges, strict=False
            )
        ]

    def logits(self, layers: list[ConvLayer], descriptors: np.ndarray) -> np.ndarray:
        """The head's opinion of the runtime's descriptors, for each class against background."""
        head, offsets = self._head
        scales = np.resize(descriptor_scales(layers), len(head)).astype(np.float32)
        return descriptors @ (head / scales[:, None]) + offsets


def _probabilities(logits: np.ndarray) -> np.ndarray:
    """Softmax, with background as a further class whose logit is zero."""
    top = np.maximum(logits.max(axis=1, keepdims=True), 0)
    powers = np.exp(logits - top)
    return powers / (powers.sum(axis=1, keepdims=True) + np.exp(-top))
