"""Labelled boxes, with the runtime's pyramids of the images that they lie in."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from exdet.model import Model
from exdet_trainer.geometry import around, centres, sizes
from exdet_trainer.mining.patches import cut_patches, describe, poses_of

SAMPLE = np.dtype(
    [
        ("pyramid", "i8"),  # its offset in the pool
        ("box", "f4", 4),
        ("target", "f4", 4),  # the object that it overlaps most
        ("class_id", "i4"),  # of that object; -1 for background
        ("origin", "i4", 2),  # that object's photo and row
        ("log_odds", "f8"),  # the proposer's
        ("is_certain", "?"),  # background that cannot be an unlabelled object
    ]
)
_PER_TASK = 500  # samples that a thread describes at a time


@dataclass(frozen=True, eq=False)
class SamplePool:
    pyramids: np.ndarray
    objects: np.ndarray  # the labelled boxes; SAMPLE records, like the rest
    positives: np.ndarray  # proposals on an object
    hard_negatives: np.ndarray  # proposals on background
    near_negatives: np.ndarray  # random boxes near an object, but too far off to count
    positions: int  # that the proposer scored, in all
    images: int = 1

    def patches(self, model: Model, samples: np.ndarray, poses: np.ndarray | None = None) -> np.ndarray:
        poses = poses_of(model, samples["box"]) if poses is None else poses
        return cut_patches(model, self.pyramids, samples["pyramid"], poses)

    def descriptors(self, model: Model, samples: np.ndarray) -> np.ndarray:
        return describe(model, self.patches(model, samples))

    def clutter(self, recall: float) -> float:
        """The hard negatives an image that the proposer ranks above the last of this share of the objects."""
        found = np.sort(best_per_object(self.positives, self.positives["log_odds"]))[::-1]
        least = np.r_[found, np.full(len(self.objects) + 1, -np.inf)][int(recall * len(self.objects))]
        return float((self.hard_negatives["log_odds"] >= least).sum() / max(self.images, 1))


def in_batches(samples: np.ndarray) -> list[np.ndarray]:
    return np.array_split(samples, len(samples) // _PER_TASK + 1)


def pyramid_buffer(area: float) -> np.ndarray:
    """Room for the pyramids of images of about this many pixels in all. A pyramid takes two bytes a pixel."""
    return np.empty(int(2.5 * area) + (32 << 20), np.uint8)


def joined(pools: Iterable[SamplePool], buffer: np.ndarray) -> SamplePool:
    """As many pools as fit in `buffer`, which every epoch uses again."""
    used, positions, parts = 0, 0, []
    for pool in pools:
        if used + len(pool.pyramids) <= len(buffer):
            buffer[used : used + len(pool.pyramids)] = pool.pyramids
            parts.append((pool.objects, pool.positives, pool.hard_negatives, pool.near_negatives))
            for samples in parts[-1]:
                samples["pyramid"] = used
            used, positions = used + len(pool.pyramids), positions + pool.positions
    objects, positives, hard, near = (np.concatenate([np.empty(0, SAMPLE), *(p[i] for p in parts)]) for i in range(4))
    return SamplePool(buffer, objects, positives, hard, near, positions, len(parts))


def best_per_object(positives: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The highest score on each object that has a positive."""
    order = np.argsort(-scores, kind="stable")
    return scores[order][
        np.unique(np.c_[positives["pyramid"], positives["target"]][order], axis=0, return_index=True)[1]
    ]


def average_precision(found: np.ndarray, false: np.ndarray, objects: int) -> float:
    """From the scores of the objects that were found, and those of the false proposals."""
    found, hits = np.sort(found)[::-1], np.arange(1, len(found) + 1)
    precision = hits / (hits + len(false) - np.searchsorted(np.sort(false), found))
    return float(np.maximum.accumulate(precision[::-1]).sum() / max(objects, 1))


def jittered(samples: np.ndarray, spread: float | np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Copies whose boxes are off by about the share `spread` in place, size and shape."""
    samples, boxes = samples.copy(), samples["box"]
    noise = rng.uniform(-1.7, 1.7, (len(samples), 5)) * spread
    samples["box"] = around(
        centres(boxes) + 0.7 * noise[:, :2] * sizes(boxes), sizes(boxes) * np.exp(noise[:, 2:4] + 0.7 * noise[:, 4:])
    )
    return samples


def box_deltas(samples: np.ndarray) -> np.ndarray:
    """The moves that take each box's edges to its target's, as shares of its sides."""
    return (samples["target"] - samples["box"]) / np.tile(sizes(samples["box"]), 2)
