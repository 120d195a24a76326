"""Deciding which detection found which object. Boxes are (n, 4) arrays of left, top, right, bottom."""

from enum import IntEnum

import numpy as np

from exdet_trainer.geometry import areas, intersection, sizes

MATCH_IOU = 0.5
CALIBRATION_IOU = 0.3


class Outcome(IntEnum):
    FALSE = 0
    HIT = 1
    IGNORED = 2


def pairs_within_groups(found_groups: np.ndarray, object_groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of every detection and object that share a group, ordered by detection and then by object."""
    order = np.argsort(object_groups, kind="stable")
    starts, ends = (np.searchsorted(object_groups[order], found_groups, side) for side in ("left", "right"))
    counts = ends - starts
    found_rows = np.repeat(np.arange(len(found_groups)), counts)
    return found_rows, order[np.arange(len(found_rows)) + np.repeat(ends - counts.cumsum(), counts)]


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
    """Detection rows, object rows and overlaps of the pairs that overlap by `least` or more."""
    # Crowded photos have many pairs, so only about a million are formed at a time.
    step = max(1, 2**20 // np.bincount(object_groups, minlength=1).max(initial=1))
    parts = []
    for start in range(0, max(len(found), 1), step):
        found_rows, object_rows = pairs_within_groups(found_groups[start : start + step], object_groups)
        found_rows += start
        overlap = overlaps(found[found_rows], objects[object_rows], ignore[object_rows])
        close = overlap >= least
        parts.append((found_rows[close], object_rows[close], overlap[close]))
    found_rows, object_rows, overlap = map(np.concatenate, zip(*parts, strict=True))
    return found_rows, object_rows, overlap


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
