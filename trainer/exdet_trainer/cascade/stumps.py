"""Boost one window's stumps. A feature is a pair of cells, each a (row, plane, column), found by random search."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from exdet.layout import CHANNELS, MAX_VOTE, PLANES, STUMP, STUMPS_PER_STAGE
from exdet_export.cascade import VOTE_UNITS, Cascade, Window
from exdet_trainer.boosting.loop import Task, boost
from exdet_trainer.boosting.table import Table
from exdet_trainer.boosting.trees import best_splits, leaf_values
from exdet_trainer.boosting.variants import LogitBoost
from exdet_trainer.cascade.samples import Samples
from exdet_trainer.cascade.thresholds import mining_thresholds
from exdet_trainer.kernels import BINS

VARIANT = LogitBoost(rate=0.3)
DRAWN = 2500  # samples on which a stump is chosen
SEARCH, KEPT = (160, 60, 40), 6  # random features tried for a stump, then changes to the best few of them
SHIFT_CHANCE, BLOCK_CHANCE = 0.3, 0.15  # that a change moves a cell by one, or swaps it with its 2x2 block
_PLANE, _PLACE, _ZEROS = 1, slice(0, 3, 2), PLANES - 1
_CACHED_ROWS = 256
# The kinds of second cell, as likely as each other. Useful pairs mostly share a plane or a place, or test one value.
_SAME_PLANE = np.array([1, 1, 1, 0, 0, 0], bool)
_NEARBY = np.array([0, 1, 1, 1, 1, 0], bool)
_SAME_PLACE, _ALONE = 4, 5


@dataclass(frozen=True, eq=False)
class Stump:
    record: tuple[int, ...]  # a layout.STUMP
    base: float  # its log-odds when it does not vote
    outputs: np.ndarray


def learn_cascade(
    window: Window, samples: Samples, stages: int, rng: np.random.Generator, tick: Callable[[], object]
) -> Cascade:
    count = len(samples.positives)
    if not count or not len(samples.negatives):
        return Cascade.untrained(window)
    table = Table(_transposed(samples.positives, samples.negatives))
    task = Task.balanced(np.repeat([[1], [-1]], [count, len(samples.negatives)], axis=0), VARIANT)

    def learn(task: Task) -> Stump:
        tick()
        return _learn_stump(task, table, window, rng)

    stumps = boost(task, learn, stages * STUMPS_PER_STAGE)
    by_stage = [stumps[at : at + STUMPS_PER_STAGE] for at in range(0, len(stumps), STUMPS_PER_STAGE)]
    even_odds = -np.cumsum([stump.base for stump in stumps])[STUMPS_PER_STAGE - 1 :: STUMPS_PER_STAGE] * VOTE_UNITS
    traces = np.cumsum([sum(stump.outputs[:count, 0] for stump in stage) for stage in by_stage], axis=0) * VOTE_UNITS
    records = np.array([[stump.record for stump in stage] for stage in by_stage], STUMP)
    reject_below = np.rint(mining_thresholds(traces) + even_odds).astype(int)
    return Cascade(window, records, reject_below, np.rint(even_odds).astype(int))


def _transposed(*parts: np.ndarray) -> np.ndarray:
    rows, at = np.empty((parts[0].shape[1], sum(map(len, parts))), np.uint8), 0
    for part in parts:
        for start in range(0, len(part), _CACHED_ROWS):
            block = part[start : start + _CACHED_ROWS]
            rows[:, at : at + len(block)] = block.T
            at += len(block)
    return rows


def _learn_stump(task: Task, table: Table, window: Window, rng: np.random.Generator) -> Stump:
    drawn, part = task.draw(DRAWN, rng)
    terms, shape = part.terms(), (window.height, PLANES, window.width)
    best = np.empty((0, 2, 3), int)
    for count in SEARCH:
        tried = np.concatenate([best, _new_features(best, count, shape, rng)])
        features = np.ravel_multi_index(tuple(np.moveaxis(tried, 2, 0)), shape, mode="clip")
        splits, gains = best_splits(table.histograms(features, drawn, terms), task.variant)
        order = np.argsort(-gains, kind="stable")[:KEPT]
        best = np.stack(np.unravel_index(features[order], shape), axis=2)
    (a, b), split = best[0], min(int(splits[order[0]]), BINS - 2)
    is_over = table.bins(features[order[0]]) > split
    low, high = leaf_values(part, terms, is_over[drawn].astype(np.intp), 2)[:, 0]
    difference = 2 * split + 1 - BINS  # the greatest that is not over
    if high < low:  # votes are positive, so the test is turned round
        a, b, difference, is_over, low, high = b, a, -difference - 1, ~is_over, high, low
    vote = min(round((high - low) * VOTE_UNITS), MAX_VOTE)
    base = float(low * min(vote / VOTE_UNITS / max(high - low, 1e-9), 1))
    outputs = (base + is_over * np.float32(vote / VOTE_UNITS)).astype(np.float16)[:, None]
    return Stump((a[1], a[0], a[2], b[1], b[0], b[2], difference, vote), base, outputs)


def _new_features(best: np.ndarray, count: int, shape: tuple[int, int, int], rng: np.random.Generator) -> np.ndarray:
    """Random ones at first. Then half are small changes to the best, and half keep one cell of those."""
    anywhere = rng.integers((shape[0], _ZEROS, shape[2]), size=(count, 3))
    if not len(best):
        return _with_partners(anywhere, shape, rng)
    changed = _changed(best[rng.integers(len(best), size=count // 2)], rng)
    kept = best[rng.integers(len(best), size=count // 2), rng.integers(2, size=count // 2)]
    return np.concatenate([changed, _with_partners(kept, shape, rng)])


def _changed(features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shifts = rng.integers(-1, 2, features.shape) * (rng.random(features.shape) < SHIFT_CHANCE)
    features[..., _PLACE] += shifts[..., _PLACE]
    is_swapped = (rng.random(features.shape[:2]) < BLOCK_CHANCE) & (features[..., _PLANE] < _ZEROS)
    features[..., _PLANE] ^= CHANNELS * is_swapped
    return features


def _with_partners(cells: np.ndarray, shape: tuple[int, int, int], rng: np.random.Generator) -> np.ndarray:
    partners, kinds = rng.integers(shape, size=cells.shape), rng.integers(len(_NEARBY), size=len(cells))
    same_plane, nearby = _SAME_PLANE[kinds], _NEARBY[kinds]
    partners[same_plane, _PLANE] = cells[same_plane, _PLANE]
    offsets = rng.integers(-2, 3, (nearby.sum(), 2)) * (kinds[nearby, None] != _SAME_PLACE)
    partners[nearby, _PLACE] = cells[nearby, _PLACE] + offsets
    partners[kinds == _ALONE, _PLANE] = _ZEROS
    return np.stack([cells, partners], axis=1)
