"""Gradient steps. Convolutions take orthogonalised ones (Muon; Jordan et al., 2024), which learn in far fewer steps."""

from dataclasses import dataclass

import numpy as np

MUON_RATE, MUON_DECAY = 0.03, 0.015
ADAM_RATE, ADAM_DECAY = 0.002, 0.3
MOMENTUM = 0.85
SQUARE_RATE = 0.02  # 1 less Adam's second beta
WARM_UP_STEPS = 30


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

    def arrays(self) -> dict[str, np.ndarray]:
        """By their names in a checkpoint. They are not copies."""
        kinds = {"parameters": self.parameters, "means": self.means, "squares": self.squares}
        return {f"{kind}{index}": values for kind, arrays in kinds.items() for index, values in enumerate(arrays)}

    def step(self, gradients: list[np.ndarray], rate_factor: float) -> None:
        self.steps += 1
        for index, (values, mean, square) in enumerate(zip(self.parameters, self.means, self.squares, strict=True)):
            gradient = gradients[index]
            mean += (1 - MOMENTUM) * (gradient - mean)
            if values.ndim == 2 and index < len(gradients) - 2:
                values *= 1 - rate_factor * MUON_RATE * MUON_DECAY
                values -= rate_factor * MUON_RATE * _orthogonalised(MOMENTUM * mean + (1 - MOMENTUM) * gradient)
            else:  # Adam
                square += SQUARE_RATE * (gradient * gradient - square)
                values *= 1 - rate_factor * ADAM_RATE * ADAM_DECAY * (values.ndim == 2)
                values -= (
                    rate_factor * ADAM_RATE * mean / (np.sqrt(square / (1 - (1 - SQUARE_RATE) ** self.steps)) + 1e-8)
                )


def rate_factors(steps: np.ndarray, total: int) -> np.ndarray:
    """The learning-rate factor at these of `total` steps: a short warm-up, then a linear decay to nearly nothing."""
    return np.minimum((steps + 1) / WARM_UP_STEPS, 1.02 - steps / total)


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
