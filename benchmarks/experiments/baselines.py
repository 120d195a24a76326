"""The paper's two baselines, on Haar features, through exdet's own boosting loop."""

from dataclasses import dataclass

import cv2
import numpy as np

from exdet_trainer.boosting.loop import Task, boost
from exdet_trainer.boosting.table import Table
from exdet_trainer.boosting.trees import learn_tree
from exdet_trainer.boosting.variants import DiscreteAdaBoost
from exdet_trainer.kernels import BINS

FEATURES, OFFERED = 12_000, 1000  # in all, and for each stump
PATTERNS = ([[1, -1]], [[1], [-1]], [[1, -2, 1]], [[1], [-2], [1]], [[1, -1], [-1, 1]])
NODE_STUMPS, TREE_DEPTH, UNSURE = 50, 4, 0.1


class Haar:
    """Random features of Viola and Jones's five kinds, on grey crops of half the size, with their variance evened."""

    def __init__(self, crops, rng):
        height, width = (side // 2 for side in crops.shape[1:3])
        self._groups = []
        for pattern in map(np.array, PATTERNS):
            room = np.array([height, width])
            cells = np.rint((room // pattern.shape) ** rng.random((FEATURES // len(PATTERNS), 2))).astype(int)
            corners = rng.integers(room - cells * pattern.shape + 1)
            weights = np.diff(np.diff(np.pad(pattern, 1), axis=0), axis=1)
            places = [(corners + cells * step) @ [width + 1, 1] for step in np.ndindex(weights.shape)]
            self._groups.append((weights.ravel().tolist(), places))
        values = self._values(crops[:: len(crops) // 300 + 1])
        self._middles, self._steps = values.mean(axis=1, keepdims=True), values.std(axis=1, keepdims=True) * 5 / BINS

    def _values(self, crops):
        greys = [cv2.resize(cv2.cvtColor(c, cv2.COLOR_BGR2GRAY), None, None, 0.5, 0.5, cv2.INTER_AREA) for c in crops]
        sums = np.stack([cv2.integral((grey - grey.mean()) / (grey.std() + 1)).ravel() for grey in greys], axis=1)
        sums = sums.astype(np.float32)
        return np.concatenate([sum(w * sums[at] for w, at in zip(*group, strict=True)) for group in self._groups])

    def bins(self, crops):
        return np.clip((self._values(crops) - self._middles) / self._steps + BINS / 2, 0, BINS - 1).astype(np.uint8)


@dataclass(eq=False)
class Stump:
    feature: int
    split: int
    leaves: np.ndarray
    outputs: np.ndarray


def adaboost(bins, task, count, rng):
    table, features = Table.of_bins(bins)

    def learn(task):
        offered = np.sort(rng.choice(len(features), OFFERED, replace=False))
        tree = learn_tree(task, table, features[offered], depth=1)
        return Stump(offered[tree.features[0]], tree.splits[0], tree.leaves[[0, -1], 0], tree.outputs)

    return boost(task, learn, count)


def log_odds(stumps, bins):
    return sum(stump.leaves[(bins[stump.feature] > stump.split).astype(int)] for stump in stumps)


class SADB:
    """One layer of discrete AdaBoost, with as many stumps as MFEC has."""

    def __init__(self, stumps, seed):
        self._count, self._rng = stumps, np.random.default_rng(seed)

    def fit(self, crops, labels):
        self._haar = Haar(crops, self._rng)
        task = Task.balanced(2 * labels[:, None] - 1, DiscreteAdaBoost())
        self._stumps = adaboost(self._haar.bins(crops), task, self._count, self._rng)
        return self

    def decision_function(self, crops):
        return log_odds(self._stumps, self._haar.bins(crops))


class PBT:
    """Tu's probabilistic boosting tree. A node's AdaBoost splits the samples, and unsure ones go down both sides."""

    def __init__(self, seed):
        self._rng = np.random.default_rng(seed)

    def fit(self, crops, labels):
        self._haar = Haar(crops, self._rng)
        self._root = self._grow(self._haar.bins(crops), labels, 1 / np.bincount(labels)[labels], TREE_DEPTH)
        return self

    def _grow(self, bins, labels, weights, depth):
        """A node: its share of objects, its stumps, and its two children."""
        share = float(weights @ labels / weights.sum()) if len(labels) else 0.5
        if not depth or np.bincount(labels, minlength=2).min() < 3:
            return share, [], []
        signs, column = (each[:, None].astype(np.float32) for each in (2 * labels - 1, weights))
        stumps = adaboost(bins, Task(signs, column, np.zeros_like(signs), DiscreteAdaBoost()), NODE_STUMPS, self._rng)
        children = []
        for chance in _chances(stumps, bins):
            goes, kept = chance >= 0.5 - UNSURE, np.where(chance > 0.5 + UNSURE, 1, chance)
            children.append(self._grow(bins[:, goes], labels[goes], (weights * kept)[goes], depth - 1))
        return share, stumps, children

    def _posterior(self, node, bins):
        share, stumps, children = node
        if not stumps:
            return share
        return sum(
            chance * np.where(chance >= 0.5 - UNSURE, self._posterior(child, bins), child[0])
            for chance, child in zip(_chances(stumps, bins), children, strict=True)
        )

    def decision_function(self, crops):
        return self._posterior(self._root, self._haar.bins(crops)) - 0.5


def _chances(stumps, bins):
    yes = 0.5 + 0.5 * np.tanh(log_odds(stumps, bins) / 2)
    return 1 - yes, yes
