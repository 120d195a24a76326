"""A hierarchy of exemplars: a proposal's distance from one of them decides which of the later ones it reaches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from exdet_export.classifier import Branch, Stage
from exdet_trainer.boosting.loop import Task, total_outputs
from exdet_trainer.exemplars.measures import prototype_distance
from exdet_trainer.exemplars.nested import Choice, outputs_of, voted

FARTHEST = (1 << 31) - 1
LEAST_OBJECTS = 20  # that are worth a branch


def grow(
    choose: Callable[[Task, int], list[Choice]], task: Task, descriptors: np.ndarray, count: int, levels: int
) -> list[Choice]:
    """Up to `count` exemplars, shared evenly among the subtrees of a binary tree, and listed depth first."""
    choices: list[Choice] = []

    def subtree(task: Task, reaches: np.ndarray, branch: Branch, count: int, levels: int) -> None:
        is_object = reaches & (task.labels > 0).any(axis=1)
        nodes, nodes_per_child = (2 << levels) - 1, (1 << levels) - 1
        per_child = count * nodes_per_child // nodes if is_object.sum() >= 2 * LEAST_OBJECTS else 0
        first = len(choices)
        own = choose(replace(task, weights=task.weights * reaches[:, None]), count - 2 * per_child)
        choices.extend(replace(choice, branch=branch) for choice in own)
        if not per_child:
            return
        fork, distances = _most_varied(own, descriptors, is_object)
        median, task = int(np.median(distances[is_object])), task.plus(total_outputs(own))
        for nearest, farthest in ((0, median), (median + 1, FARTHEST)):
            inside = reaches & (distances >= nearest) & (distances <= farthest)
            if inside.any():
                subtree(task, inside, Branch(first + fork, nearest, farthest), per_child, levels - 1)

    subtree(task, np.ones(len(descriptors), bool), Branch(), count, levels)
    return choices


def _most_varied(choices: list[Choice], descriptors: np.ndarray, is_object: np.ndarray) -> tuple[int, np.ndarray]:
    """The exemplar from which objects differ most in distance, as it best tells views apart; and those distances."""
    distances = [prototype_distance(choice.prototype, descriptors) for choice in choices]
    best = int(np.argmax([each[is_object].std() / (each[is_object].mean() + 1) for each in distances]))
    return best, distances[best]


def samples_reaching(stages: Sequence[Stage | Choice], descriptors: np.ndarray) -> list[np.ndarray]:
    """For each stage, which of the samples come to it."""
    reaches: list[np.ndarray] = []
    for branch in (stage.branch for stage in stages):
        reaches.append(np.ones(len(descriptors), bool))
        if branch.parent >= 0:
            distance = prototype_distance(stages[branch.parent].prototype, descriptors)
            reaches[-1] = reaches[branch.parent] & (distance >= branch.nearest) & (distance <= branch.farthest)
    return reaches


def staged_scores(stages: Sequence[Stage | Choice], descriptors: np.ndarray) -> Iterator[np.ndarray]:
    """The scores, of (samples, classes), after each stage in turn."""
    scores = np.zeros(1, np.float32)
    for stage, reaches in zip(stages, samples_reaching(stages, descriptors), strict=True):
        if stage.weak:
            scores = scores + voted(outputs_of(stage.weak, descriptors), stage.vote) * reaches[:, None]
        yield scores
