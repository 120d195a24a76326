"""Draw the patches of one gradient step, each changed at random."""

from dataclasses import dataclass

import numpy as np

from exdet.model import Model
from exdet_export.classifier import INPUT_CENTRE, INPUT_UNITS
from exdet_trainer.geometry import overlap
from exdet_trainer.shards import OBJECT_OVERLAP, Shard, corrections, jittered, poses_of
from exdet_trainer.symmetry import Symmetry

SHARES = {"objects": 0.24, "hits": 0.16, "alarms": 0.5, "misses": 0.1}
TILT, FREE_TILT = 0.07, 0.2  # radians, for upright objects and for those that lie any way round
COVERED = 0.25  # the share of patches with a part hidden


@dataclass(frozen=True, eq=False)
class Draw:
    """The samples of a whole round, in the order that they are used."""

    samples: np.ndarray
    poses: np.ndarray
    corrections: np.ndarray
    weights: np.ndarray  # of each label; 0 for a box that was moved too far to count as its object


def draw(
    model: Model, shard: Shard, hardness: np.ndarray, count: int, symmetry: Symmetry, rng: np.random.Generator
) -> Draw:
    """`hardness` is how often each false alarm should come, relative to the others."""
    parts = []
    for name, share in SHARES.items():
        pool = getattr(shard, name)
        if len(pool):
            chances = (
                hardness if name == "alarms" else 1 / np.sqrt(np.bincount(pool["class_id"] + 1)[pool["class_id"] + 1])
            )
            # Evenly spaced draws use every sample about as often as it is due.
            marks = (np.arange(round(share * count) + 1) + rng.random()) / (round(share * count) + 1)
            chosen = pool[np.minimum(np.searchsorted(np.cumsum(chances) / chances.sum(), marks), len(pool) - 1)]
            spread = rng.uniform(0.02, 0.12, (len(chosen), 1)) if name == "objects" else 0.035
            parts.append(jittered(chosen, spread, rng))
    samples = np.concatenate(parts)
    samples = samples[np.resize(rng.permutation(len(samples)), count)]
    mirrored = (rng.random(count) < 0.5) & symmetry.mirror
    poses = poses_of(model, samples["box"], rng.normal(0, FREE_TILT if symmetry.turn else TILT, count), mirrored)
    moves = corrections(samples)
    moves[mirrored] = moves[mirrored][:, [2, 1, 0, 3]] * [-1, 1, -1, 1]
    weights = overlap(samples["box"], samples["target"]) >= OBJECT_OVERLAP
    return Draw(samples, poses, moves, (weights | (samples["class_id"] < 0)).astype(np.float32))


def fill_inputs(inputs: np.ndarray, patches: np.ndarray, rng: np.random.Generator) -> None:
    """Patches as the first layer takes them, with other contrast and colour, and sometimes a part of another."""
    count, height, width, _ = patches.shape
    for index in np.flatnonzero(rng.random(count) < COVERED):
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
