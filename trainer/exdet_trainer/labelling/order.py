"""Which picture to offer next."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from exdet_trainer.data.pictures.decoding import THUMBNAIL_SIDE
from exdet_trainer.labelling.labels import TO_REVIEW, Box, Status, overlaps
from exdet_trainer.labelling.picture import Picture

NEAR_DUPLICATE = 4  # grey levels; no cell of two such thumbnails differs by more, apart from a change of exposure
BLANK = 3  # the spread of a thumbnail's grey levels under which it shows nothing, as in a fade to black
MOST_COMPARED = 500  # of the pictures that are done: the latest
LEAST_DOUBT = 0.3  # so that a picture in which the model sees nothing still gets its turn
LIKELY_MISTAKE = 0.5  # the suspicion from which a review goes before new pictures
AGREEING_IOU = 0.5


def next_picture(pictures: Sequence[Picture], doubts: Mapping[str, float], passed: Collection[str]) -> Picture | None:
    """Drafts, then likely mistakes, then new pictures, then the other reviews."""
    waiting = [each for each in pictures if each.key not in passed]
    if drafts := [each for each in waiting if each.labels.status is Status.DRAFT]:
        return drafts[-1]

    def suspected(picture: Picture) -> float:
        return doubts.get(picture.key, 1 - min((box.score or 1 for box in picture.labels.boxes), default=1))

    review = max((each for each in waiting if each.labels.status in TO_REVIEW), key=suspected, default=None)
    new = [each for each in waiting if each.labels.status is Status.NEW]
    if not new or (review and suspected(review) >= LIKELY_MISTAKE):
        return review
    done = [each for each in pictures if each.labels.status is not Status.NEW or each.key in passed]
    known = [doubts[each.key] for each in new if each.key in doubts]
    usual = float(np.median(known or [0]))
    unsure = np.array([doubts.get(each.key, usual) for each in new])
    return new[int(np.argmax(novelty(new, done[-MOST_COMPARED:]) * (LEAST_DOUBT + unsure)))]


def novelty(pictures: Sequence[Picture], done: Sequence[Picture]) -> np.ndarray:
    """Each one's distance from the nearest that is done, or at first from the usual scene."""
    own = looks([each.thumbnail for each in pictures])
    others = looks([each.thumbnail for each in done]) if done else np.median(own, axis=0, keepdims=True)
    squares = (own**2).sum(axis=1) + ((others**2).sum(axis=1) - 2 * own @ others.T).min(axis=1)
    return np.sqrt(np.maximum(squares, 0)) * (own.std(axis=1) > BLANK)


def looks(thumbnails: Sequence[bytes]) -> np.ndarray:
    levels = np.frombuffer(b"".join(thumbnails), np.uint8).reshape(-1, THUMBNAIL_SIDE**2).astype(np.float32)
    return levels - levels.mean(axis=1, keepdims=True)


def difference(thumbnail: bytes, others: np.ndarray) -> float:
    """From the nearest of these `looks`, by the cell that differs most, so that one small object counts."""
    return float(np.abs(others - looks([thumbnail])).max(axis=1).min(initial=255))


def doubt(found: Sequence[Box], threshold: float) -> float:
    """Grows with the boxes that are near the threshold, but slowly, or crowds would always come first."""
    scores = np.array([box.score for box in found], float)
    return float(np.sqrt((np.minimum(scores / threshold, (1 - scores) / (1 - threshold)) ** 2).sum()))


def suspicion(labelled: Sequence[Box], found: Sequence[Box], threshold: float) -> float:
    """From 0 to 1: how surely the model sees an object that has no box, or fails to see one that has."""
    unlabelled = [box.score or 0 for box in unmatched(found, labelled)]
    support = [max((own.score or 0 for own in _agreeing(box, found)), default=0) for box in labelled if not box.ignore]
    return max([0, *unlabelled, *(1 - score / threshold for score in support)])


def unmatched(found: Sequence[Box], labelled: Sequence[Box]) -> list[Box]:
    return [box for box, overlap in zip(found, overlaps(found, labelled), strict=True) if overlap < AGREEING_IOU]


def _agreeing(box: Box, found: Sequence[Box]) -> list[Box]:
    near = overlaps(found, [box]) >= AGREEING_IOU
    return [own for own, is_near in zip(found, near, strict=True) if is_near and own.label == box.label]
