"""Deciding which detection found which object. Boxes are (n, 4) arrays of left, top, right, bottom."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from exdet_trainer.geometry import areas, intersection, sizes

MATCH_IOU = 0.5
STRICTER_IOUS = np.arange(55, 100, 5) / 100  # with MATCH_IOU, those that COCO's AP is the mean over
CALIBRATION_IOU = 0.3
PAIRS_AT_ONCE = 1 << 20  # bounds the memory where boxes are piled on each other
_GRID_BITS = 20  # of a square's column and row


class Outcome(IntEnum):
    FALSE = 0
    HIT = 1
    IGNORED = 2


def overlaps(found: np.ndarray, objects: np.ndarray, ignore: np.ndarray) -> np.ndarray:
    """Row by row, intersection over union; for an ignored region, the share of the detection inside it."""
    inside = intersection(found, objects)
    return inside / np.maximum(areas(found) + np.where(ignore, 0, areas(objects) - inside), 1e-9)


def overlapping_pairs(
    found: np.ndarray,
    found_groups: np.ndarray,
    objects: np.ndarray,
    object_groups: np.ndarray,
    ignore: np.ndarray,
    least: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Detection rows, object rows and overlaps of a group's pairs that overlap by `least` or more, by detection.

    Only boxes that share a square of a grid are compared, so a crowd costs no more for each box than a few boxes do.
    """
    boxes = np.concatenate([found, objects]).astype(float)
    groups = np.unique(np.concatenate([found_groups, object_groups]), return_inverse=True)[1]
    rows, squares, is_first = _squares(boxes, groups)
    split = np.searchsorted(rows, len(found))
    order = split + np.argsort(squares[split:], kind="stable")
    starts, ends = (np.searchsorted(squares[order], squares[:split], side) for side in ("left", "right"))
    parts, counts = [], ends - starts
    for part in np.split(np.arange(split), np.flatnonzero(np.diff(counts.cumsum() // PAIRS_AT_ONCE)) + 1):
        owners, steps = places(counts[part])
        ours, theirs = part[owners], order[starts[part][owners] + steps]
        # Two boxes may share several squares. The first is in one's first column, and in one's first row.
        once = (is_first[ours] | is_first[theirs]).all(axis=1)
        found_rows, object_rows = rows[ours[once]], rows[theirs[once]] - len(found)
        overlap = overlaps(found[found_rows], objects[object_rows], ignore[object_rows])
        parts.append([column[overlap >= least] for column in (found_rows, object_rows, overlap)])
    found_rows, object_rows, overlap = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort((object_rows, found_rows))
    return found_rows[order], object_rows[order], overlap[order]


def _squares(boxes: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each square that a box touches: the box's row, the square's key, and whether it is its first across and down.

    A group's squares have the root mean square of its boxes' sides, so on average a box touches at most nine.
    """
    sides = np.stack([np.sqrt(np.bincount(groups, side**2) / np.bincount(groups)) for side in sizes(boxes).T], 1)
    edges = np.floor(boxes / np.tile(np.maximum(sides[groups], 1), 2)).astype(np.int64)
    spans = np.maximum(sizes(edges), 0) + 1
    rows, steps = places(spans.prod(axis=1))
    offsets = np.stack([steps % spans[rows, 0], steps // spans[rows, 0]], 1)
    across, down = ((edges[rows, :2] + offsets) % (1 << _GRID_BITS)).T
    return rows, (groups[rows] << _GRID_BITS | down) << _GRID_BITS | across, offsets == 0


def places(counts: Sequence[int] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For arrays of these lengths, joined: which of them each row is from, and its row there."""
    lengths = np.asarray(counts, int)
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return owners, np.arange(len(owners)) - (lengths.cumsum() - lengths)[owners]


def claim_objects(found_rows: np.ndarray, object_rows: np.ndarray, overlap: np.ndarray) -> dict[int, int]:
    """The object of each hit. In row order, each detection takes the unclaimed object that it overlaps most."""
    order = np.lexsort((-overlap, found_rows))
    claims: dict[int, int] = {}
    claimed = set()
    for found_row, object_row in zip(found_rows[order].tolist(), object_rows[order].tolist(), strict=True):
        if found_row not in claims and object_row not in claimed:
            claims[found_row] = object_row
            claimed.add(object_row)
    return claims


def with_aspect(boxes: np.ndarray, aspect: float) -> np.ndarray:
    """The same centres and heights, with widths of `aspect` times the height."""
    centres, half_widths = (boxes[:, 0] + boxes[:, 2]) / 2, (boxes[:, 3] - boxes[:, 1]) * aspect / 2
    return np.stack([centres - half_widths, boxes[:, 1], centres + half_widths, boxes[:, 3]], 1)


def refitted(boxes: np.ndarray, found: np.ndarray, objects: np.ndarray) -> np.ndarray:
    """`boxes` after the median shift and stretch that takes each row of `found` to that row of `objects`."""
    shift = np.median((objects[:, :2] - found[:, :2]) / sizes(found), axis=0)
    stretch = np.median(sizes(objects) / sizes(found), axis=0)
    starts = boxes[:, :2] + shift * sizes(boxes)
    return np.hstack([starts, starts + stretch * sizes(boxes)])
