"""The boosting loop. The focus of attention, each exemplar's regions, and the choice of exemplars all run in it."""

from collections.abc import Callable, Sequence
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

    def cost(self, miss_weight: float) -> float:
        """The miss rate and the false-alarm rate, weighted, when a score of zero or more says yes."""
        is_true, is_found = self.labels > 0, self.scores >= 0
        kinds = (is_true, miss_weight), (~is_true, 1 - miss_weight)
        weights, is_wrong = self.weights[:, 0], is_true != is_found
        return sum(
            share * float(weights @ (kind & is_wrong).any(axis=1)) / max(float(weights @ kind.any(axis=1)), 1e-30)
            for kind, share in kinds
        )

    def terms(self) -> np.ndarray:
        """(samples, 2, classes): the weighted derivatives, scaled so that the curvature sums to one."""
        slope, curvature = self.variant.derivatives(self.labels, self.scores)
        weights = self.weights / max(float((self.weights * curvature).sum()), 1e-30)
        return np.stack([weights * slope, weights * curvature], axis=1)

    def plus(self, outputs: np.ndarray) -> "Task":
        return replace(self, scores=self.scores + outputs.astype(np.float32))

    def only(self, rows: np.ndarray) -> "Task":
        return Task(self.labels[rows], self.weights[rows], self.scores[rows], self.variant)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, "Task"]:
        """Up to `count` samples, drawn by how much they matter now, and reweighted to stand for them all."""
        if len(self.labels) <= count:
            return np.arange(len(self.labels)), self
        slope, curvature = self.variant.derivatives(self.labels, self.scores)
        need = (self.weights * (np.abs(slope) + curvature)).sum(axis=1, dtype=np.float64) + 1e-30
        expected = need * (count / need.sum())
        drawn = np.flatnonzero(np.diff(np.floor(np.cumsum(expected) + rng.random()), prepend=0))
        weights = self.weights[drawn] / np.minimum(expected[drawn, None], 1).astype(np.float32)
        return drawn, replace(self.only(drawn), weights=weights)


class Member(Protocol):
    @property
    def outputs(self) -> np.ndarray:
        """What it adds to each sample's scores."""


M = TypeVar("M", bound=Member)


def boost(
    task: Task,
    learn: Callable[[Task], M],
    count: int,
    *,
    relearn: Callable[[Task, M], M] | None = None,
    miss_weight: float = 0.5,
    acceptable_cost: float = 0,
) -> list[M]:
    """Add members, each learned on what the others leave wrong, until there are `count` or the cost is acceptable.

    With `relearn`, which fits a member to new weights, this is FloatBoost: a member goes whenever the others cost less
    than any set of their size has yet, and those after it are learned again.
    """
    members: list[M] = []
    least_costs, now = [np.inf] * (count + 1), task
    while len(members) < count:
        members.append(learn(now))
        now = now.plus(members[-1].outputs)
        while relearn:
            least_costs[len(members)] = min(least_costs[len(members)], now.cost(miss_weight))
            costs = [now.plus(-member.outputs).cost(miss_weight) for member in members]
            worst, fewer = int(np.argmin(costs)), len(members) - 1
            if not fewer or costs[worst] >= least_costs[fewer]:
                break
            least_costs[fewer], later, members = costs[worst], members[worst + 1 :], members[:worst]
            now = task.plus(total_outputs(members))
            for member in later:
                members.append(relearn(now, member))
                now = now.plus(members[-1].outputs)
        if acceptable_cost and now.cost(miss_weight) < acceptable_cost:
            break
    return members


def total_outputs(members: Sequence[Member]) -> np.ndarray:
    return sum((member.outputs for member in members), np.zeros(1, np.float32))
