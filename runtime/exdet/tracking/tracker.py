"""Follows objects from frame to frame, and says when one enters or leaves the picture or a zone, or crosses a line."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from exdet.tracking.geometry import Box, Line, Polygon, area, contains, point_of, shared_area
from exdet.tracking.lines import Passage
from exdet.tracking.sightings import Expectation, Sighting

CONFIRM, LINGER_SECONDS = 3, 3.0  # false alarms seldom last three frames; an object is seldom hidden for longer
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
    beyond: Counter[str] = field(default_factory=Counter)  # sightings in a row on the other side of a zone's edge
    passages: dict[str, Passage] = field(default_factory=dict)  # by line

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
    kind: str  # "enter", "leave" or "cross"
    id: int
    sighting: Sighting
    zone: str | None = None  # entered or left; None is the whole picture
    stay: float = 0.0  # on leaving: seconds from entering to the last sighting
    line: str | None = None  # crossed
    direction: str | None = None


class Tracker:
    """An object enters after `confirm` strong sightings, and leaves when unseen for `linger` seconds."""

    def __init__(
        self,
        confirm: int = CONFIRM,
        linger: float = LINGER_SECONDS,
        zones: Mapping[str, Polygon] | None = None,
        lines: Mapping[str, Line] | None = None,
    ) -> None:
        self._confirm, self._linger, self._zones, self._lines = confirm, linger, zones or {}, lines or {}
        self._ids = itertools.count(1)
        self.tracks: list[Track] = []
        self.crossings: Counter[tuple[str, str, str]] = Counter()  # so far, by line, label and direction

    def visible(self) -> list[Track]:
        """The tracks that were seen in the last frame. One that is not yet confirmed has the id 0."""
        return [track for track in self.tracks if not track.misses]

    def ids(self, sightings: Sequence[Sighting]) -> list[int]:
        """For each of the last frame's sightings, the id of its track, or 0 if it has no confirmed one."""
        ids = {id(track.sighting): track.id for track in self.visible()}
        return [ids.get(id(seen), 0) for seen in sightings]

    def expected(self, now: float) -> list[Expectation]:
        """A sighting may stand for later frames once its track is confirmed; until then each must be a new one."""
        return [
            Expectation(each.expected(now), each.sighting.label, each.sighting if each.id and not each.misses else None)
            for each in self.tracks
        ]

    def counts(self) -> Counter[tuple[str | None, str]]:
        """How many objects are present, by zone and label."""
        return Counter((zone, track.sighting.label) for track in self.tracks for zone in track.entered)

    def update(self, sightings: Sequence[Sighting], now: float, size: tuple[int, int]) -> list[Event]:
        self._match(sightings, now)
        events: list[Event] = []
        for track in list(self.tracks):
            if not track.misses:
                events += self._advance(track, size)
            elif track.misses > MISSES_FORGIVEN and (not track.id or now - track.last_seen > self._linger):
                self.tracks.remove(track)
                events += self._end(track)
        return events

    def clear(self) -> list[Event]:
        """Everything leaves, as when the camera is lost or the video ends."""
        tracks, self.tracks = self.tracks, []
        return [event for track in tracks for event in self._end(track)]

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
                passages = {name: Passage(line) for name, line in self._lines.items()}
                self.tracks.append(Track(seen, now, hits=1, passages=passages))

    def _advance(self, track: Track, size: tuple[int, int]) -> Iterator[Event]:
        if not track.id and track.hits >= self._confirm:
            track.id = next(self._ids)
            yield _enter_or_leave(track, None)
        for zone, polygon in self._zones.items():
            inside = contains(polygon, *point_of(track.sighting.box, 1.0, size))
            track.beyond[zone] = track.beyond[zone] + 1 if inside != (zone in track.entered) else 0
            if track.id and track.beyond[zone] >= self._confirm:
                track.beyond[zone] = 0
                yield _enter_or_leave(track, zone)
        for line, passage in track.passages.items():
            passage.move(track.sighting.box, size)
            if passage.is_clear:
                yield from self._count(track, line)

    def _end(self, track: Track) -> Iterator[Event]:
        for line in track.passages:  # it may have gone out of sight just beyond one
            yield from self._count(track, line)
        for zone in reversed(list(track.entered)):
            yield _enter_or_leave(track, zone)

    def _count(self, track: Track, line: str) -> Iterator[Event]:
        if track.id and (direction := track.passages[line].take()):
            self.crossings[line, track.sighting.label, direction] += 1
            yield Event("cross", track.id, track.sighting, line=line, direction=direction)


def _enter_or_leave(track: Track, zone: str | None) -> Event:
    if zone in track.entered:
        return Event("leave", track.id, track.sighting, zone, track.last_seen - track.entered.pop(zone))
    track.entered[zone] = track.last_seen
    return Event("enter", track.id, track.sighting, zone)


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
