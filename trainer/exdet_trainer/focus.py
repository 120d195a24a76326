"""Learn the focus of attention: for each window, a cascade of stumps on differences of cells."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from exdet.layout import CHANNELS, MAX_VOTE, PLANES, STUMP, STUMPS_PER_GATE
from exdet.model import Model
from exdet_export.classifier import VOTE_UNITS, Cascade, Window
from exdet_trainer.boosting.loop import Task, boost
from exdet_trainer.boosting.table import BINS, Table
from exdet_trainer.boosting.trees import best_splits, leaf_values
from exdet_trainer.boosting.variants import LogitBoost
from exdet_trainer.design import SHAPE_TOLERANCE, Design
from exdet_trainer.geometry import centres, sizes
from exdet_trainer.scans import Scan, match, targets_of
from exdet_trainer.sheet import Sheet

VARIANT = LogitBoost(rate=0.3)
BACKGROUND_OVERLAP = 0.3
DRAWN = 2500  # samples on which a stump is chosen
SEARCH = (160, 60, 40)  # random features tried for a stump, then changes to the best of them
MOST_POSITIVES, MOST_NEGATIVES = 12_000, 24_000
MINING_FLOOR = -3 * VOTE_UNITS  # under even odds
MARGINAL, MARGINAL_LOSS = (
    3 * VOTE_UNITS,
    0.015,
)  # a gate may reject this share of the windows that end this near the floor


@dataclass(frozen=True, eq=False)
class Samples:
    """One window's cells, as `Scan.cells` gives them."""

    positives: np.ndarray
    negatives: np.ndarray


@dataclass(frozen=True, eq=False)
class Stump:
    record: tuple[int, ...]  # a layout.STUMP
    base: float  # its log-odds when it does not vote
    outputs: np.ndarray


def untrained(window: Window) -> Cascade:
    """Passes nothing, but makes the runtime compute the window's cells."""
    return Cascade(window, np.zeros((1, STUMPS_PER_GATE), STUMP), np.ones(1, int), np.zeros(1, int))


def harvest(
    model: Model, design: Design, mining: bool, sheet: Sheet, quota: int, rng: np.random.Generator
) -> list[Samples]:
    """Each window's samples from one sheet: its objects, and up to `quota` false alarms, or random places at first."""
    scan, is_target = Scan(model, sheet), targets_of(sheet, model.header["min_size"])
    if mining:
        grids, places, _ = scan.candidates()
    else:
        counts = np.sqrt(scan.extents.prod(axis=1))
        grids = (
            rng.choice(len(counts), 2 * quota * len(design.windows), p=counts / counts.sum())
            if len(counts)
            else np.empty(0, int)
        )
        places = rng.integers(scan.extents[grids])
    found = match(scan.boxes(grids, places), sheet, is_target)
    is_false = (found.overlap < BACKGROUND_OVERLAP) & ~found.is_ignored
    objects, class_ids, samples = sheet.boxes[is_target], sheet.class_ids[is_target], []
    for view_id, window in enumerate(design.windows):
        own = scan.grids["view_id"] == view_id
        false = np.flatnonzero(is_false & own[grids])
        false = rng.permutation(false[: 2 * quota])[:quota]
        rivals = [
            w.aspect
            for w, classes in zip(design.windows, design.classes_of, strict=True)
            if classes == design.classes_of[view_id]
        ]
        wanted = objects[np.isin(class_ids, design.classes_of[view_id])]
        true = _windows_on(scan, np.flatnonzero(own), wanted, window.aspect, rivals)
        cells = partial(scan.cells, width=window.width, height=window.height)
        samples.append(Samples(cells(*true), cells(grids[false], places[false])))
    return samples


def _windows_on(
    scan: Scan, grids: np.ndarray, objects: np.ndarray, aspect: float, rivals: list[float]
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest window to each object of about this shape, on each level of about its size."""
    logs = np.log(sizes(objects))
    shapes = logs[:, 0] - logs[:, 1]
    misfit = np.abs(shapes - math.log(aspect))
    fits = (misfit < math.log(SHAPE_TOLERANCE)) | (
        misfit <= np.abs(shapes[:, None] - np.log(rivals)).min(axis=1) + 1e-6
    )
    # The long side says more about an object's scale than the short one.
    weights = np.array([aspect, 1 / aspect]) / (aspect + 1 / aspect)
    scale_error = np.abs((logs[:, None] - np.log(scan.object_sizes[grids])) @ weights)
    rows, columns = np.nonzero(fits[:, None] & (scale_error < 0.15))
    grids = grids[columns]
    places = np.rint((centres(objects)[rows] - scan.first_centres[grids]) / scan.cell[grids, None]).astype(int)
    inside = ((places >= 0) & (places < scan.extents[grids])).all(axis=1)
    return grids[inside], places[inside]


def pooled(parts: list[Samples], rng: np.random.Generator) -> Samples:
    def some(arrays: list[np.ndarray], most: int) -> np.ndarray:
        share = most / max(sum(map(len, arrays)), 1)
        return np.concatenate(arrays if share >= 1 else [array[rng.random(len(array)) < share] for array in arrays])

    return Samples(
        some([p.positives for p in parts], MOST_POSITIVES), some([p.negatives for p in parts], MOST_NEGATIVES)
    )


def learn_cascade(
    gates: int, tick: Callable[[], object], window: Window, samples: Samples, rng: np.random.Generator
) -> Cascade:
    count = len(samples.positives)
    if not count or not len(samples.negatives):
        return untrained(window)
    table = Table(_transposed(samples.positives, samples.negatives))
    task = Task.balanced(np.repeat([[1], [-1]], [count, len(samples.negatives)], axis=0), VARIANT)

    def learn(task: Task) -> Stump:
        tick()
        return _learn_stump(task, table, window, rng)

    stumps = boost(task, learn, gates * STUMPS_PER_GATE)
    zeros = -np.cumsum([stump.base for stump in stumps])[STUMPS_PER_GATE - 1 :: STUMPS_PER_GATE] * VOTE_UNITS
    by_gate = (
        sum(s.outputs[:count, 0] for s in stumps[at : at + STUMPS_PER_GATE])
        for at in range(0, len(stumps), STUMPS_PER_GATE)
    )
    traces = np.cumsum(list(by_gate), axis=0) * VOTE_UNITS
    # Few of the objects that would pass in the end fall under a floor on the way.
    floors = np.quantile(traces[:, traces[-1] >= np.quantile(traces[-1], 0.02)], 0.002, axis=1) - VOTE_UNITS / 2
    floors = np.minimum(floors, 0)
    floors[-1] = MINING_FLOOR
    records = np.array([stump.record for stump in stumps], STUMP).reshape(gates, STUMPS_PER_GATE)
    return Cascade(window, records, np.rint(floors + zeros).astype(int), np.rint(zeros).astype(int))


def with_final_floor(cascade: Cascade, votes: int) -> Cascade:
    """Pass only the windows that end this many votes over even odds."""
    if not cascade.stumps["vote"].any():  # it had nothing to learn from, and must not pass everything
        return cascade
    return replace(cascade, floors=np.r_[cascade.floors[:-1], cascade.zeros[-1] + votes])


def tightened(cascade: Cascade, cells: np.ndarray) -> Cascade:
    """Raise the earlier floors to just under the paths of these windows, or of those among them that only just pass."""
    window, stumps = cascade.window, cascade.stumps.ravel()
    grid = cells.view(np.int8).reshape(len(cells), window.height, PLANES, window.width)
    a, b = (grid[:, stumps[f"y_{end}"], stumps[f"plane_{end}"], stumps[f"x_{end}"]] for end in "ab")
    sums = np.cumsum((a - b > stumps["split"]) * stumps["vote"], axis=1, dtype=np.int32)
    paths = sums[:, STUMPS_PER_GATE - 1 :: STUMPS_PER_GATE]
    margins = paths[:, -1] - cascade.floors[-1]
    paths = paths[(margins >= 0) & (margins < MARGINAL)]
    if len(paths) < 1 / MARGINAL_LOSS:
        return cascade
    floors = np.maximum(cascade.floors, np.quantile(paths, MARGINAL_LOSS, axis=0, method="lower"))
    return replace(cascade, floors=np.r_[floors[:-1], cascade.floors[-1]])


def _transposed(*parts: np.ndarray) -> np.ndarray:
    rows, at = np.empty((parts[0].shape[1], sum(map(len, parts))), np.uint8), 0
    for block in (
        part[start : start + 256] for part in parts for start in range(0, len(part), 256)
    ):  # blocks stay in cache
        rows[:, at : at + len(block)] = block.T
        at += len(block)
    return rows


def _learn_stump(task: Task, table: Table, window: Window, rng: np.random.Generator) -> Stump:
    drawn, part = task.draw(DRAWN, rng)
    terms, shape = part.terms(), (window.height, PLANES, window.width)
    best = np.empty((0, 2, 3), int)
    for count in SEARCH:
        tried = np.concatenate([best, *_proposals(best, count, shape, rng)])
        features = np.ravel_multi_index(tuple(np.moveaxis(tried, 2, 0)), shape, mode="clip")
        splits, gains = best_splits(table.histograms(features, drawn, terms), task.variant)
        order = np.argsort(-gains, kind="stable")[:6]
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


def _proposals(
    best: np.ndarray, count: int, shape: tuple[int, int, int], rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Pairs of (row, plane, column). Useful pairs mostly share a channel or a place, or test one value alone."""
    a = rng.integers((shape[0], PLANES - 1, shape[2]), size=(count, 3))
    if len(best):
        moved = best[rng.integers(len(best), size=count // 2)]
        moved += rng.integers(-1, 2, moved.shape) * (rng.random(moved.shape) < 0.3) * [1, 0, 1]
        moved[..., 1] ^= CHANNELS * ((rng.random(moved.shape[:2]) < 0.15) & (moved[..., 1] < PLANES - 1))
        yield moved
        a = best[rng.integers(len(best), size=count // 2), rng.integers(2, size=count // 2)]
    b, kind = rng.integers(shape, size=a.shape), rng.integers(6, size=len(a))
    b[kind <= 2, 1] = a[kind <= 2, 1]
    near = (kind >= 1) & (kind <= 4)
    b[near, ::2] = a[near, ::2] + rng.integers(-2, 3, (near.sum(), 2)) * (kind[near, None] != 4)
    b[kind == 5, 1] = PLANES - 1
    yield np.stack([a, b], axis=1)
