"""The exemplar stages: weak classifiers on the distances between a proposal's regions and each exemplar's.

Stages run in groups, since one stage is too little work for an operator. A group drops all that its stages reject.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from exdet.layout import REGION_BYTES, TREE_DEPTH, TREE_LEAVES
from exdet.model import Model
from exdet_export.graph.tensor import Tensor, arange, concat

_FIRST_GROUP, _LARGEST_GROUP = 4, 32
_NODES = TREE_LEAVES - 1


class _Group(NamedTuple):
    """Consecutive stages and their parts of the model's sections. Nodes count measures from the group's first."""

    first: int
    stages: np.ndarray
    measures: np.ndarray
    references: np.ndarray
    tested: np.ndarray
    splits: np.ndarray
    leaves: np.ndarray


def run_stages(descriptors: Tensor, model: Model) -> tuple[Tensor, Tensor]:
    """The indices of the proposals that no stage rejects, and their int64 scores, one a class."""
    survivors = arange(descriptors.size())
    scores = survivors[:, None] * np.zeros(model.header["classes"])
    from_exemplars = scores[:, :0]  # from each exemplar so far, or -1 from one that the proposal did not meet
    for group in _groups(model):
        distances = _distances(descriptors.take(survivors), group)
        from_prototypes = _stage_sums(
            distances * distances.widened(group.measures["in_prototype"]), group.stages["measures"]
        )
        met = _is_met(concat([from_exemplars, from_prototypes], axis=1), group)
        counted = met.cast(np.int64)
        running = (_votes(distances, group) * counted[:, :, None]).running_sum(1) + scores[:, None]
        alive = ~(met & (running.max(2) < group.stages["reject_below"])).any(1)
        from_exemplars = concat([from_exemplars, (from_prototypes + 1) * counted - 1], axis=1).keep(alive)
        survivors, scores = survivors.keep(alive), running.take(-1, axis=1).keep(alive)
    return survivors, scores


def _groups(model: Model) -> Iterator[_Group]:
    stages, first, size = model["stages"], 0, _FIRST_GROUP
    while first < len(stages):
        measures, trees = (
            slice(stages[n][:first].sum(), stages[n][: first + size].sum()) for n in ("measures", "trees")
        )
        nodes = model["nodes"][trees]
        yield _Group(
            first,
            stages[first : first + size],
            model["measures"][measures],
            model["references"][measures],
            nodes["measure"] - np.uint16(measures.start),
            nodes["split"],
            model["leaves"][trees],
        )
        first, size = first + size, min(2 * size, _LARGEST_GROUP)


def _distances(descriptors: Tensor, group: _Group) -> Tensor:
    """int64 (count, measures)."""
    regions = descriptors.take(group.measures["region"], axis=1)
    channels = (group.measures["channels"][:, None] >> np.arange(REGION_BYTES) & 1).astype(np.uint8)
    return (abs(regions - regions.widened(group.references)) * regions.widened(channels)).sum(2).cast(np.int64)


def _is_met(from_exemplars: Tensor, group: _Group) -> Tensor:
    """Whether each proposal takes the branch to each stage, and those to its ancestors within the group."""
    parents = group.stages["parent"]
    from_parent = from_exemplars.take(parents, axis=1)
    strays = ((from_parent < group.stages["nearest"]) | (from_parent > group.stages["farthest"])) & (parents >= 0)
    leads_to = np.eye(len(parents), dtype=np.uint8)
    for stage, parent in enumerate(parents - group.first):
        if parent >= 0:
            leads_to[:, stage] |= leads_to[:, parent]
    strays = strays.cast(np.float32)
    return strays @ strays.widened(leads_to) < 1


def _votes(distances: Tensor, group: _Group) -> Tensor:
    """What each stage adds to each class: (count, stages, classes)."""
    trees, _, classes = group.leaves.shape
    over = distances.take(distances.widened(group.tested), axis=1) > distances.widened(group.splits)
    outcomes = (over.cast(np.int64) * (1 << np.arange(_NODES))).sum(2)
    reached = outcomes.like(_leaf_of_outcome()).take(outcomes) + np.arange(trees) * TREE_LEAVES
    sums = _stage_sums(reached.widened(group.leaves.reshape(-1, classes)).take(reached), group.stages["trees"], rank=3)
    votes = group.stages["vote"][:, None]
    return sums * (votes == 0) + (sums >= 0).cast(np.int64) * (2 * votes) - votes


def _leaf_of_outcome() -> np.ndarray:
    """For each way that a tree's tests can come out, one bit a node, the leaf that is reached."""
    outcomes, nodes = np.arange(1 << _NODES), np.zeros(1 << _NODES, int)
    for _ in range(TREE_DEPTH):
        nodes = 2 * nodes + 1 + (outcomes >> nodes & 1)
    return nodes - _NODES


def _stage_sums(values: Tensor, counts: np.ndarray, rank: int = 2) -> Tensor:
    """Along the second axis, sum each stage's run of `counts` values."""
    running = values.pad([0, 1, 0][:rank], [0] * rank).running_sum(1)
    ends = np.cumsum(counts)
    return running.take(ends, axis=1) - running.take(ends - counts, axis=1)
