"""Learn local corrections: each moves the score only of what lies close to one of the model's mistakes.

Local, because the original photos are gone, and so nothing would show what a broader change breaks. What remains of
them is the regions of the model's exemplars. Those tell how far a typical object lies from a mistake, and a
correction reaches a share of that distance.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from exdet.layout import KNOTS, REGION_BYTES, SCORE_LIMIT, SCORE_UNITS
from exdet.model import Model
from exdet_trainer.adaptation.observations import Observations


class Shell(NamedTuple):
    """A correction is a ball of shells. A wider one catches more by chance in other scenes, so it may do less."""

    radius: float  # as a share of the distance to a typical object
    largest_step: int  # in log-odds
    least_share: float  # of all proposals, that it must improve


SHELLS = (Shell(0.45, 16, 0), Shell(0.55, 12, 0.001), Shell(0.65, 4, 0.01))
MARGIN = 2.5  # log-odds by which a proposal should clear the threshold
TRIED = 4  # mistakes for each correction
LEAST_GAIN = 3.0  # in the loss, which is log-odds summed over proposals


@dataclass(frozen=True, eq=False)
class Correction:
    proposal: int  # the mistake that it grew from
    centre: np.ndarray  # a descriptor
    radii: np.ndarray  # L1 distances, one a shell
    steps: np.ndarray  # what each shell adds to the score


def learn_corrections(
    model: Model, observations: Observations, most: int, rng: np.random.Generator
) -> list[Correction]:
    """Greedily, by the hinge loss, until no mistake is worth one."""
    learner = _Learner(model, observations)
    corrections: list[Correction] = []
    is_open = np.ones(len(observations.signs), bool)
    while len(corrections) < most:
        losses = learner.losses(learner.scores)
        need = np.maximum(losses - MARGIN / 2, 0) * is_open
        if not need.any():
            break
        seeds = rng.choice(len(need), min(TRIED, int(np.count_nonzero(need))), replace=False, p=need / need.sum())
        options = [learner.grow(seed, pass_id) for seed in seeds.tolist() for pass_id in range(2)]
        gains = losses.sum() - np.array([learner.losses(scores).sum() for _, scores in options])
        is_open[seeds] = gains.reshape(-1, 2).max(axis=1) >= LEAST_GAIN
        if gains.max() >= LEAST_GAIN:
            best, learner.scores = options[gains.argmax()]
            corrections.append(best)
    return corrections


class _Learner:
    def __init__(self, model: Model, observations: Observations) -> None:
        self._model, self._observations, self.scores = model, observations, observations.scores
        knots = np.linspace(-SCORE_LIMIT, SCORE_LIMIT, KNOTS) / SCORE_UNITS
        self._threshold = np.interp(model.header["threshold"], model["confidence"], knots)

    def losses(self, scores: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Of the proposals `rows`, if their two passes had these scores."""
        is_final = scores[..., 0] < self._model.header["rescore_from"] / SCORE_UNITS
        final = np.where(is_final, scores[..., 0], (scores[..., 0] + scores[..., 1]) / 2)
        return np.maximum(MARGIN - self._observations.signs[rows] * (final - self._threshold), 0)

    def grow(self, seed: int, pass_id: int) -> tuple[Correction, np.ndarray]:
        """The best correction round one pass over one proposal, and the scores after it."""
        observations, scores, sign = self._observations, self.scores.copy(), self._observations.signs[seed]
        alike = observations.descriptors[(observations.signs == sign) & (self.losses(scores) > 0), pass_id]
        centre, shares = observations.descriptors[seed, pass_id], np.array([shell.radius for shell in SHELLS])
        group = alike[_distances(alike, centre) <= shares[1] * _typical_distance(self._model, centre)]
        centre = np.median(group[:: len(group) // 100 + 1], axis=0).astype(np.uint8)  # nearer to all of them
        radii = (shares * _typical_distance(self._model, centre)).astype(int)
        distances = _distances(observations.descriptors, centre)
        if sign > 0:  # only the object's own class is raised
            distances[observations.class_ids != observations.class_ids[seed]] = radii[-1] + 1
        shells, steps = np.searchsorted(radii, distances), np.zeros(len(radii))
        for shell, (_, largest, share) in enumerate(SHELLS):
            rows = np.flatnonzero((shells == shell).any(axis=1))
            choices, is_inside = sign * np.arange(largest + 1), shells[rows] == shell
            losses = self.losses(scores[rows] + choices[:, None, None] * is_inside, rows).sum(axis=1)
            steps[shell] = choices[np.argmin(losses + (0.1 + share * len(scores)) * np.abs(choices))]
            scores[rows] += steps[shell] * is_inside
        return Correction(seed, centre, radii, steps), scores


def _distances(descriptors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    return (np.maximum(descriptors, centre) - np.minimum(descriptors, centre)).sum(axis=-1, dtype=np.int32)


def object_regions(model: Model) -> np.ndarray:
    """The rows of the model's measures whose references are regions of real training objects."""
    is_named = np.repeat(model["stages"]["distance_weight"] > 0, model["stages"]["measures"])
    return np.flatnonzero(is_named & (model["measures"]["from_exemplar"] > 0) & model["references"].any(axis=1))


def _typical_distance(model: Model, descriptor: np.ndarray) -> float:
    """From this descriptor to an object of the nearest class. Each exemplar kept only some regions, so they pool."""
    rows, regions = object_regions(model), descriptor.reshape(-1, REGION_BYTES)
    places = model["measures"]["region"][rows]
    class_ids = np.repeat(model["stages"]["class_id"], model["stages"]["measures"])[rows]
    distances = _distances(model["references"][rows], regions[places])
    means = np.bincount(places, distances) / np.maximum(np.bincount(places), 1)
    proximity = (np.bincount(class_ids, distances) + 1) / (np.bincount(class_ids, means[places]) + 1)
    return len(regions) * float(means[np.unique(places)].mean() * proximity.min())
