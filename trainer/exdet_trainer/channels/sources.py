"""The decoded photos that a round of training draws from."""

from collections.abc import Sequence

import numpy as np

from exdet.parallel import Map
from exdet_trainer.channels.framing import Framing
from exdet_trainer.channels.mosaics import SPARE_RESOLUTION, Source
from exdet_trainer.data import Photo

MOST_PIXELS = 70e6  # that are kept decoded
MOST_BACKGROUND = 0.25  # the share of the draws
LISTED = 20  # times a source of average weight, which is precision enough


class Sources:
    def __init__(self, photos: Sequence[Photo], framing: Framing) -> None:
        self._photos, self._framing = photos, framing
        self._weights = _weights(photos)
        self._pixels = np.array([p.width * p.height * min(SPARE_RESOLUTION * framing.zoom(p), 1) ** 2 for p in photos])
        self._decoded: dict[int, Source] = {}

    def megabytes(self) -> float:
        return 3 * min(self._pixels.sum(), MOST_PIXELS) / 1e6

    def draw(self, rng: np.random.Generator, map_: Map) -> list[Source]:
        """All that fit in memory, each listed as often as it is due."""
        order = np.argsort(rng.exponential(1 / self._weights))
        chosen = order[: max(np.searchsorted(np.cumsum(self._pixels[order]), MOST_PIXELS), 1)].tolist()
        self._decoded = {index: self._decoded[index] for index in chosen if index in self._decoded}
        new = [index for index in chosen if index not in self._decoded]
        self._decoded |= dict(zip(new, map_(self._decode, new), strict=True))
        # A choice of few is already weighted.
        due = np.maximum(
            self._weights[chosen] / self._weights.mean() * len(chosen) / len(order), 1 - len(chosen) / len(order)
        )
        return [self._decoded[index] for index in np.repeat(chosen, np.ceil(LISTED * due).astype(int))]

    def forget(self) -> None:
        self._decoded = {}

    def _decode(self, index: int) -> Source:
        return Source.of(self._photos[index], self._framing.zoom(self._photos[index]))


def _weights(photos: Sequence[Photo]) -> np.ndarray:
    """By the root of the rarity of a photo's rarest class, as in repeat-factor sampling (Gupta et al., 2019)."""
    classes = [np.unique(photo.class_ids[~photo.ignore]) for photo in photos]
    counts = np.bincount(np.concatenate(classes))
    weights = np.array([np.sqrt(counts.max() / counts[own].min()) if len(own) else 0 for own in classes])
    is_background = weights == 0
    allowed = weights.sum() * MOST_BACKGROUND / (1 - MOST_BACKGROUND)
    return np.where(is_background, min(allowed / max(is_background.sum(), 1), 1), weights)
