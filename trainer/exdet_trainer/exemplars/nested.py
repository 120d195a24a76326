"""Nested boosting: the outer loop picks exemplars, and the inner loop learns tests on the distances to each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from exdet.layout import NEVER_OVER, TREE_DEPTH, TREE_LEAVES
from exdet.parallel import Map
from exdet_export.classifier import Branch, Measure, Weak
from exdet_trainer.boosting.loop import Task, boost, total_outputs
from exdet_trainer.boosting.table import Table
from exdet_trainer.boosting.trees import WEAK_LEARNERS, Tree
from exdet_trainer.boosting.variants import strength
from exdet_trainer.exemplars.measures import byte_measure, distances, informative_channels, strong_regions
from exdet_trainer.kernels import BINS
from exdet_trainer.options.methods import Recipe

DRAWN = 3000  # samples on which an outer round chooses
PLAIN_VALUES = 400  # on offer in an outer round, when there are no exemplars
LEAST_VOTE = 1e-3


@dataclass(frozen=True, eq=False)
class Candidates:
    """The objects that may become exemplars."""

    ids: np.ndarray  # the caller's numbers for them; with edge maps, also the descriptor's bytes that match them
    descriptors: np.ndarray
    class_ids: np.ndarray


@dataclass(frozen=True, eq=False)
class Choice:
    """An exemplar with its weak classifiers."""

    exemplar: int  # a row of the candidates
    weak: list[Weak]
    outputs: np.ndarray
    vote: float = 0  # these two are as in `Stage`
    branch: Branch = field(default_factory=Branch)

    @property
    def prototype(self) -> tuple[Measure, ...]:
        return tuple(dict.fromkeys(m for weak in self.weak for m in weak.measures if m.from_exemplar))


def leaves_reached(weak: Weak, descriptors: np.ndarray) -> np.ndarray:
    measures = list(dict.fromkeys(weak.measures))
    values = distances(descriptors, measures)
    if len(measures) == 1:  # a stump or a table, whose every outcome can be listed
        return _descend(np.arange(int(values.max(initial=0)) + 1)[None] > weak.splits[:, None])[values[0]]
    return _descend(values[[measures.index(m) for m in weak.measures]] > weak.splits[:, None])


def _descend(is_over: np.ndarray) -> np.ndarray:
    samples, node = np.arange(is_over.shape[1]), np.zeros(is_over.shape[1], np.intp)
    for _ in range(TREE_DEPTH):
        node = 2 * node + 1 + is_over[node, samples]
    return node - (TREE_LEAVES - 1)


def outputs_of(weak: Sequence[Weak], descriptors: np.ndarray) -> np.ndarray:
    return np.array([tree.leaves.take(leaves_reached(tree, descriptors), axis=0) for tree in weak], np.float32).sum(0)


def voted(sums: np.ndarray, vote: float) -> np.ndarray:
    return np.where(sums >= 0, np.float32(vote), np.float32(-vote)) if vote else sums


class NestedBoosting:
    """Algorithms 1 and 2 of Shan et al., and their variations, on one set of samples."""

    def __init__(
        self, recipe: Recipe, candidates: Candidates, descriptors: np.ndarray, rng: np.random.Generator, map_: Map
    ) -> None:
        self._recipe, self._candidates, self._descriptors = recipe, candidates, descriptors
        self._rng, self._map, self._uses = rng, map_, np.zeros(len(candidates.ids))
        self._restarted: dict[int, Choice] = {}  # from balanced weights, an exemplar gives the same in every round

    def choose(self, task: Task, count: int, tick: Callable[[], object]) -> list[Choice]:
        recipe = self._recipe

        def learn(task: Task) -> Choice:
            tick()
            choice = self._best(task, self._to_try())
            self._uses[choice.exemplar] += 1
            return choice

        return boost(
            task,
            learn,
            count,
            relearn=self._relearn if recipe.floating in ("outer", "both") else None,
            miss_weight=recipe.miss_weight,
            acceptable_cost=recipe.acceptable_cost,
        )

    def _relearn(self, task: Task, choice: Choice) -> Choice:
        return self._best(task, [choice.exemplar])

    def _to_try(self) -> list[int]:
        """Those that have been chosen least often, so that the exemplars come to cover the candidate set."""
        return np.argsort(self._uses + self._rng.random(len(self._uses)))[: self._recipe.tried].tolist()

    def _best(self, task: Task, tried: list[int]) -> Choice:
        if self._recipe.inner_weights == "balanced":
            start, new = Task.balanced(task.labels, task.variant), [row for row in tried if row not in self._restarted]
            self._restarted |= {c.exemplar: self._on_all(c) for c in self._learn_each(start, new)[1]}
            part, choices = task, [self._restarted[row] for row in tried]
        else:
            part, choices = self._learn_each(task, tried)
        if self._recipe.boosting != "discrete":
            return self._on_all(min(choices, key=lambda choice: part.plus(choice.outputs).loss()))
        slopes = part.terms()[:, 0].ravel()
        best = self._on_all(max(choices, key=lambda choice: slopes @ voted(choice.outputs, 1).ravel()))
        vote = max(float(strength(task.terms()[:, 0].ravel() @ voted(best.outputs, 1).ravel())), LEAST_VOTE)
        return replace(best, outputs=voted(best.outputs, vote), vote=vote)

    def _on_all(self, choice: Choice) -> Choice:
        if len(choice.outputs) == len(self._descriptors):
            return choice
        return replace(choice, outputs=outputs_of(choice.weak, self._descriptors))

    def _learn_each(self, task: Task, rows: list[int]) -> tuple[Task, list[Choice]]:
        """A drawn part of the task, and each candidate's classifier on it."""
        drawn, part = task.draw(DRAWN, self._rng)
        inner_loop = partial(self._inner_loop, part, self._descriptors[drawn])
        return part, list(self._map(lambda job: inner_loop(*job), zip(rows, self._rng.spawn(len(rows)), strict=True)))

    def _measures(self, task: Task, descriptors: np.ndarray, row: int, rng: np.random.Generator) -> list[Measure]:
        recipe, candidates = self._recipe, self._candidates
        if recipe.tests == "values":
            return [byte_measure(index) for index in rng.permutation(descriptors.shape[1])[:PLAIN_VALUES].tolist()]
        if recipe.features == "edges":
            return [byte_measure(int(candidates.ids[row]), from_exemplar=True)]
        if recipe.features == "directions":
            return strong_regions(candidates.descriptors[row])
        return informative_channels(
            candidates.descriptors[row], descriptors, task.terms()[:, 0, candidates.class_ids[row]]
        )

    def _inner_loop(self, task: Task, descriptors: np.ndarray, row: int, rng: np.random.Generator) -> Choice:
        recipe, measures = self._recipe, self._measures(task, descriptors, row, rng)
        values = distances(descriptors, measures)
        lows = values.min(axis=1, keepdims=True)
        widths = (values.max(axis=1, keepdims=True) - lows) // BINS + 1
        table, features = Table.of_bins((values - lows) // widths)
        learn = WEAK_LEARNERS[recipe.weak]

        def relearn(task: Task, tree: Tree) -> Tree:
            own = np.unique(tree.features)
            again = learn(task, table, features[own])
            return replace(again, features=own[again.features])

        trees = boost(
            task,
            lambda task: learn(task, table, features),
            recipe.weak_per_exemplar,
            relearn=relearn if recipe.floating in ("inner", "both") else None,
            miss_weight=recipe.miss_weight,
        )
        weak = []
        for tree in trees:
            tops = lows[tree.features, 0] + (tree.splits + 1) * widths[tree.features, 0] - 1
            splits = np.where(tree.splits < BINS - 1, tops, NEVER_OVER)
            weak.append(Weak(tuple(measures[index] for index in tree.features), splits, tree.leaves))
        return Choice(row, weak, total_outputs(trees))
