"""Near-duplicate photos. Groups are grown only from the photos asked about, so the cost is linear in the rest."""

import re
from collections.abc import Sequence

import numpy as np

from exdet_trainer.data.photo import Photo
from exdet_trainer.data.pictures.decoding import THUMBNAIL_SIDE

NEAR_DUPLICATE = 0.93  # the correlation of two thumbnails above which the photos count as near-duplicates
COPY = 0.999  # and above which they are compared pixel by pixel, as possible copies
COMPRESSION_NOISE = 2  # grey levels by which the thumbnails of two copies may differ
FLAT = 1e-3  # the least norm of a thumbnail, so that a blank one is not divided by zero
SHORTEST_SEQUENCE = 5  # a smaller group is one photo taken a few times, and is never divided
MOST_COMPARED = 500  # possible copies of one photo; a still scene may have thousands
ROBOFLOW_COPY = re.compile(r"([^/]+)\.rf\.[0-9a-f]{8,}\.\w+$")  # augmented copies keep the original's name


class Duplicates:
    def __init__(self, photos: Sequence[Photo], largest: int) -> None:
        self._largest = max(largest, SHORTEST_SEQUENCE)
        self._pixels = _thumbnails(photos)
        self._vectors = _normalised(self._pixels)
        origins: dict[object, int] = {}
        self._origins = np.array([origins.setdefault(_origin(photo), len(origins)) for photo in photos])
        self._is_frame = np.array([photo.frame is not None for photo in photos])
        self._groups: dict[int, np.ndarray] = {}
        self._in_large_group = np.zeros(len(photos), bool)

    def group_of(self, index: int) -> np.ndarray | None:
        """All photos joined to this one by a chain of near-duplicates, or None if they are more than `largest`."""
        if index not in self._groups and not self._in_large_group[index]:
            self._grow(index)
        return self._groups.get(index)

    def is_in_a_sequence(self, index: int) -> bool:
        group = self.group_of(index)
        return group is None or len(group) >= SHORTEST_SEQUENCE

    def copies_of(self, index: int) -> np.ndarray:
        """This photo with its exact copies and mirror images, unless the scene is so still that many would pass."""
        copies = (self._origins == self._origins[index]) & ~self._is_frame
        near = np.flatnonzero(self._correlation(np.array([index])) > COPY)[:MOST_COMPARED]
        for thumbnail in (self._pixels[index], self._pixels[index, :, ::-1]):
            copies[near] |= (
                np.abs(self._pixels[near].astype(np.int16) - thumbnail).max((1, 2), initial=0) <= COMPRESSION_NOISE
            )
        copies[index] = True
        return np.flatnonzero(copies) if copies.sum() < SHORTEST_SEQUENCE else np.array([index])

    def _grow(self, index: int) -> None:
        members = np.zeros(len(self._vectors), bool)
        newest = np.array([index])
        while len(newest):
            members[newest] = True
            if members.sum() > self._largest or self._in_large_group[newest].any():
                self._in_large_group |= members
                return
            joined = (self._correlation(newest) > NEAR_DUPLICATE) | np.isin(self._origins, self._origins[newest])
            newest = np.flatnonzero(joined & ~members)
        group = np.flatnonzero(members)
        self._groups.update(dict.fromkeys(group.tolist(), group))

    def _correlation(self, indices: np.ndarray) -> np.ndarray:
        """Each photo's best correlation with any of these or their mirror images."""
        vectors = self._vectors[indices]
        mirrored = vectors.reshape(-1, THUMBNAIL_SIDE, THUMBNAIL_SIDE)[:, :, ::-1].reshape(vectors.shape)
        return (np.concatenate([vectors, mirrored]) @ self._vectors.T).max(0)


def likeness(one: Photo, other: Photo) -> float:
    """The correlation of their thumbnails."""
    return float(np.dot(*_normalised(_thumbnails([one, other]))))


def _thumbnails(photos: Sequence[Photo]) -> np.ndarray:
    pixels = b"".join(photo.thumbnail or bytes(THUMBNAIL_SIDE**2) for photo in photos)
    return np.frombuffer(pixels, np.uint8).reshape(len(photos), THUMBNAIL_SIDE, THUMBNAIL_SIDE)


def _normalised(thumbnails: np.ndarray) -> np.ndarray:
    vectors = thumbnails.reshape(len(thumbnails), -1).astype(np.float32)
    vectors -= vectors.mean(1, keepdims=True)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), FLAT)
    return vectors


def _origin(photo: Photo) -> object:
    copy = ROBOFLOW_COPY.search(photo.name)
    return copy[1] if copy else photo.path
