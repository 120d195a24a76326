"""Weak classifiers on a table's features."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from exdet.layout import TREE_DEPTH, TREE_LEAVES
from exdet_trainer.boosting.loop import Task
from exdet_trainer.boosting.table import Table
from exdet_trainer.boosting.variants import Variant
from exdet_trainer.kernels import BINS

_SEARCH_ORDER = [3, 1, 5, 0, 2, 4, 6]  # of seven sorted edges, as a breadth-first tree


@dataclass(frozen=True, eq=False)
class Tree:
    """A complete tree in breadth-first order. A sample goes right when its bin is over the split."""

    features: np.ndarray  # (TREE_LEAVES - 1,) indices into those on offer
    splits: np.ndarray  # (TREE_LEAVES - 1,); the last bin sends every sample left
    leaves: np.ndarray  # (TREE_LEAVES, classes)
    outputs: np.ndarray  # (samples, classes)


def best_splits(histograms: np.ndarray, variant: Variant) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's best split and its gain."""
    left = np.cumsum(histograms, axis=1)
    right = left[:, -1:] - left
    gains = variant.gain(left[:, :, 0], left[:, :, 1]) + variant.gain(right[:, :, 0], np.maximum(right[:, :, 1], 0))
    gains = gains.sum(axis=2)
    splits = gains.argmax(axis=1)
    return splits, gains[np.arange(len(splits)), splits]


def leaf_values(task: Task, terms: np.ndarray, leaf_of: np.ndarray, count: int) -> np.ndarray:
    sums = (np.eye(count, dtype=np.float32)[leaf_of].T @ terms.reshape(len(terms), -1)).reshape(count, 2, -1)
    return task.variant.leaves(sums[:, 0], sums[:, 1])


def learn_tree(task: Task, table: Table, features: np.ndarray, depth: int) -> Tree:
    terms, node_of = task.terms(), np.zeros(len(task.labels), np.intp)
    chosen, splits = np.zeros(TREE_LEAVES - 1, np.intp), np.full(TREE_LEAVES - 1, BINS - 1)
    for node in range((1 << depth) - 1):
        samples = np.flatnonzero(node_of == node)
        split, gains = best_splits(table.histograms(features, samples, terms[samples]), task.variant)
        chosen[node] = gains.argmax()
        splits[node] = split[chosen[node]]
        node_of[samples] = 2 * node + 1 + (table.bins(features[chosen[node]])[samples] > splits[node])
    chosen[(1 << depth) - 1 :] = chosen[0]
    leaf_of = node_of - ((1 << depth) - 1)
    leaves = leaf_values(task, terms, leaf_of, 1 << depth)
    return Tree(chosen, splits, np.repeat(leaves, 1 << (TREE_DEPTH - depth), axis=0), leaves[leaf_of])


def learn_table(task: Task, table: Table, features: np.ndarray) -> Tree:
    """A histogram of one feature, in bins of equal weight: a tree whose nodes all test that feature."""
    terms = task.terms()
    below = np.cumsum(table.histograms(features, np.arange(len(terms)), terms), axis=1)
    weight = below[:, :, 1].sum(axis=2)
    marks = weight[:, -1:, None] * (np.arange(1, TREE_LEAVES, dtype=np.float32) / TREE_LEAVES)
    edges = np.minimum((weight[:, :, None] < marks).sum(axis=1), BINS - 1)
    at_edges = np.take_along_axis(below, edges[:, :, None, None], axis=1)
    sums = np.diff(at_edges, axis=1, prepend=np.float32(0), append=below[:, -1:])
    best = task.variant.gain(sums[:, :, 0], sums[:, :, 1]).sum(axis=(1, 2)).argmax()
    leaves = task.variant.leaves(sums[best, :, 0], sums[best, :, 1])
    outputs = leaves[np.searchsorted(edges[best], np.arange(BINS))][table.bins(features[best])]
    return Tree(np.full(TREE_LEAVES - 1, best), edges[best, _SEARCH_ORDER], leaves, outputs)


WEAK_LEARNERS: dict[str, Callable[[Task, Table, np.ndarray], Tree]] = {
    "stump": partial(learn_tree, depth=1),
    "table": learn_table,
    "tree": partial(learn_tree, depth=TREE_DEPTH),
}
