"""How a model knows the photos that it learned from, without holding their names or anything of their content."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from exdet_trainer.data.photo import Photo

DIGITS = 8  # hexadecimal: too few to tell anything of a picture, and enough that another hardly ever matches
SAMPLE_SIZES = 400, 100  # of training, and of adapting: 4 kB. Of more photos the lowest fingerprints are kept


class Seen(NamedTuple):
    photos: int = 0
    is_estimate: bool = False


def fingerprint(photo: Photo) -> str:
    """The same under any name, but not once the picture is edited, resized or compressed again."""
    return hashlib.sha256(photo.thumbnail).hexdigest()[:DIGITS]


def fingerprints(photos: Iterable[Photo], earlier: Mapping[str, Any] | None = None) -> str:
    """For a model's record of its training. An adapted model keeps the `earlier` record's, and a second sample."""
    samples = _samples(earlier or {})
    samples[earlier is not None] |= set(map(fingerprint, photos))
    return " ".join("".join(sorted(each)[:most]) for each, most in zip(samples, SAMPLE_SIZES, strict=True)).rstrip()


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
    own, samples = list(map(fingerprint, photos)), _samples(about["training"])
    counts = [Seen(sum(any(each in sample for sample in samples) for each in own))]
    for sample, most in zip(samples, SAMPLE_SIZES, strict=True):
        if len(sample) >= most:
            share_kept = (int(max(sample), 16) + 1) / 16**DIGITS
            counts.append(Seen(round(sum(each in sample for each in own) / share_kept), is_estimate=True))
    # A model of format 1 has no fingerprints, but the photos that its exemplars name are a sample too.
    origins, total = [each for each in about["exemplars"] if "corrects" not in each], about["training"].get("photos")
    names = {str(origin["photo"]) for origin in origins if "photo" in origin}
    if not samples[0] and names and isinstance(total, int):
        found = {photo.name for photo, _ in sources_of(origins, photos).values()}
        counts.append(Seen(len(found) * total // len(names), is_estimate=True))
    most_seen = max(counts)
    return most_seen._replace(photos=min(most_seen.photos, len(photos)))


def _samples(training: Mapping[str, Any]) -> list[set[str]]:
    trained, _, adapted = str(training.get("fingerprints", "")).partition(" ")
    return [set(re.findall(f"[0-9a-f]{{{DIGITS}}}", text)) for text in (trained, adapted)]
