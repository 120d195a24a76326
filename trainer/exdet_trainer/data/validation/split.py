"""Setting photos aside for validation, so that none has a near-duplicate among the training photos."""

from collections.abc import Iterable

import numpy as np

from exdet_trainer.data.dataset import Dataset
from exdet_trainer.data.photo import Photo
from exdet_trainer.data.validation.duplicates import Duplicates
from exdet_trainer.data.wording import natural_order

MOST_REFUSALS = 300  # groups tried in vain before a search gives up; this keeps the split linear in the photos


def split_validation(dataset: Dataset, share: float, seed: int, most: int = 200) -> tuple[list[Photo], list[Photo]]:
    """Training and validation photos, each in the data set's order.

    About `share` of the photos with objects, and of the others, validate, but never more than `most`. Every class
    keeps at least half its objects for training. Near-duplicates, mirror images and frames of one clip stay together;
    where that leaves too few to validate, as with a fixed camera, the last run of such a group is taken.
    """
    photos = dataset.photos
    if not photos or share <= 0 or most <= 0:
        return list(photos), []
    side = _ValidationSide(dataset, share, most)
    order = np.random.default_rng(seed).permutation(len(photos))
    for class_id in np.argsort(side.counts.sum(0), kind="stable"):
        side.cover(class_id, order[side.counts[order, class_id] > 0])
    for kind in (1, 0):
        side.fill(kind, order[side.kinds[order] == kind])
    for kind in (1, 0):
        if side.taken(kind) < side.wanted[kind] / 2:
            side.fill_with_runs(kind)
    training = [photo for photo, chosen in zip(photos, side.chosen, strict=True) if not chosen]
    return training, [photos[index] for index in np.flatnonzero(side.chosen)]


class _ValidationSide:
    def __init__(self, dataset: Dataset, share: float, most: int) -> None:
        self.photos, self.most = dataset.photos, most
        classes = len(dataset.class_names)
        self.counts = np.array([np.bincount(p.class_ids[~p.ignore], minlength=classes) for p in self.photos], np.int32)
        self.kinds = self.counts.any(1).astype(int)  # 1 for a photo with objects
        self.spare = self.counts.sum(0) * min(max(share, 0.5), 0.99)
        without, with_objects = (min(max(round(share * n), 1), n - 1) for n in np.bincount(self.kinds, minlength=2))
        with_objects = max(0, min(with_objects, most - min(max(without, 0), most // 3)))
        self.wanted = np.array([max(0, min(without, most - with_objects)), with_objects])
        self.chosen = np.zeros(len(self.photos), bool)
        self.duplicates = Duplicates(self.photos, largest=min(most, 2 * int(self.wanted.sum()) + 2))

    def taken(self, kind: int) -> int:
        return int((self.kinds[self.chosen] == kind).sum())

    def cover(self, class_id: int, candidates: np.ndarray) -> None:
        for index in candidates[:MOST_REFUSALS]:
            if self.counts[self.chosen, class_id].any():
                return
            self._take(self.duplicates.group_of(index), slack=2)

    def fill(self, kind: int, candidates: Iterable[int]) -> None:
        refusals = 0
        for index in candidates:
            if self.taken(kind) >= self.wanted[kind] or refusals > MOST_REFUSALS:
                return
            if not self.chosen[index]:
                refusals += not self._take(self.duplicates.group_of(index), slack=1.25)

    def fill_with_runs(self, kind: int) -> None:
        """Take photos from the end of the recording, so that only the first of them has a neighbour in training."""
        left = np.flatnonzero(~self.chosen & (self.kinds == kind)).tolist()
        for index in sorted(left, key=lambda i: natural_order(self.photos[i].name), reverse=True)[: 10 * self.most]:
            if self.taken(kind) >= self.wanted[kind]:
                return
            if not self.chosen[index] and self.duplicates.is_in_a_run(index):
                self._take(self.duplicates.copies_of(index), slack=2)

    def _take(self, group: np.ndarray | None, slack: float) -> bool:
        if group is None:
            return False
        chosen = self.chosen.copy()
        chosen[group] = True
        sizes = np.bincount(self.kinds[chosen], minlength=2)
        fits = sizes.sum() <= min(self.most, len(chosen) - 1) and sizes[1] <= max(
            slack * self.wanted[1], len(self.spare), self.taken(1)
        )
        if not fits or sizes[0] > slack * self.wanted[0] + 1 or (self.counts[chosen].sum(0) > self.spare).any():
            return False
        self.chosen = chosen
        return True
