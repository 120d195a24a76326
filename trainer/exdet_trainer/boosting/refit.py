"""Fit the leaves of finished weak classifiers again, each now knowing all the others."""

from collections.abc import Sequence

import numpy as np

from exdet_trainer.boosting.loop import Task
from exdet_trainer.boosting.trees import leaf_values

SWEEPS = 3


def refitted(task: Task, leaves: Sequence[np.ndarray], reached: Sequence[np.ndarray]) -> list[np.ndarray]:
    """`reached` gives each sample's leaf in each weak classifier, or one past the last if it does not meet that one."""
    tables = [np.r_[each, np.zeros_like(each[:1])] for each in leaves]
    for table, leaf_of in zip(tables, reached, strict=True):
        task = task.plus(table.take(leaf_of, axis=0))
    for _ in range(SWEEPS):
        for table, leaf_of in zip(tables, reached, strict=True):
            step = leaf_values(task, task.terms(), leaf_of, len(table))
            step[-1] = 0
            table += step
            task = task.plus(step.take(leaf_of, axis=0))
    return [table[:-1] for table in tables]
