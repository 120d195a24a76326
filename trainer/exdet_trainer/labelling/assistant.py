"""Learns from the labels in short rounds, and advises: what to propose, and which pictures need a person most."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from exdet.detector import Detector
from exdet.errors import ExdetError
from exdet.parallel import Map
from exdet_trainer.data import Photo
from exdet_trainer.data.pictures.decoding import read_picture
from exdet_trainer.labelling.labels import LEARNED, TO_REVIEW, Box, Labels, Status
from exdet_trainer.labelling.learner import Learner
from exdet_trainer.labelling.order import doubt, suspicion, unmatched
from exdet_trainer.labelling.picture import Picture
from exdet_trainer.labelling.quality import Quality, measured

FIRST_PHOTOS = 3  # with objects
FIRST_VIEWS, ROUND_VIEWS = 320, 640  # a view takes about 5 ms of one core
VIEWS_PER_PHOTO, MOST_VIEWS_DUE = 640, 9600  # what new labels are owed; then it rests
ROUND_PHOTOS, FRESH_SHARE = 160, 0.25  # a round draws from so many photos, and this often from those just labelled
MANY_AT_ONCE, HELD_OUT_SHARE, MOST_HELD_OUT = 16, 0.125, 30
MOST_KEPT_PIXELS = 1e6  # of a photo that stays decoded between rounds
LEAST_SCORE = 0.05
SURVEY_SECONDS = 0.7  # of each round, for looking at the pictures that wait


@dataclass(frozen=True)
class Advice:
    detector: Detector
    resolution: float
    threshold: float
    photos: int  # that it has learned from
    quality: Quality | None

    def proposals(self, picture: Picture) -> list[Box]:
        """For the objects that have no box. A picture that someone has begun or finished gets none."""
        if picture.labels.status not in (Status.NEW, *TO_REVIEW):
            return []
        return unmatched(picture.detected(self.detector, self.resolution, self.threshold), picture.labels.boxes)


class Assistant:
    """It tries each newly labelled picture before it learns from it, so measuring costs no labels.

    Many that come at once, as from a finished set, cannot be tried in turn, so some of those are held out.
    """

    def __init__(self, map_: Map, seed: int = 0) -> None:
        self._map, self._rng = map_, np.random.default_rng(seed)
        self._learner: Learner | None = None
        self._advice: Advice | None = None
        self._known: dict[str, Labels] = {}
        self._trials: dict[str, list[Box]] = {}
        self._held_out: set[str] = set()
        self._surveyed: dict[str, int] = {}  # by key, the round
        self._designed_for = self._rounds = self._views_due = 0

    def learn(self, pictures: Sequence[Picture]) -> Advice | None:
        """One round; None if none is due."""
        labelled = {each.key: each for each in pictures if each.labels.status in LEARNED and each.path.exists()}
        if sum(_has_objects(each) and not each.is_test for each in labelled.values()) < FIRST_PHOTOS:
            return None
        fresh = self._admit(labelled)
        taught = [each for key, each in labelled.items() if key not in self._held_out and not each.is_test]
        if self._views_due <= 0 or not any(map(_has_objects, taught)):
            return None
        learner = self._learner_for(taught)
        views = ROUND_VIEWS if self._advice else FIRST_VIEWS
        photos = [each.photo(learner.class_names, _KeptPhoto) for each in self._drawn(taught, fresh)]
        detector = learner.learn(photos, views, self._rng, self._map)
        self._rounds, self._views_due = self._rounds + 1, self._views_due - views
        held_out = [labelled[key] for key in sorted(self._held_out & labelled.keys())]
        quality, threshold = measured(
            [(labelled[key], found) for key, found in self._trials.items() if key in labelled],
            [(each, each.detected(detector, learner.resolution, LEAST_SCORE)) for each in held_out],
        )
        self._advice = Advice(detector, learner.resolution, threshold, len(taught), quality)
        return self._advice

    def survey(self, pictures: Sequence[Picture], seconds: float = SURVEY_SECONDS) -> dict[str, float]:
        """By key, the doubt of new pictures and the suspicion of those to review, that this model has yet to see."""
        advice, doubts, deadline = self._advice, dict[str, float](), time.monotonic() + seconds
        waiting = [each for each in pictures if each.labels.status in (Status.NEW, *TO_REVIEW)]
        for each in sorted(waiting, key=lambda each: self._surveyed.get(each.key, 0)):
            if not advice or self._surveyed.get(each.key) == self._rounds or time.monotonic() > deadline:
                break
            self._surveyed[each.key] = self._rounds
            with suppress(ExdetError):  # the page says why, if it is ever opened
                found, (status, boxes) = each.detected(advice.detector, advice.resolution, LEAST_SCORE), each.labels
                is_new = status is Status.NEW
                doubts[each.key] = (
                    doubt(found, advice.threshold) if is_new else suspicion(boxes, found, advice.threshold)
                )
        return doubts

    def _admit(self, labelled: dict[str, Picture]) -> list[Picture]:
        """Take note of what has changed, and return it."""
        changed = [each for key, each in labelled.items() if self._known.get(key, Labels()) != each.labels]
        unseen = [each for each in changed if each.key not in self._known]
        if len(unseen) >= MANY_AT_ONCE:
            count = min(round(HELD_OUT_SHARE * len(unseen)), MOST_HELD_OUT - len(self._held_out))
            self._held_out |= {unseen[index].key for index in self._rng.permutation(len(unseen))[:count]}
        elif advice := self._advice:
            self._trials |= {
                each.key: each.detected(advice.detector, advice.resolution, LEAST_SCORE) for each in unseen
            }
        withdrawn = [key for key, labels in self._known.items() if labels.status in LEARNED and key not in labelled]
        self._known |= dict.fromkeys(withdrawn, Labels()) | {each.key: each.labels for each in changed}
        due = max(self._views_due, 0) + VIEWS_PER_PHOTO * (len(changed) + len(withdrawn))
        self._views_due = min(due, MOST_VIEWS_DUE)
        return changed

    def _learner_for(self, taught: Sequence[Picture]) -> Learner:
        """Designed anew for a new class, and whenever the photos have doubled."""
        names = dict.fromkeys(box.label for each in taught for box in each.labels.boxes if not box.ignore)
        earlier = self._learner
        if earlier and not names.keys() >= set(earlier.class_names):  # a class was renamed or removed
            earlier, self._trials = None, {}
            self._views_due = min(VIEWS_PER_PHOTO * len(taught), MOST_VIEWS_DUE)
        class_names = list(dict.fromkeys([*(earlier.class_names if earlier else ()), *names]))
        if earlier and class_names == earlier.class_names and len(taught) < 2 * self._designed_for:
            return earlier
        photos = [each.photo(class_names) for each in self._drawn(taught, ())]
        self._learner, self._designed_for = Learner(photos, class_names, earlier, self._map), len(taught)
        return self._learner

    def _drawn(self, taught: Sequence[Picture], fresh: Sequence[Picture]) -> list[Picture]:
        drawn = [taught[index] for index in self._rng.permutation(len(taught))[:ROUND_PHOTOS]]
        fresh = [each for each in fresh if each.key not in self._held_out and not each.is_test]
        repeats = int(FRESH_SHARE * len(drawn) / max(len(fresh), 1))
        return [*drawn, *fresh * repeats, next(filter(_has_objects, taught))]


def _has_objects(picture: Picture) -> bool:
    return any(not box.ignore for box in picture.labels.boxes)


class _KeptPhoto(Photo):
    """Decoding every photo again would take much of a round."""

    def read(self, shrink: int = 1) -> np.ndarray:
        is_small = self.width * self.height <= MOST_KEPT_PIXELS * shrink**2
        return _decoded(self.path, shrink).copy() if is_small else super().read(shrink)


@lru_cache(maxsize=ROUND_PHOTOS)
def _decoded(path: Path, shrink: int) -> np.ndarray:
    return read_picture(path, upright=True, shrink=shrink)
