"""What distinguishes one kind of boosting from another: its loss, and how it scores and fills a leaf.

Scores are log-odds. A sample's terms are minus the loss's slope, then its curvature, for each class.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class LogitBoost:
    """Newton steps on the logistic loss, whose bounded slope forgives wrong labels."""

    rate: float = 1
    damping: float = 1e-3  # added to a leaf's curvature, which sums to about one over all samples

    def loss(self, margins: np.ndarray) -> np.ndarray:
        return np.maximum(-margins, 0) + np.log1p(np.exp(-np.abs(margins)))

    def derivatives(self, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        wrong = 1 / (1 + np.exp(np.minimum(margins, 60)))
        return wrong, wrong * np.maximum(1 - wrong, 0.1)

    def gain(self, slope: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        return slope * slope / (curvature + self.damping)

    def leaves(self, slope: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        return self.rate * slope / (curvature + self.damping)


Variant = LogitBoost
