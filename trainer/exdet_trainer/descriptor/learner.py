"""Train the filters through a linear head that tells the classes from background and corrects the box."""

from collections.abc import Callable
from functools import partial

import numpy as np

from exdet.model import Model
from exdet.parallel import Map
from exdet_export.classifier import Filters, Patch
from exdet_export.quantise import descriptor_scales
from exdet_trainer.descriptor.batches import Draw, fill_inputs
from exdet_trainer.descriptor.network import Network, Shape
from exdet_trainer.descriptor.optimiser import State
from exdet_trainer.shards import Shard

SHALLOW = (Shape(2, 1, 0, 32), Shape(3, 2, 0, 32), Shape(3, 2, 0, 48), Shape(3, 1, 1, 32))
DEEP = (*SHALLOW[:2], Shape(3, 1, 1, 32), *SHALLOW[2:])  # better, given the time to train it
PARTS, PART = 2, 48  # a step's patches come in fixed parts, so that the result does not depend on the cores
BATCH = PARTS * PART
DROPOUT = 0.15
SMOOTHING = 0.01
CORRECTION_UNITS, CORRECTION_WEIGHT = 0.1, 0.15


class Learner:
    def __init__(self, patch: Patch, shapes: tuple[Shape, ...], classes: int, rng: np.random.Generator) -> None:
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
        shard: Shard,
        drawn: Draw,
        paces: np.ndarray,
        rng: np.random.Generator,
        map_: Map,
        tick: Callable[[], object],
    ) -> list[Filters]:
        """One step for each pace, a share of the full learning rate."""
        if not self.state.steps:
            self._whiten(shard.patches(model, drawn.samples[:PART]))
        rngs = rng.spawn(PARTS)
        for step, pace in enumerate(paces.tolist()):
            parts = map_(partial(self._gradients, model, shard, drawn, rngs, step), range(PARTS))
            self.state.step([np.sum(each, axis=0) for each in zip(*parts, strict=True)], pace)
            tick()
        return self.filters(self._ranges(shard.patches(model, np.resize(drawn.samples, 6 * PART))))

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
        self, model: Model, shard: Shard, drawn: Draw, rngs: list[np.random.Generator], step: int, part: int
    ) -> list[np.ndarray]:
        rows = slice((step * PARTS + part) * PART, (step * PARTS + part + 1) * PART)
        network, rng, samples, classes = self._networks[part], rngs[part], drawn.samples[rows], self._classes
        *filters, head, offsets = self.state.parameters
        fill_inputs(network.inputs, shard.patches(model, samples, drawn.poses[rows]), rng)
        descriptors = network.forward(filters)
        kept = (rng.random(descriptors.shape, np.float32) >= DROPOUT) * np.float32(1 / (1 - DROPOUT))
        descriptors = descriptors * kept
        outputs = descriptors @ head + offsets
        errors = np.empty_like(outputs)
        truth = (samples["class_id"][:, None] == np.arange(classes)) * (1 - SMOOTHING) + SMOOTHING / (classes + 1)
        errors[:, :classes] = (_probabilities(outputs[:, :classes]) - truth) * drawn.weights[rows, None]
        misplaced = np.clip(outputs[:, classes:] - drawn.corrections[rows] / CORRECTION_UNITS, -1, 1)
        errors[:, classes:] = CORRECTION_WEIGHT * misplaced * (samples["class_id"][:, None] >= 0)
        return [*network.backward(filters, (errors @ head.T) * kept), descriptors.T @ errors, errors.sum(axis=0)]

    def _ranges(self, patches: np.ndarray) -> list[np.ndarray]:
        """Each layer's `reach` and `ceiling` on these patches."""
        network, parameters = self._networks[0], self.state.parameters
        ranges = [np.zeros((2, shape.outputs)) for shape in self._shapes]
        for part in patches.reshape(-1, *network.inputs.shape):
            fill_inputs(network.inputs, part, np.random.default_rng(0))
            network.forward(parameters)
            for index, layer in enumerate(network.layers):
                responses = layer.windows() @ parameters[2 * index] + parameters[2 * index + 1]
                ranges[index] = np.maximum(ranges[index], [np.abs(responses).max(axis=0), responses.max(axis=0)])
        for _, ceiling in ranges:  # a channel that seldom fires would otherwise be scaled up into noise
            np.maximum(ceiling, ceiling.mean() / 2, out=ceiling)
        return ranges

    def filters(self, ranges: list[np.ndarray]) -> list[Filters]:
        """The layers as they stand. `logits` keeps to the head that goes with them, though training may go on."""
        parameters = self.state.parameters
        self._head = [values[..., : self._classes].copy() for values in parameters[-2:]]
        return [
            Filters(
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

    def logits(self, layers: list[Filters], descriptors: np.ndarray) -> np.ndarray:
        """The head's opinion of the runtime's descriptors, for each class against background."""
        head, offsets = self._head
        scales = np.resize(descriptor_scales(layers), len(head)).astype(np.float32)
        return descriptors @ (head / scales[:, None]) + offsets


def _probabilities(logits: np.ndarray) -> np.ndarray:
    """Softmax, with background as a further class whose logit is zero."""
    top = np.maximum(logits.max(axis=1, keepdims=True), 0)
    powers = np.exp(logits - top)
    return powers / (powers.sum(axis=1, keepdims=True) + np.exp(-top))
