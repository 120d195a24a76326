"""Learn local corrections: each moves the score only of what lies close to one of the model's mistakes.

Local, because the original photos are gone, and so nothing would show what a broader change breaks. What remains of
them is the regions of the model's exemplars. Those tell how far a typical object lies from a mistake, and a
correction reaches a share of that distance. It also stops short of anything in the new photos that it would harm.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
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
CLEARANCE = 0.85  # the most that it reaches of the way to the nearest proposal that it would harm
MARGIN = 2.5  # log-odds by which a proposal should clear the threshold
TRIED, MOST_ROUNDS = 4, 80  # mistakes in each round, which gives at most one correction
LEAST_GAIN = 3.0  # in the loss, which is log-odds summed over proposals


@dataclass(frozen=True, eq=False)
class Correction:
    proposal: int  # the mistake that it grew from
    centre: np.ndarray  # a descriptor
    radii: np.ndarray  # L1 distances, one a shell
    steps: np.ndarray  # what each shell adds to the score


def learn_corrections(
    model: Model, observations: Observations, is_trusted: np.ndarray, most: int, rng: np.random.Generator
) -> list[Correction]:
    """Greedily, by the hinge loss, until no mistake is worth one.

    A mistake is corrected only if what its own photo teaches helps on the others, unless that photo `is_trusted`.
    """
    learner = _Learner(model, observations)
    corrections: list[Correction] = []
    is_open = np.ones(len(observations.signs), bool)
    for _ in range(MOST_ROUNDS):
        losses = learner.losses(learner.scores)
        need = np.maximum(losses - MARGIN / 2, 0) * is_open
        if len(corrections) == most or not need.any():
            break
        options = []
        for seed in rng.choice(len(need), min(TRIED, int(np.count_nonzero(need))), replace=False, p=need / need.sum()):
            passes = range(observations.scores.shape[1])
            fit = [each for each in passes if is_trusted[observations.photos[seed]] or learner.carries_over(seed, each)]
            own = [option for each in fit if (option := learner.grow(seed, each)).gains.sum() >= LEAST_GAIN]
            is_open[seed] = bool(own)
            options += own
        if options:
            best, learner.scores, _ = max(options, key=lambda option: option.gains.sum())
            corrections.append(best)
    return corrections


class _Option(NamedTuple):
    correction: Correction
    scores: np.ndarray  # after it
    gains: np.ndarray  # in each proposal's loss


class _Learner:
    def __init__(self, model: Model, observations: Observations) -> None:
        self._observations, self.scores, self._objects = observations, observations.scores, _Objects(model)
        knots = np.linspace(-SCORE_LIMIT, SCORE_LIMIT, KNOTS) / SCORE_UNITS
        self._threshold = np.interp(model.header["threshold"], model["confidence"], knots)
        self._rescore_from = model.header["rescore_from"] / SCORE_UNITS

    def losses(self, scores: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Of the proposals `rows`, if their passes had these scores."""
        first, observations = scores[..., 0], self._observations
        final = np.where(first < self._rescore_from, first, (first + scores[..., -1]) / 2)
        return np.maximum(MARGIN - observations.signs[rows] * (final - self._threshold), 0) * observations.matter[rows]

    def carries_over(self, seed: int, pass_id: int) -> bool:
        """Whether a correction that is learned from this mistake's photo alone helps on the other photos."""
        is_own = self._observations.photos == self._observations.photos[seed]
        return bool(self.grow(seed, pass_id, is_own).gains[~is_own].sum() >= LEAST_GAIN)

    def grow(self, seed: int, pass_id: int, teaches: np.ndarray | bool = True) -> _Option:
        """The best correction round one pass over one proposal, for the proposals that `teaches` marks."""
        observations, scores, before = self._observations, self.scores.copy(), self.losses(self.scores)
        is_alike = observations.signs == observations.signs[seed]
        if (sign := observations.signs[seed]) > 0:  # only the object's own class is raised
            is_alike &= observations.class_ids == observations.class_ids[seed]
        alike = observations.descriptors[is_alike & teaches & (before > 0), pass_id]
        centre, shares = observations.descriptors[seed, pass_id], np.array([shell.radius for shell in SHELLS])
        group = alike[_distances(alike, centre) <= shares[1] * self._objects.typical_distance(centre)]
        centre = np.median(group[:: len(group) // 100 + 1], axis=0).astype(np.uint8)  # nearer to all of them
        distances = _distances(observations.descriptors, centre)
        clear = CLEARANCE * distances[~is_alike].min(initial=np.iinfo(np.int32).max)
        radii = np.minimum(shares * self._objects.typical_distance(centre), clear).astype(int)
        shells, steps = np.searchsorted(radii, distances), np.zeros(len(radii))
        for shell, (_, largest, share) in enumerate(SHELLS):
            rows = np.flatnonzero((shells == shell).any(axis=1) & teaches)
            choices = sign * np.arange(largest + 1)
            losses = self.losses(scores[rows] + choices[:, None, None] * (shells[rows] == shell), rows).sum(axis=1)
            cost = 0.1 + share * len(scores) * np.mean(teaches)
            steps[shell] = choices[np.argmin(losses + cost * np.abs(choices))]
            scores += steps[shell] * (shells == shell)
        return _Option(Correction(int(seed), centre, radii, steps), scores, before - self.losses(scores))


def _distances(descriptors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """L1, over the last axis."""
    if not descriptors.size:
        return np.zeros(descriptors.shape[:-1], np.int32)
    flat = descriptors.reshape(-1, len(centre))
    return cv2.batchDistance(flat, centre[None], cv2.CV_32S, normType=cv2.NORM_L1, K=1)[0].reshape(
        descriptors.shape[:-1]
    )


def object_regions(model: Model) -> np.ndarray:
    """The rows of the model's measures whose references are regions of real training objects."""
    is_named = np.repeat(model["stages"]["distance_weight"] > 0, model["stages"]["measures"])
    return np.flatnonzero(is_named & (model["measures"]["from_exemplar"] > 0) & model["references"].any(axis=1))


class _Objects:
    """What a model keeps of the objects that it was trained on."""

    def __init__(self, model: Model) -> None:
        rows = object_regions(model)
        self._references, self._places = model["references"][rows].astype(np.int16), model["measures"]["region"][rows]
        self._class_ids = np.repeat(model["stages"]["class_id"], model["stages"]["measures"])[rows]

    def typical_distance(self, descriptor: np.ndarray) -> float:
        """From this descriptor to an object of the nearest class. Exemplars kept only some regions, so they pool."""
        regions, places, class_ids = descriptor.reshape(-1, REGION_BYTES), self._places, self._class_ids
        distances = np.abs(self._references - regions[places]).sum(axis=1)
        means = np.bincount(places, distances) / np.maximum(np.bincount(places), 1)
        proximity = (np.bincount(class_ids, distances) + 1) / (np.bincount(class_ids, means[places]) + 1)
        return len(regions) * float(means[np.unique(places)].mean() * proximity.min())
