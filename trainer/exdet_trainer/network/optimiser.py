"""Gradient steps that change every layer's responses by about the same share.

Filters take orthogonalised steps (Muon; Jordan et al., 2024) as if their inputs were centred and whitened, and in no
direction that would change a response's variance. That does the work of batch normalisation with no pass over the
batch, and spares pretrained filters. Biases and output layers take Adam's steps.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from exdet_trainer.network.parameters import Parameters
from exdet_trainer.network.statistics import Statistics, grouped

MOMENTUM = 0.9
SQUARES_RATE = 0.02  # of Adam's running mean square
SHRINKAGE = 0.1  # of the mean variance, added to each, so that quiet directions and channels do not magnify noise
HIDDEN_BIAS_STEP, OUTPUT_BIAS_STEP = 0.2, 0.5  # relative to the weights'
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # the polynomial that Muon iterates, four times here


@dataclass(frozen=True, eq=False)
class _Preconditioner:
    seen: Statistics
    whitening: np.ndarray  # (groups, inputs, inputs)
    sizes: np.ndarray  # (groups, 1, outputs): each response's full step


class Optimiser:
    """`rates` holds each layer's step, in standard deviations of its responses; 0 freezes it.

    The layers in `outputs` feed a loss, and their rates are in its units.
    """

    def __init__(self, parameters: Parameters, rates: Sequence[float], outputs: Collection[int]) -> None:
        self.parameters, self.means, self.squares = parameters, parameters.zeros(), parameters.zeros()
        self.steps, self._rates, self._outputs = 0, rates, outputs
        self._means, self._squares = parameters.viewed(self.means), parameters.viewed(self.squares)
        self._preconditioners: dict[int, _Preconditioner] = {}

    def adjust(self, statistics: Sequence[Statistics]) -> None:
        """Call before the first step, and again when the layers have changed much."""
        for index in np.flatnonzero(self._rates).tolist():
            seen = statistics[index]
            spread = (
                np.ones_like(seen.spread) if index in self._outputs else seen.spread + SHRINKAGE * seen.spread.mean()
            )
            variances, directions = np.linalg.eigh(seen.covariance)
            floor = SHRINKAGE * (variances.mean(axis=1, keepdims=True) + SHRINKAGE * variances.mean()) + 1e-12
            whitening = directions / np.sqrt(np.abs(variances) + floor)[:, None] @ directions.swapaxes(1, 2)
            sizes = self._rates[index] * spread.reshape(len(whitening), 1, -1)
            self._preconditioners[index] = _Preconditioner(seen, whitening, sizes)

    def step(self, gradients: np.ndarray, factor: float) -> None:
        """`factor` is the share of the full rates."""
        self.steps += 1
        by_layer, network = self.parameters.viewed(gradients), self.parameters.network

        for index, own in self._preconditioners.items():
            layer, of_biases = network.layers[index], by_layer.biases[index]
            weights, gradient, mean, square = (
                grouped(layer, each.weights[index]) for each in (network, by_layer, self._means, self._squares)
            )
            gradient = gradient - own.seen.centre.swapaxes(1, 2) * of_biases.reshape(own.sizes.shape)
            if index in self._outputs:
                change = adam_direction(own.whitening @ gradient, mean, square, self.steps)
                change = own.whitening @ change / gradient.shape[1] ** 0.5
            else:
                change = _hidden_step(own, weights, gradient, mean)
            change *= factor * own.sizes
            weights -= change
            shift = adam_direction(of_biases, self._means.biases[index], self._squares.biases[index], self.steps)
            shift *= factor * own.sizes.ravel() * (OUTPUT_BIAS_STEP if index in self._outputs else HIDDEN_BIAS_STEP)
            network.biases[index] += (own.seen.centre @ change).ravel() - shift
            self.parameters.transpose(index)

    def state(self) -> dict[str, np.ndarray]:
        """With the parameters, all that `restore` needs."""
        return {"flat": self.parameters.flat, "mean": self.means, "square": self.squares, "steps": np.array(self.steps)}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.parameters.flat[:], self.means[:], self.squares[:] = state["flat"], state["mean"], state["square"]
        self.steps = int(state["steps"])
        self.parameters.transpose_all()


def adam_direction(gradient: np.ndarray, mean: np.ndarray, square: np.ndarray, steps: int) -> np.ndarray:
    """Also updates the running mean of the gradient, and that of its square."""
    square += SQUARES_RATE * (gradient * gradient - square)
    return _with_momentum(gradient, mean) / (np.sqrt(square / (1 - (1 - SQUARES_RATE) ** steps)) + 1e-12)


def rate_factors(steps: np.ndarray, total: int, warm_up: int = 30) -> np.ndarray:
    """The share of the full rate at these of `total` steps: a short warm-up, then a straight fall to nearly nothing."""
    return np.minimum((steps + 1) / warm_up, 1.02 - steps / total)


def _hidden_step(own: _Preconditioner, weights: np.ndarray, gradient: np.ndarray, mean: np.ndarray) -> np.ndarray:
    growth = own.seen.covariance @ weights  # the slope of each response's variance, relative to that variance
    growth /= _dot(growth, weights) + 1e-12
    gradient -= growth * _dot(gradient, weights)
    change = own.whitening @ _orthogonalised(own.whitening @ _with_momentum(gradient, mean) * own.sizes)
    change -= weights * _dot(change, growth)
    return change


def _with_momentum(gradient: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Update the running mean, and look a step further along it, as Nesterov does."""
    change = gradient - mean
    change *= 1 - MOMENTUM
    mean += change
    change *= MOMENTUM
    change += mean
    return change


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of each output's weights."""
    return np.einsum("gio,gio->go", a, b)[:, None]


def _orthogonalised(groups: np.ndarray) -> np.ndarray:
    """With even singular values, and columns of about unit length, by Newton-Schulz steps on the Gram matrix."""
    if groups.shape[2] == 1:
        return groups / np.sqrt(_dot(groups, groups) + 1e-30)
    matrix = groups[0] / (np.abs(groups).max() + 1e-30)  # or the fourth powers below may leave float32's range
    is_tall = matrix.shape[0] >= matrix.shape[1]
    gram = matrix.T @ matrix if is_tall else matrix @ matrix.T
    size = np.linalg.norm(gram) + 1e-30
    gram /= size
    product = np.eye(len(gram), dtype=np.float32) * np.float32(np.sqrt(matrix.shape[1] / len(gram) / size))
    for left in range(3, -1, -1):
        factor = gram @ gram
        factor *= NEWTON_SCHULZ[2]
        factor += NEWTON_SCHULZ[1] * gram
        factor.flat[:: len(gram) + 1] += NEWTON_SCHULZ[0]
        product = product @ factor
        if left:
            gram = factor @ gram @ factor
    return (matrix @ product if is_tall else product @ matrix)[None]
