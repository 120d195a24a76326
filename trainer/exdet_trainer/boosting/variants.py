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


Variant = LogitBoost
