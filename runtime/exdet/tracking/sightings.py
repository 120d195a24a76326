"""What a tracker is told of a frame, and what it expects of the next."""

from collections.abc import Sequence
from dataclasses import dataclass

from exdet.detections import Detections
from exdet.tracking.geometry import Box

WEAK = 0.7  # this share of the threshold keeps a track, so that a borderline object does not come and go


@dataclass(frozen=True)
class Sighting:
    box: Box
    confidence: float
    label: str
    strong: bool  # at or above the threshold, so it may start a track


@dataclass(frozen=True)
class Expectation:
    """Where a tracked object should be."""

    box: Box
    label: str
    last: Sighting | None = None  # if given, it still holds unless the picture changed nearby


def as_sightings(
    found: Detections, class_names: Sequence[str], threshold: float, origin: Sequence[int] = (0, 0)
) -> list[Sighting]:
    """One for each row of what was detected at `WEAK * threshold`, in a crop whose corner is at `origin`."""
    x, y = origin
    rows = zip(found.xyxy.tolist(), found.confidence.tolist(), found.class_id.tolist(), strict=True)
    return [
        Sighting((left + x, top + y, right + x, bottom + y), confidence, class_names[class_id], confidence >= threshold)
        for (left, top, right, bottom), confidence, class_id in rows
    ]
