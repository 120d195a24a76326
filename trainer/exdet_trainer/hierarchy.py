"""A hierarchy of exemplars: a candidate's distance from one of them decides which of the later ones it meets."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from exdet_export.classifier import Branch, Stage
from exdet_trainer.boosting.loop import Task, total_outputs
from exdet_trainer.exemplars import Choice, outputs_of, voted
from exdet_trainer.measures import apart

FARTHEST = (1 << 31) - 1
LEAST_OBJECTS = 20  # that are worth a branch


def grow(
    choose: Callable[[Task, int], list[Choice]], task: Task, descriptors: np.ndarray, count: int, levels: int
) -> list[Choice]:
    """Up to `count` exemplars, shared evenly among the limbs of a binary tree, and listed depth first."""
    choices: list[Choice] = []

    def limb(task: Task, meets: np.ndarray, branch: Branch, count: int, levels: int) -> None:
        is_object = meets & (task.labels > 0).any(axis=1)
        below = count * ((1 << levels) - 1) // ((2 << levels) - 1) * (is_object.sum() >= 2 * LEAST_OBJECTS)
        first, own = len(choices), choose(replace(task, weights=task.weights * meets[:, None]), count - 2 * below)
        choices.extend(replace(choice, branch=branch) for choice in own)
        if not below:
            return
        # The exemplar from which objects differ most in distance is the likeliest to tell one view from another.
        spans = [apart(choice.likeness, descriptors) for choice in own]
        fork = int(np.argmax([span[is_object].std() / (span[is_object].mean() + 1) for span in spans]))
        middle, task = int(np.median(spans[fork][is_object])), task.plus(total_outputs(own))
        for nearest, farthest in ((0, middle), (middle + 1, FARTHEST)):
            inside = meets & (spans[fork] >= nearest) & (spans[fork] <= farthest)
            if inside.any():
                limb(task, inside, Branch(first + fork, nearest, farthest), below, levels - 1)

    limb(task, np.ones(len(descriptors), bool), Branch(), count, levels)
    return choices


def who_meets(stages: Sequence[Stage | Choice], descriptors: np.ndarray) -> list[np.ndarray]:
    """For each stage, which of the samples come to it."""
    meets: list[np.ndarray] = []
    for branch in (stage.branch for stage in stages):
        meets.append(np.ones(len(descriptors), bool))
        if branch.parent >= 0:
            span = apart(stages[branch.parent].likeness, descriptors)
            meets[-1] = meets[branch.parent] & (span >= branch.nearest) & (span <= branch.farthest)
    return meets


def staged_scores(stages: Sequence[Stage | Choice], descriptors: np.ndarray) -> Iterator[np.ndarray]:
    """The scores, of (samples, classes), after each stage in turn."""
    scores = np.zeros(1, np.float32)
    for stage, meets in zip(stages, who_meets(stages, descriptors), strict=True):
        if stage.weak:
            scores = scores + voted(outputs_of(stage.weak, descriptors), stage.vote) * meets[:, None]
        yield scores
