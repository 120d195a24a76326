"""Following objects through a whole video."""

import os
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from exdet.detections import Detections
from exdet.detector import Detector
from exdet.draw import caption_height, colour_of, draw_caption, draw_detections, line_width
from exdet.errors import ExdetError
from exdet.images import opencv
from exdet.parallel import core_count, ordered_map
from exdet.sources.video import Video
from exdet.tracking.geometry import Line, Point
from exdet.tracking.lines import directions
from exdet.tracking.sightings import WEAK, as_sightings
from exdet.tracking.tracker import Event, Tracker

TRAIL_SECONDS = 2.0
_LINE_COLOUR = (255, 255, 255)


@dataclass(frozen=True, eq=False)
class TrackedFrame:
    image: np.ndarray  # BGR
    number: int  # from 0
    seconds: float
    found: Detections  # with `track_id`
    events: list[Event]
    trails: dict[int, list[Point]]  # by track: where its feet have lately been, in pixels
    lines: Mapping[str, Line]
    crossings: Counter[tuple[str, str, str]]  # so far, by line, class and direction

    def annotated(self) -> np.ndarray:
        """A copy of the picture with boxes, ids, trails, and the lines with their counts."""
        image, cv2 = self.image.copy(), opencv()
        size, width, height = image.shape[1::-1], line_width(image), caption_height(image)
        ends = {name: np.multiply(line, size).round().astype(np.int32) for name, line in self.lines.items()}
        for colour, thickness in (((0, 0, 0), 2 * width), (_LINE_COLOUR, width)):
            cv2.polylines(image, list(ends.values()), False, colour, thickness, cv2.LINE_AA)
        for track_id, trail in self.trails.items():
            cv2.polylines(image, [np.round(trail).astype(np.int32)], False, colour_of(track_id), width, cv2.LINE_AA)
        draw_detections(image, self.found)
        for name, line in self.lines.items():
            counts = (
                f"{way} {sum(self.crossings[name, label, way] for label in self.found.class_names)}"
                for way in directions(line)
            )
            draw_caption(image, ends[name][0].tolist(), f"{name}: {', '.join(counts)}", _LINE_COLOUR, height)
        return image


class Tracking:
    """Iterate over it for each `TrackedFrame`. The counts are complete after the last."""

    def __init__(
        self,
        detector: Detector,
        video: str | os.PathLike[str],
        min_size: float | None = None,
        max_size: float | None = None,
        threshold: float | None = None,
        *,
        lines: Mapping[str, Line] | None = None,
        every: int = 1,
    ) -> None:
        """`lines` have their two ends in fractions of the picture. Only one frame in `every` is looked at."""
        detector.search(min_size, max_size, threshold)  # refuses what is out of range
        if not (isinstance(every, int) and every >= 1):
            raise ExdetError(f"every is {every!r}; it must be a whole number, 1 or more")
        if not isinstance(video, str | os.PathLike):
            raise ExdetError(f"the video is a {type(video).__name__}; give the name of its file")
        if not isinstance(lines, Mapping | None):
            raise ExdetError("lines must have names, as in {'gate': [(0.5, 0), (0.5, 1)]}")
        self.lines = {name: checked_line(name, line) for name, line in (lines or {}).items()}
        self._detector, self._sizes, self._every = detector, (min_size, max_size), every
        self._threshold = detector.threshold if threshold is None else threshold
        self._video, self._tracker = Video(video), Tracker(lines=self.lines)
        self._trails: dict[int, deque[tuple[float, Point]]] = {}
        self.rate = self._video.rate / every  # frames a second
        self.objects: Counter[str] = Counter()  # distinct ones, by class
        self.crossings = self._tracker.crossings  # by line, class and direction
        self._frames = self._follow_all()

    def __iter__(self) -> Iterator[TrackedFrame]:
        return self._frames

    def _follow_all(self) -> Iterator[TrackedFrame]:
        try:
            with self._video, ordered_map(core_count()) as map_:
                for detected in map_(self._detect, self._read()):
                    yield self._follow(*detected)
        finally:
            self._tracker.clear()  # counts those who were last seen just beyond a line

    def _read(self) -> Iterator[tuple[np.ndarray, int, float]]:
        while self._video.grab():
            if self._video.number % self._every == 0:
                yield self._video.retrieve(), self._video.number, self._video.seconds

    def _detect(self, frame: tuple[np.ndarray, int, float]) -> tuple[np.ndarray, int, float, Detections]:
        try:
            found = self._detector(frame[0], *self._sizes, WEAK * self._threshold)
        except ExdetError as error:
            raise ExdetError(f"{self._video.path}: {error}") from error
        return *frame, found

    def _follow(self, image: np.ndarray, number: int, seconds: float, found: Detections) -> TrackedFrame:
        sightings = as_sightings(found, found.class_names, self._threshold)
        events = self._tracker.update(sightings, seconds, (image.shape[1], image.shape[0]))
        self.objects.update(event.sighting.label for event in events if event.kind == "enter")
        for event in events:
            if event.kind == "leave":
                self._trails.pop(event.id, None)
        ids, trails = self._tracker.ids(sightings), {}
        for track_id, seen in zip(ids, sightings, strict=True):
            if track_id:
                trail = self._trails.setdefault(track_id, deque())
                trail.append((seconds, ((seen.box[0] + seen.box[2]) / 2, seen.box[3])))
                while trail[0][0] < seconds - TRAIL_SECONDS:
                    trail.popleft()
                trails[track_id] = [feet for _, feet in trail]
        strong = replace(found, track_id=np.array(ids, np.int32))[: sum(seen.strong for seen in sightings)]
        return TrackedFrame(image, number, seconds, strong, events, trails, self.lines, self.crossings.copy())


track = Tracking  # as users call it


def checked_line(name: str, line: Any) -> Line:
    match line.tolist() if isinstance(line, np.ndarray) else line:
        case [[Real() as x0, Real() as y0], [Real() as x1, Real() as y1]]:
            start, end = (float(x0), float(y0)), (float(x1), float(y1))
            if start != end and all(0 <= fraction <= 1 for fraction in start + end):
                return start, end
    raise ExdetError(
        f"the line {name!r} must have two ends, each an x and a y from 0 to 1, in fractions of the picture"
    )
