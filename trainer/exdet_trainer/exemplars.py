"""Nested boosting: the outer loop picks exemplars, the inner loop picks their regions and learns tests on the distances."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from exdet.layout import MEASURE, REGION_BYTES, TREE_DEPTH, TREE_LEAVES
from exdet_export.classifier import Measure, Weak
from exdet_trainer.boosting.loop import Task, boost
from exdet_trainer.boosting.table import BINS, Table
from exdet_trainer.boosting.trees import learn_tree
from exdet_trainer.kernels import kernels

ALL_LANES = (1 << REGION_BYTES) - 1
CANDIDATES = 4  # tried in each outer round
WEAK_PER_EXEMPLAR = 4
DEPTH = 3
DRAWN = 3000  # samples on which an outer round chooses
PARTIAL = 1  # distances over a few of a region's lanes, offered for each whole one
NEVER_OVER = 65535


@dataclass(frozen=True, eq=False)
class Choice:
    """An exemplar with its weak classifiers."""

    exemplar: int
    weak: list[Weak]
    outputs: np.ndarray


def distances(descriptors: np.ndarray, measures: Sequence[Measure]) -> np.ndarray:
    """(measures, samples), by the runtime's kernel."""
    records = np.array([(measure.region, measure.lanes, 0) for measure in measures], MEASURE)
    references = np.frombuffer(b"".join(measure.reference for measure in measures), np.uint8)
    result = np.empty((len(measures), len(descriptors)), np.uint16)
    kernels().measure_regions(descriptors, *descriptors.shape, records, references, len(measures), result)
    return result


def outputs_of(weak: Sequence[Weak], descriptors: np.ndarray) -> np.ndarray:
    total, samples = np.zeros((len(descriptors), weak[0].leaves.shape[1]), np.float32), np.arange(len(descriptors))
    for tree in weak:
        is_over, node = (
            distances(descriptors, tree.measures) > tree.splits[:, None],
            np.zeros(len(descriptors), np.intp),
        )
        for _ in range(TREE_DEPTH):
            node = 2 * node + 1 + is_over[node, samples]
        total += tree.leaves[node - (TREE_LEAVES - 1)]
    return total


def choose_exemplars(
    task: Task,
    descriptors: np.ndarray,
    objects: np.ndarray,
    count: int,
    rng: np.random.Generator,
    map_: Callable,
    tick: Callable[[], object],
) -> list[Choice]:
    """`objects` holds the rows that may serve as exemplars."""

    def learn(task: Task) -> Choice:
        # The objects that are still scored worst are the likeliest to be of a view that no exemplar covers yet.
        need = np.abs(task.terms()[objects, 0]).sum(axis=1).astype(float) + 1e-20
        candidates = rng.choice(objects, min(CANDIDATES, len(objects)), replace=False, p=need / need.sum())
        drawn, part = task.draw(DRAWN, rng)
        offers = [_measures_on(descriptors[candidate], rng) for candidate in candidates]
        tried = list(map_(partial(_inner_loop, part, descriptors[drawn]), offers))
        best = int(np.argmin([loss for loss, _ in tried]))
        tick()
        return Choice(int(candidates[best]), tried[best][1], outputs_of(tried[best][1], descriptors))

    return boost(task, learn, count)


def _measures_on(exemplar: np.ndarray, rng: np.random.Generator) -> list[Measure]:
    regions = [block.tobytes() for block in exemplar.reshape(-1, REGION_BYTES)]
    lanes = (rng.random((PARTIAL * len(regions), REGION_BYTES)) < 0.25) @ (1 << np.arange(REGION_BYTES))
    masks = [ALL_LANES] * len(regions) + lanes.tolist()
    return [
        Measure(index % len(regions), mask, regions[index % len(regions)], True) for index, mask in enumerate(masks)
    ]


def _inner_loop(task: Task, descriptors: np.ndarray, measures: list[Measure]) -> tuple[float, list[Weak]]:
    values = distances(descriptors, measures)
    widths = values.max(axis=1, keepdims=True) // BINS + 1
    table, features = Table.of_bins(values // widths)
    trees = boost(task, partial(learn_tree, table=table, features=features, depth=DEPTH), WEAK_PER_EXEMPLAR)
    weak = []
    for tree in trees:
        splits = np.where(tree.splits < BINS - 1, (tree.splits + 1) * widths[tree.features, 0] - 1, NEVER_OVER)
        weak.append(Weak(tuple(measures[index] for index in tree.features), splits, tree.leaves))
    return task.plus(np.sum([tree.outputs for tree in trees], axis=0)).loss(), weak
