"""Draw the patches of one gradient step, each changed at random."""

from dataclasses import dataclass

import numpy as np

from exdet.model import Model
from exdet_export.network import INPUT_CENTRE, INPUT_UNITS
from exdet_trainer.design.symmetry import Symmetry
from exdet_trainer.geometry import iou
from exdet_trainer.mining.matching import POSITIVE_IOU
from exdet_trainer.mining.patches import poses_of
from exdet_trainer.mining.pool import SamplePool, box_deltas, jittered

SHARES = {"objects": 0.24, "positives": 0.16, "hard_negatives": 0.5, "near_negatives": 0.1}
TILT, FREE_TILT = 0.07, 0.2  # radians, for upright objects and for those that lie any way round
OCCLUDED = 0.25  # the share of patches with a part hidden


@dataclass(frozen=True, eq=False)
class Batches:
    """The samples of a whole round, in the order that they are used."""

    samples: np.ndarray
    poses: np.ndarray
    box_deltas: np.ndarray
    weights: np.ndarray  # of each label; 0 for a box that was moved too far to count as its object


def draw_batches(
    model: Model, pool: SamplePool, hardness: np.ndarray, count: int, symmetry: Symmetry, rng: np.random.Generator
) -> Batches:
    """`hardness` is how often each hard negative should come, relative to the others."""
    parts = []
    for name, share in SHARES.items():
        group = getattr(pool, name)
        if len(group):
            class_sizes = np.bincount(group["class_id"] + 1)[group["class_id"] + 1]
            chances = hardness if name == "hard_negatives" else 1 / np.sqrt(class_sizes)
            # Evenly spaced draws use every sample about as often as it is due.
            marks = (np.arange(round(share * count) + 1) + rng.random()) / (round(share * count) + 1)
            chosen = group[np.minimum(np.searchsorted(np.cumsum(chances) / chances.sum(), marks), len(group) - 1)]
            spread = rng.uniform(0.02, 0.12, (len(chosen), 1)) if name == "objects" else 0.035
            parts.append(jittered(chosen, spread, rng))
    samples = np.concatenate(parts)
    samples = samples[np.resize(rng.permutation(len(samples)), count)]
    mirrored = (rng.random(count) < 0.5) & symmetry.mirror
    poses = poses_of(model, samples["box"], rng.normal(0, FREE_TILT if symmetry.turn else TILT, count), mirrored)
    deltas = box_deltas(samples)
    deltas[mirrored] = deltas[mirrored][:, [2, 1, 0, 3]] * [-1, 1, -1, 1]
    weights = iou(samples["box"], samples["target"]) >= POSITIVE_IOU
    return Batches(samples, poses, deltas, (weights | (samples["class_id"] < 0)).astype(np.float32))


def fill_inputs(inputs: np.ndarray, patches: np.ndarray, rng: np.random.Generator) -> None:
    """Patches as the first layer takes them, with other contrast and colour, and sometimes a part of another."""
    count, height, width, _ = patches.shape
    for index in np.flatnonzero(rng.random(count) < OCCLUDED):
        rows, columns = (rng.uniform(0.2, 0.5, 2) * (height, width)).astype(int)
        top, left = rng.integers(height - rows + 1), rng.integers(width - columns + 1)
        patches[index, top : top + rows, left : left + columns] = patches[index - 1, :rows, :columns]
    mixing = np.zeros((count, 6, 6), np.float32)
    mixing[:, range(4), range(4)] = np.exp(rng.normal(0, 0.15, (count, 1)))
    saturation, hue = np.exp(rng.normal(0, 0.3, count)) * (rng.random(count) > 0.1), rng.normal(0, 0.2, count)
    mixing[:, 4, 4] = mixing[:, 5, 5] = saturation * np.cos(hue)
    mixing[:, 4, 5], mixing[:, 5, 4] = saturation * np.sin(hue), -saturation * np.sin(hue)
    centred = np.subtract(patches.reshape(count, -1, 6), INPUT_CENTRE, dtype=np.float32)
    np.matmul(centred, mixing / INPUT_UNITS, out=inputs.reshape(centred.shape))
