"""Nested boosting: the outer loop picks exemplars, the inner loop picks their regions and learns tests on the distances."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from exdet.layout import MEASURE, REGION_BYTES, TREE_DEPTH, TREE_LEAVES
from exdet.parallel import Map
from exdet_export.classifier import Measure, Weak
from exdet_trainer.boosting.loop import Task, boost
from exdet_trainer.boosting.table import BINS, Table
from exdet_trainer.boosting.trees import learn_table
from exdet_trainer.kernels import kernels

CANDIDATES = 2  # tried in each outer round
WEAK_PER_EXEMPLAR = 8
DRAWN = 3000  # samples on which an outer round chooses
LANES = (
    slice(-3, None),
    slice(-7, None),
    slice(3),
)  # of a region's lanes, ranked by how much closeness there is wanted
NEVER_OVER = 65535


@dataclass(frozen=True, eq=False)
class Choice:
    """An exemplar with its weak classifiers."""

    exemplar: int
    weak: list[Weak]
    outputs: np.ndarray


def distances(descriptors: np.ndarray, measures: Sequence[Measure]) -> np.ndarray:
    """(measures, samples), by the runtime's kernel."""
    records = np.array([(measure.region, measure.lanes, 0, 0) for measure in measures], MEASURE)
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
    class_ids: np.ndarray,
    count: int,
    rng: np.random.Generator,
    map_: Map,
    tick: Callable[[], object],
) -> list[Choice]:
    """The first rows, whose classes are `class_ids`, may serve as exemplars."""

    def learn(task: Task) -> Choice:
        # The objects that are still scored worst are the likeliest to be of a view that no exemplar covers yet.
        need = np.abs(task.terms()[: len(class_ids), 0]).sum(axis=1).astype(float) + 1e-20
        candidates = rng.choice(len(need), min(CANDIDATES, len(need)), replace=False, p=need / need.sum())
        drawn, part = task.draw(DRAWN, rng)
        tried = list(
            map_(
                partial(_inner_loop, part, descriptors[drawn]),
                zip(descriptors[candidates], class_ids[candidates], strict=True),
            )
        )
        best = int(np.argmin([loss for loss, _ in tried]))
        tick()
        return Choice(int(candidates[best]), tried[best][1], outputs_of(tried[best][1], descriptors))

    return boost(task, learn, count)


def _measures_on(exemplar: np.ndarray, descriptors: np.ndarray, wanted: np.ndarray) -> list[Measure]:
    """Distances to each region, over a few lanes: those in which being close goes most, or least, with `wanted`."""
    apart = (np.maximum(descriptors, exemplar) - np.minimum(descriptors, exemplar)).astype(np.float32)
    apart -= apart.mean(axis=0)
    merit = -(wanted @ apart) / (np.sqrt(np.einsum("ij,ij->j", apart, apart) / len(apart)) + 2)
    bits = 1 << np.argsort(merit.reshape(-1, REGION_BYTES), axis=1, kind="stable")
    regions = exemplar.reshape(-1, REGION_BYTES)
    return [
        Measure(index, lanes, regions[index].tobytes(), True)
        for chosen in LANES
        for index, lanes in enumerate(bits[:, chosen].sum(axis=1).tolist())
    ]


def _inner_loop(task: Task, descriptors: np.ndarray, candidate: tuple[np.ndarray, int]) -> tuple[float, list[Weak]]:
    exemplar, class_id = candidate
    measures = _measures_on(exemplar, descriptors, task.terms()[:, 0, class_id])
    values = distances(descriptors, measures)
    widths = values.max(axis=1, keepdims=True) // BINS + 1
    table, features = Table.of_bins(values // widths)
    trees = boost(task, partial(learn_table, table=table, features=features), WEAK_PER_EXEMPLAR)
    weak = []
    for tree in trees:
        splits = np.where(tree.splits < BINS - 1, (tree.splits + 1) * widths[tree.features, 0] - 1, NEVER_OVER)
        weak.append(Weak(tuple(measures[index] for index in tree.features), splits, tree.leaves))
    return task.plus(np.sum([tree.outputs for tree in trees], axis=0)).loss(), weak
