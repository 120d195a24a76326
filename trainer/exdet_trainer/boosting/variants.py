"""What distinguishes one kind of boosting from another: its loss, and how it scores and fills a leaf.

Scores are log-odds. Labels are +1 or -1, or in between for a sample that is only probably an object.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class LogitBoost:
    """Newton steps on the logistic loss, whose bounded slope forgives wrong labels."""

    rate: float = 1
    damping: float = 1e-3  # added to a leaf's curvature, which sums to about one over all samples

    def loss(self, labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return np.logaddexp(0, scores) - (labels + 1) / 2 * scores

    def derivatives(self, labels: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Minus the loss's slope, and its curvature, kept large enough that no step is huge."""
        expected = np.tanh(scores / 2)
        slope = (labels - expected) / 2
        return slope, np.maximum((1 - expected * expected) / 4, np.abs(slope) / 10)

    def gain(self, slope: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        return slope * slope / (curvature + self.damping)

    def leaves(self, slope: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        return self.rate * slope / (curvature + self.damping)


class _Exponential:
    """AdaBoost's loss. Its usual score is half of the log-odds."""

    def loss(self, labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return self.derivatives(labels, scores)[1]

    def derivatives(self, labels: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A sample's weight as an object less its weight as background, and the two together."""
        growth = np.exp(np.clip(scores / 2, -60, 60))  # within float32
        as_object, as_background = (1 + labels) / (2 * growth), (1 - labels) / 2 * growth
        return as_object - as_background, as_object + as_background


@dataclass(frozen=True)
class RealBoost(_Exponential):
    """A leaf holds the log-odds of the weighted samples that reach it."""

    rate: float = 1
    damping: float = 1e-3  # a weight added to both kinds in a leaf, so that a pure one stays finite

    def gain(self, slope: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        return curvature - np.sqrt(np.maximum((curvature + self.damping) ** 2 - slope * slope, 0))

    def leaves(self, slope: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        return self.rate * 2 * np.arctanh(slope / (np.maximum(curvature, np.abs(slope)) + self.damping))


@dataclass(frozen=True)
class DiscreteAdaBoost(_Exponential):
    """Each leaf says yes or no, and all with the same strength, log((1 - error) / error)."""

    def gain(self, slope: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        return np.abs(slope)

    def leaves(self, slope: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        """All of one weak classifier's leaves, along the first axis."""
        return np.where(slope > 0, 1, -1) * strength(np.abs(slope).sum(axis=0) / (curvature.sum(axis=0) + 1e-30))


def strength(agreement: np.ndarray) -> np.ndarray:
    """log((1 - error) / error), where `agreement` is the weight that is right less the weight that is wrong."""
    return 2 * np.arctanh(np.clip(agreement, 0, 1 - 1e-4))


Variant = LogitBoost | RealBoost | DiscreteAdaBoost
