"""Gradient steps. Filters take orthogonalised ones (Muon; Jordan et al., 2024), which learn in far fewer steps."""

from dataclasses import dataclass

import numpy as np

FILTER_RATE, FILTER_DECAY = 0.03, 0.015
OTHER_RATE, OTHER_DECAY = 0.002, 0.3
MOMENTUM = 0.85


@dataclass(eq=False)
class State:
    """Each layer's weights and biases, then those of the linear head that only training uses."""

    parameters: list[np.ndarray]
    means: list[np.ndarray]
    squares: list[np.ndarray]
    steps: int = 0

    @classmethod
    def starting_at(cls, parameters: list[np.ndarray]) -> "State":
        return cls(parameters, [np.zeros_like(p) for p in parameters], [np.zeros_like(p) for p in parameters])

    def step(self, gradients: list[np.ndarray], pace: float) -> None:
        self.steps += 1
        for index, (values, mean, square) in enumerate(zip(self.parameters, self.means, self.squares, strict=True)):
            gradient = gradients[index]
            mean += (1 - MOMENTUM) * (gradient - mean)
            if values.ndim == 2 and index < len(gradients) - 2:
                values *= 1 - pace * FILTER_RATE * FILTER_DECAY
                values -= pace * FILTER_RATE * _orthogonalised(MOMENTUM * mean + (1 - MOMENTUM) * gradient)
            else:  # Adam
                square += 0.02 * (gradient * gradient - square)
                values *= 1 - pace * OTHER_RATE * OTHER_DECAY * (values.ndim == 2)
                values -= pace * OTHER_RATE * mean / (np.sqrt(square / (1 - 0.98**self.steps)) + 1e-8)


def paces_at(steps: np.ndarray, total: int) -> np.ndarray:
    """The share of the full rate at these of `total` steps: a short warm-up, then a straight fall to nearly nothing."""
    return np.minimum((steps + 1) / 30, 1.02 - steps / total)


def _orthogonalised(tall: np.ndarray) -> np.ndarray:
    """The matrix with its singular values near one, by Newton-Schulz steps on the small Gram matrix."""
    gram = tall.T @ tall
    size = np.linalg.norm(gram) + 1e-30
    gram /= size
    product = identity = np.eye(len(gram), dtype=np.float32)
    for _ in range(4):
        factor = 3.4445 * identity - 4.775 * gram + 2.0315 * (gram @ gram)
        product, gram = product @ factor, factor @ gram @ factor
    return tall @ (product / np.sqrt(size))
