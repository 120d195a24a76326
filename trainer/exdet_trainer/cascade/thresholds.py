"""The rejection thresholds of a soft cascade, in votes: lenient for mining, and tight in the finished model."""

from dataclasses import replace

import numpy as np

from exdet.layout import PLANES, STUMPS_PER_STAGE
from exdet_export.cascade import VOTE_UNITS, Cascade
from exdet_trainer.mining.pool import SamplePool, best_per_object

MINING_THRESHOLD = -3 * VOTE_UNITS  # of the last stage, from even odds
MARGIN = VOTE_UNITS / 2  # between a threshold and the objects that set it
HOPELESS, STAGE_LOSS = (
    0.02,
    0.002,
)  # the share of objects that end too low to count, and of the rest that a stage may lose
MARGINAL, MARGINAL_LOSS = (
    3 * VOTE_UNITS,
    0.015,
)  # of the windows that pass by less than this, a stage may lose this share
# Few held-out objects say little, so the last threshold stays between two rates of false proposals, as windows to each.
COMMONEST_FALSE = 250
RAREST_FALSE = 50_000  # times the share of objects that may be lost
FEWEST_HELD_OUT = 20


def mining_thresholds(traces: np.ndarray) -> np.ndarray:
    """From even odds, given the objects' running scores, of (stages, objects)."""
    passing = traces[:, traces[-1] >= np.quantile(traces[-1], HOPELESS)]
    thresholds = np.minimum(np.quantile(passing, STAGE_LOSS, axis=1) - MARGIN, 0)
    thresholds[-1] = MINING_THRESHOLD
    return thresholds


def last_threshold(mined: SamplePool, held_out: SamplePool, recall: float) -> int:
    """Let through as few false proposals as keeps this share of objects, within limits that bound the frame time."""
    negatives = np.r_[np.sort(mined.hard_negatives["log_odds"])[::-1] * VOTE_UNITS, MINING_THRESHOLD]
    rates = max(RAREST_FALSE * (1 - recall), COMMONEST_FALSE), COMMONEST_FALSE
    highest, lowest = (negatives[min(int(mined.positions / windows), len(negatives) - 1)] for windows in rates)
    found = best_per_object(held_out.positives, held_out.positives["log_odds"] * VOTE_UNITS)
    wanted = np.quantile(found, 1 - recall) - MARGIN if len(found) >= FEWEST_HELD_OUT else lowest
    return int(np.clip(wanted, lowest, highest))


def with_last_threshold(cascade: Cascade, votes: int) -> Cascade:
    """Pass only the windows that end this many votes over even odds."""
    if not cascade.stumps["vote"].any():  # it had nothing to learn from, and must not pass everything
        return cascade
    return replace(cascade, reject_below=np.r_[cascade.reject_below[:-1], cascade.even_odds[-1] + votes])


def with_early_rejection(cascade: Cascade, cells: np.ndarray) -> Cascade:
    """Raise the earlier thresholds to just under the running scores of those of these windows that only just pass."""
    window, stumps, last = cascade.window, cascade.stumps.ravel(), cascade.reject_below[-1]
    grid = cells.view(np.int8).reshape(len(cells), window.height, PLANES, window.width)
    a, b = (grid[:, stumps[f"y_{end}"], stumps[f"plane_{end}"], stumps[f"x_{end}"]] for end in "ab")
    sums = np.cumsum((a - b > stumps["split"]) * stumps["vote"], axis=1, dtype=np.int32)
    traces = sums[:, STUMPS_PER_STAGE - 1 :: STUMPS_PER_STAGE]
    traces = traces[(traces[:, -1] >= last) & (traces[:, -1] < last + MARGINAL)]
    if len(traces) < 1 / MARGINAL_LOSS:
        return cascade
    raised = np.maximum(cascade.reject_below, np.quantile(traces, MARGINAL_LOSS, axis=0, method="lower"))
    return replace(cascade, reject_below=np.r_[raised[:-1], last])
