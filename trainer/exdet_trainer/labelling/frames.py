"""Varied frames from a video."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from exdet.sources.video import Video
from exdet_trainer.data.pictures.decoding import preview_image
from exdet_trainer.labelling.order import NEAR_DUPLICATE, difference, looks

LOOKS = 4  # at the frames of a spell, of which the most unusual is kept


def varied_frames(path: Path, most: int, is_stopping: Callable[[], bool]) -> Iterator[tuple[int, np.ndarray]]:
    """With their numbers: one from each of `most` spells, unless it is a near-duplicate. Always the same ones."""
    with Video(path) as video:
        spell, seen = math.ceil(video.stated_frames / most or video.rate), looks([])
        best, least = None, float(NEAR_DUPLICATE)
        while not is_stopping() and video.grab():
            if video.number % spell % math.ceil(spell / LOOKS) == 0:
                image = video.retrieve()
                thumbnail = preview_image(image).thumbnail
                if (own := difference(thumbnail, seen)) > least:
                    best, look, least = (video.number, image), looks([thumbnail]), own
            if best and (video.number % spell == spell - 1 or not video.number):  # the page need not wait for a spell
                yield best
                best, least, seen = None, NEAR_DUPLICATE, np.vstack([seen, look])
            if not video.stated_frames and (video.number + 1) % (most * spell) == 0:
                spell *= 2  # of a bare stream, whose length is unknown
        if best:
            yield best
