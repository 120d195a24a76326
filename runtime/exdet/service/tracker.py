"""Follows objects from frame to frame, and says when one enters or leaves the picture or a zone."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from exdet.service.areas import Box, area, contains, point_of, shared_area
from exdet.service.gate import Expectation, Sighting
from exdet.service.settings import Settings

REACH = 1.0  # how far a sighting may be from where a track is expected, in the object's sizes
COASTING_SECONDS = 1.0  # how long an unseen object is assumed to keep its speed
MISSES_FORGIVEN = 2  # frames in a row, whatever `linger` and the frame rate are

Spot = tuple[float, float, float]  # a box's centre and size


@dataclass(eq=False)
class Track:
    sighting: Sighting
    last_seen: float
    id: int = 0  # given on confirmation
    hits: int = 0  # strong sightings
    misses: int = 0  # frames since the last sighting
    velocity: tuple[float, float] = (0.0, 0.0)  # pixels a second
    entered: dict[str | None, float] = field(default_factory=dict)  # when, by zone; None is the whole picture
    crossing: Counter[str] = field(default_factory=Counter)  # sightings in a row on the other side of a zone's edge

    def expected(self, now: float) -> Box:
        dx, dy = (speed * min(now - self.last_seen, COASTING_SECONDS) for speed in self.velocity)
        left, top, right, bottom = self.sighting.box
        return left + dx, top + dy, right + dx, bottom + dy

    def follow(self, sighting: Sighting, now: float) -> None:
        if now > self.last_seen:
            # Averaging over about half a second keeps the jitter of boxes out of the speed at any frame rate.
            (x0, y0), (x1, y1), span = _centre(self.sighting.box), _centre(sighting.box), now - self.last_seen
            vx, vy = self.velocity
            self.velocity = (0.4 * vx + x1 - x0) / (0.4 + span), (0.4 * vy + y1 - y0) / (0.4 + span)
        self.sighting, self.last_seen, self.misses = sighting, now, 0
        self.hits += sighting.strong


@dataclass(frozen=True)
class Event:
    kind: str  # "enter" or "leave"
    id: int
    zone: str | None
    sighting: Sighting
    stay: float  # seconds from entering to the last sighting


class Tracker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._ids = itertools.count(1)
        self.tracks: list[Track] = []

    def expected(self, now: float) -> list[Expectation]:
        """A sighting may stand for later frames once its track is confirmed; until then each must be a new one."""
        return [
            Expectation(track.expected(now), track.sighting if track.id and not track.misses else None)
            for track in self.tracks
        ]

    def counts(self) -> Counter[tuple[str | None, str]]:
        """How many objects are present, by zone and label."""
        return Counter((zone, track.sighting.label) for track in self.tracks for zone in track.entered)

    def update(self, sightings: Sequence[Sighting], now: float, size: tuple[int, int]) -> list[Event]:
        self._match(sightings, now)
        events: list[Event] = []
        for track in list(self.tracks):
            if not track.misses:
                events += self._crossings(track, size)
            elif track.misses > MISSES_FORGIVEN and (not track.id or now - track.last_seen > self._settings.linger):
                self.tracks.remove(track)
                events += _departures(track)
        return events

    def clear(self) -> list[Event]:
        """Everything leaves, as when the camera is lost."""
        tracks, self.tracks = self.tracks, []
        return [event for track in tracks for event in _departures(track)]

    def _match(self, sightings: Sequence[Sighting], now: float) -> None:
        pairs, spots = [], [_spot(seen.box) for seen in sightings]
        for track in self.tracks:
            track.misses += 1
            x, y, size = expected = _spot(track.expected(now))
            far = REACH * size * math.exp(REACH)  # a quick first test, for crowds
            for index in [i for i, spot in enumerate(spots) if abs(spot[0] - x) < far and abs(spot[1] - y) < far]:
                seen = sightings[index]
                if seen.label == track.sighting.label and (gap := _gap(expected, spots[index])) < REACH:
                    # Confirmed tracks choose first, or a stray second box would take over their object.
                    pairs.append((not track.id, gap + 0.25 * (not seen.strong), index, track))
        unclaimed = dict(enumerate(sightings))
        for *_, index, track in sorted(pairs, key=lambda pair: pair[:2]):
            if track.misses and index in unclaimed:
                track.follow(unclaimed.pop(index), now)
        for seen in unclaimed.values():
            if seen.strong and not any(_is_second_box(seen, track) for track in self.tracks):
                self.tracks.append(Track(seen, now, hits=1))

    def _crossings(self, track: Track, size: tuple[int, int]) -> Iterator[Event]:
        confirm = self._settings.confirm
        if not track.id and track.hits >= confirm:
            track.id = next(self._ids)
            yield _cross(track, None)
        for zone, polygon in self._settings.zones.items():
            inside = contains(polygon, *point_of(track.sighting.box, 1.0, size))
            track.crossing[zone] = track.crossing[zone] + 1 if inside != (zone in track.entered) else 0
            if track.id and track.crossing[zone] >= confirm:
                track.crossing[zone] = 0
                yield _cross(track, zone)


def _cross(track: Track, zone: str | None) -> Event:
    if zone in track.entered:
        return Event("leave", track.id, zone, track.sighting, track.last_seen - track.entered.pop(zone))
    track.entered[zone] = track.last_seen
    return Event("enter", track.id, zone, track.sighting, 0.0)


def _departures(track: Track) -> list[Event]:
    return [_cross(track, zone) for zone in reversed(list(track.entered))]


def _centre(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def _spot(box: Box) -> Spot:
    return *_centre(box), math.sqrt(max(area(box), 1))


def _gap(a: Spot, b: Spot) -> float:
    """How unlike two boxes are in place and size."""
    return math.dist(a[:2], b[:2]) / max(a[2], b[2]) + abs(math.log(a[2] / b[2]))


def _is_second_box(seen: Sighting, track: Track) -> bool:
    """Whether a sighting is mostly inside an object that was found in this frame."""
    other = track.sighting
    return not track.misses and seen.label == other.label and shared_area(seen.box, other.box) > 0.7 * area(seen.box)
