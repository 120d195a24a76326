"""How a model knows the photos that it learned from, without holding their names or anything of their content."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from exdet_trainer.data.photo import Photo

DIGITS = 8  # hexadecimal: too few to tell anything of a picture, and enough that another hardly ever matches
MOST_FINGERPRINTS = 400  # 3.2 kB. Of more photos the lowest are kept, which are a random sample


class Seen(NamedTuple):
    photos: int
    is_estimate: bool = False


def fingerprint(photo: Photo) -> str:
    """The same under any name, but not once the picture is edited, resized or compressed again."""
    return hashlib.sha256(photo.thumbnail).hexdigest()[:DIGITS]


def fingerprints(photos: Iterable[Photo], earlier: Mapping[str, Any] = {}) -> str:
    """For a model's record of its training, with those of an `earlier` record."""
    return "".join(sorted({*map(fingerprint, photos), *_stored(earlier)})[:MOST_FINGERPRINTS])


def origin_of(photo: Photo, box: Iterable[float]) -> dict[str, Any]:
    return {"photo": photo.name, "fingerprint": fingerprint(photo), "box": [round(edge, 1) for edge in box]}


def without_name(origin: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in origin.items() if key != "photo"}


def sources_of(origins: Sequence[Mapping[str, Any]], photos: Iterable[Photo]) -> dict[int, tuple[Photo, np.ndarray]]:
    """By its index, the photo and the labelled box of each origin that is among these photos."""
    wanted: dict[str, list[int]] = {}
    for index, origin in enumerate(origins):
        wanted.setdefault(str(origin.get("fingerprint", origin.get("photo"))), []).append(index)
    return {
        index: (photo, box)
        for photo in photos
        for index in (*wanted.get(fingerprint(photo), ()), *wanted.get(photo.name, ()))
        for box in photo.boxes
        if [round(edge, 1) for edge in box.tolist()] == origins[index].get("box")
    }


def seen_in_training(about: Mapping[str, Any], photos: Sequence[Photo]) -> Seen:
    """How many of these photos the model with that description learned from."""
    training, origins = about["training"], about["exemplars"]
    known = _stored(training)
    count = sum(fingerprint(photo) in known for photo in photos)
    if len(known) == MOST_FINGERPRINTS:
        return Seen(min(round(count * 16**DIGITS / (int(max(known), 16) + 1)), len(photos)), is_estimate=True)
    # A model of format 1 has no fingerprints, but the photos that its exemplars name are a sample too.
    names = {str(origin["photo"]) for origin in origins if "photo" in origin and "corrects" not in origin}
    if not known and names and isinstance(training.get("photos"), int):
        count = len({photo.name for photo, _ in sources_of(origins, photos).values()})
        return Seen(min(count * training["photos"] // len(names), len(photos)), is_estimate=True)
    return Seen(count)


def _stored(training: Mapping[str, Any]) -> set[str]:
    return set(re.findall(f"[0-9a-f]{{{DIGITS}}}", str(training.get("fingerprints", ""))))
