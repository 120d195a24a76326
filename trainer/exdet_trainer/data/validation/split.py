"""Setting photos aside for validation, so that none has a near-duplicate among the training photos."""

from collections.abc import Iterable

import numpy as np

from exdet.folders import natural_order
from exdet_trainer.data.dataset import Dataset
from exdet_trainer.data.photo import Photo
from exdet_trainer.data.validation.duplicates import Duplicates

MOST_REFUSALS = 300  # groups tried in vain before a search gives up; this keeps the split linear in the photos
BACKGROUND, WITH_OBJECTS = 0, 1  # the strata, which are split separately
MOST_BACKGROUND = 1 / 3  # of the validation photos, when they are capped
MOST_OF_A_CLASS = 0.5, 0.99  # the range of the share of its objects that a class may give to validation
# How far a group may take a stratum past its wanted size: little at random, more for a class or a sequence.
SLACK, WIDE_SLACK = 1.25, 2
SEQUENCE_SEARCH = 10  # photos that are tried from the end of a recording, for each one that may validate


def split_validation(dataset: Dataset, share: float, seed: int, most: int = 200) -> tuple[list[Photo], list[Photo]]:
    """Training and validation photos, each in the data set's order.

    About `share` of the photos with objects, and of the others, validate, but never more than `most`. Every class
    keeps at least half its objects for training. Near-duplicates, mirror images and frames of one clip stay together;
    where that leaves too few to validate, as with a fixed camera, the end of such a sequence is taken.
    """
    photos = dataset.photos
    if not photos or share <= 0 or most <= 0:
        return list(photos), []
    held_out = _ValidationSet(dataset, share, most)
    order = np.random.default_rng(seed).permutation(len(photos))
    for class_id in np.argsort(held_out.counts.sum(0), kind="stable"):
        held_out.cover(class_id, order[held_out.counts[order, class_id] > 0])
    for stratum in (WITH_OBJECTS, BACKGROUND):
        held_out.fill(stratum, order[held_out.strata[order] == stratum])
    for stratum in (WITH_OBJECTS, BACKGROUND):
        if held_out.taken(stratum) < held_out.wanted[stratum] / 2:
            held_out.fill_with_sequences(stratum)
    training = [photo for photo, chosen in zip(photos, held_out.chosen, strict=True) if not chosen]
    return training, [photos[index] for index in np.flatnonzero(held_out.chosen)]


class _ValidationSet:
    def __init__(self, dataset: Dataset, share: float, most: int) -> None:
        self.photos, self.most = dataset.photos, most
        classes = len(dataset.class_names)
        self.counts = np.array([np.bincount(p.class_ids[~p.ignore], minlength=classes) for p in self.photos], np.int32)
        self.strata = self.counts.any(1).astype(int)
        self.spare = self.counts.sum(0) * np.clip(share, *MOST_OF_A_CLASS)
        without, with_objects = (min(max(round(share * n), 1), n - 1) for n in np.bincount(self.strata, minlength=2))
        with_objects = max(0, min(with_objects, most - min(max(without, 0), int(most * MOST_BACKGROUND))))
        self.wanted = np.array([max(0, min(without, most - with_objects)), with_objects])
        self.chosen = np.zeros(len(self.photos), bool)
        self.duplicates = Duplicates(self.photos, largest=min(most, 2 * int(self.wanted.sum()) + 2))

    def taken(self, stratum: int) -> int:
        return int((self.strata[self.chosen] == stratum).sum())

    def cover(self, class_id: int, candidates: np.ndarray) -> None:
        for index in candidates[:MOST_REFUSALS]:
            if self.counts[self.chosen, class_id].any():
                return
            self._take(self.duplicates.group_of(index), WIDE_SLACK)

    def fill(self, stratum: int, candidates: Iterable[int]) -> None:
        refusals = 0
        for index in candidates:
            if self.taken(stratum) >= self.wanted[stratum] or refusals > MOST_REFUSALS:
                return
            if not self.chosen[index]:
                refusals += not self._take(self.duplicates.group_of(index), SLACK)

    def fill_with_sequences(self, stratum: int) -> None:
        """Take photos from the end of the recording, so that only the first of them has a neighbour in training."""
        left = np.flatnonzero(~self.chosen & (self.strata == stratum)).tolist()
        for index in sorted(left, key=lambda i: natural_order(self.photos[i].name), reverse=True)[
            : SEQUENCE_SEARCH * self.most
        ]:
            if self.taken(stratum) >= self.wanted[stratum]:
                return
            if not self.chosen[index] and self.duplicates.is_in_a_sequence(index):
                self._take(self.duplicates.copies_of(index), WIDE_SLACK)

    def _take(self, group: np.ndarray | None, slack: float) -> bool:
        if group is None:
            return False
        chosen = self.chosen.copy()
        chosen[group] = True
        sizes = np.bincount(self.strata[chosen], minlength=2)
        # Each class may need a photo of its own, however few are wanted.
        most_with_objects = max(slack * self.wanted[WITH_OBJECTS], len(self.spare), self.taken(WITH_OBJECTS))
        if (
            sizes.sum() > min(self.most, len(chosen) - 1)
            or sizes[WITH_OBJECTS] > most_with_objects
            or sizes[BACKGROUND] > slack * self.wanted[BACKGROUND] + 1
            or (self.counts[chosen].sum(0) > self.spare).any()
        ):
            return False
        self.chosen = chosen
        return True
