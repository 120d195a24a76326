"""Near-duplicate photos. Groups are grown only from the photos asked about, so the cost is linear in the rest."""

import re
from collections.abc import Sequence

import numpy as np

from exdet_trainer.data.photo import Photo
from exdet_trainer.data.pictures.decoding import THUMBNAIL_SIDE

ALIKE = 0.93  # the correlation of two thumbnails above which the photos count as near-duplicates
SHORTEST_RUN = 5  # a smaller group is one photo taken a few times, and is never divided
MOST_COMPARED = 500  # photos that are compared pixel by pixel with another
ROBOFLOW_COPY = re.compile(r"([^/]+)\.rf\.[0-9a-f]{8,}\.\w+$")  # augmented copies keep the original's name


class Duplicates:
    def __init__(self, photos: Sequence[Photo], largest: int) -> None:
        self._largest = max(largest, SHORTEST_RUN)
        pixels = b"".join(photo.thumbnail or bytes(THUMBNAIL_SIDE**2) for photo in photos)
        self._pixels = np.frombuffer(pixels, np.uint8).reshape(len(photos), THUMBNAIL_SIDE, THUMBNAIL_SIDE)
        self._looks = self._pixels.reshape(len(photos), -1).astype(np.float32)
        self._looks -= self._looks.mean(1, keepdims=True)
        self._looks /= np.maximum(np.linalg.norm(self._looks, axis=1, keepdims=True), 1e-3)
        origins: dict[object, int] = {}
        self._origins = np.array([origins.setdefault(_origin(photo), len(origins)) for photo in photos])
        self._is_frame = np.array([photo.frame is not None for photo in photos])
        self._groups: dict[int, np.ndarray] = {}
        self._in_large_group = np.zeros(len(photos), bool)

    def group_of(self, index: int) -> np.ndarray | None:
        """All photos joined to this one by a chain of likenesses, or None if they are more than `largest`."""
        if index not in self._groups and not self._in_large_group[index]:
            self._grow(index)
        return self._groups.get(index)

    def is_in_a_run(self, index: int) -> bool:
        group = self.group_of(index)
        return group is None or len(group) >= SHORTEST_RUN

    def copies_of(self, index: int) -> np.ndarray:
        """This photo with its exact copies and mirror images, unless the scene is so still that many would pass."""
        copies = (self._origins == self._origins[index]) & ~self._is_frame
        near = np.flatnonzero(self._likeness(np.array([index])) > 0.999)[:MOST_COMPARED]
        for view in (self._pixels[index], self._pixels[index, :, ::-1]):
            copies[near] |= np.abs(self._pixels[near].astype(np.int16) - view).max((1, 2), initial=0) <= 2
        copies[index] = True
        return np.flatnonzero(copies) if copies.sum() < SHORTEST_RUN else np.array([index])

    def _grow(self, index: int) -> None:
        members = np.zeros(len(self._looks), bool)
        newest = np.array([index])
        while len(newest):
            members[newest] = True
            if members.sum() > self._largest or self._in_large_group[newest].any():
                self._in_large_group |= members
                return
            joined = (self._likeness(newest) > ALIKE) | np.isin(self._origins, self._origins[newest])
            newest = np.flatnonzero(joined & ~members)
        group = np.flatnonzero(members)
        self._groups.update(dict.fromkeys(group.tolist(), group))

    def _likeness(self, indices: np.ndarray) -> np.ndarray:
        """Each photo's best correlation with any of these or their mirror images."""
        looks = self._looks[indices]
        mirrored = looks.reshape(-1, THUMBNAIL_SIDE, THUMBNAIL_SIDE)[:, :, ::-1].reshape(looks.shape)
        return (np.concatenate([looks, mirrored]) @ self._looks.T).max(0)


def _origin(photo: Photo) -> object:
    copy = ROBOFLOW_COPY.search(photo.name)
    return copy[1] if copy else photo.path
