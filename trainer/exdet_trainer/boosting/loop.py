"""The boosting loop. The focus of attention, each exemplar's regions, and the choice of exemplars all run in it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np

from exdet_trainer.boosting.variants import Variant


@dataclass(frozen=True, eq=False)
class Task:
    """Samples, and the scores that the classifier so far gives them."""

    labels: np.ndarray  # (samples, classes) float32, from -1 to +1
    weights: np.ndarray  # (samples, 1) float32
    scores: np.ndarray  # (samples, classes) float32
    variant: Variant

    @classmethod
    def balanced(cls, labels: np.ndarray, variant: Variant) -> "Task":
        """Objects and background weigh a half each."""
        is_object = (labels > 0).any(axis=1, keepdims=True)
        weights = 0.5 / np.where(is_object, is_object.sum(), (~is_object).sum())
        return cls(labels.astype(np.float32), weights.astype(np.float32), np.zeros(labels.shape, np.float32), variant)

    def loss(self) -> float:
        return float((self.weights * self.variant.loss(self.labels, self.scores)).sum())

    def terms(self) -> np.ndarray:
        """(samples, 2, classes): the weighted derivatives, scaled so that the curvature sums to one."""
        slope, curvature = self.variant.derivatives(self.labels, self.scores)
        weights = self.weights / max(float((self.weights * curvature).sum()), 1e-30)
        return np.stack([weights * slope, weights * curvature], axis=1)

    def plus(self, outputs: np.ndarray) -> "Task":
        return replace(self, scores=self.scores + outputs.astype(np.float32))

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, "Task"]:
        """Up to `count` samples, drawn by how much they matter now, and reweighted to stand for them all."""
        if len(self.labels) <= count:
            return np.arange(len(self.labels)), self
        slope, curvature = self.variant.derivatives(self.labels, self.scores)
        need = (self.weights * (np.abs(slope) + curvature)).sum(axis=1, dtype=np.float64) + 1e-30
        expected = need * (count / need.sum())
        drawn = np.flatnonzero(np.diff(np.floor(np.cumsum(expected) + rng.random()), prepend=0))
        weights = self.weights[drawn] / np.minimum(expected[drawn, None], 1).astype(np.float32)
        return drawn, Task(self.labels[drawn], weights, self.scores[drawn], self.variant)


class Member(Protocol):
    @property
    def outputs(self) -> np.ndarray:
        """What it adds to each sample's scores."""


M = TypeVar("M", bound=Member)


def boost(task: Task, learn: Callable[[Task], M], count: int) -> list[M]:
    """Add `count` members, each learned on what the earlier ones leave wrong."""
    members = []
    for _ in range(count):
        members.append(learn(task))
        task = task.plus(members[-1].outputs)
    return members
