"""Runs the detector only where something may be: around changes and tracks, and now and then everywhere."""

import math
from collections.abc import Sequence
from itertools import chain

from exdet.detector import Detector
from exdet.service.motion import Motion
from exdet.service.regions import Region, around, merged
from exdet.service.settings import Settings
from exdet.sources.frame import Frame
from exdet.tracking.geometry import Box, area, contains, point_of, shared_area
from exdet.tracking.sightings import WEAK, Expectation, Sighting, as_sightings

MARGIN = 0.4  # around a change or a track, in heights of the object
CLEARANCE = 0.1  # a box nearer than this to a crop's edge, in its heights, may be part of something larger
SIZE_SLACK = 1.25  # refined boxes stray outside the heights searched; beyond this, they break the user's limits
MOST_OF_THE_PICTURE = 0.7  # crops that cover more than this save nothing
QUIET_SECONDS, DOZE_SECONDS = 1.0, 0.11  # an empty scene that has been still for the first is left for the second


class Gate:
    def __init__(self, detector: Detector, labels: Sequence[str], settings: Settings) -> None:
        self._for_frames, self._labels, self._settings = detector.for_frames, labels, settings
        self._threshold: float = detector.threshold if settings.threshold is None else settings.threshold
        self._size = (0, 0)

    def _fit(self, frame: Frame) -> None:
        """Start anew if its size is another. A crop is searched at the whole frame's sizes, not at its own."""
        if frame.size != self._size:
            self._size, self._full_scan_due, self._dozing_until = frame.size, -math.inf, -math.inf
            self._detector, self._last_change = self._for_frames(*frame.size), frame.seconds
            self._small: int = self._settings.min_size or self._detector.min_size  # a small object's height
            self._motion = Motion(frame.size, self._small, self._settings.masks.values())

    def scan(self, frame: Frame, expected: Sequence[Expectation] = ()) -> list[Sighting]:
        """What is in the frame, given where tracked objects are expected."""
        expected = [each for each in expected if each.label in self._labels]
        self._fit(frame)
        if not self._settings.full_scan:
            return self.scan_all(frame)
        if not expected and frame.seconds < min(self._dozing_until, self._full_scan_due):
            return []
        changes = self._motion.changes(frame.planes[0])
        if changes:
            self._last_change = frame.seconds
        elif frame.seconds > self._last_change + QUIET_SECONDS:
            self._dozing_until = frame.seconds + DOZE_SECONDS
        if frame.seconds >= self._full_scan_due:
            return self.scan_all(frame)
        regions = merged(map(self._surroundings, [*changes, *(each.box for each in expected if not each.last)]))
        resting = list(expected)
        found: dict[Region, list[Sighting]] = {}
        for _ in range(2):  # the second time with more room for whatever a crop cut through
            while woken := [each for each in resting if any(shared_area(each.box, region) for region in regions)]:
                resting = [each for each in resting if each not in woken]
                regions = merged([*regions, *(self._surroundings(each.box) for each in woken)])
            if sum(map(area, regions)) > MOST_OF_THE_PICTURE * math.prod(frame.size):
                break
            found = {region: found[region] if region in found else self._detect(frame, region) for region in regions}
            cut = [seen.box for region in regions for seen in found[region] if self._is_cut(seen, region)]
            if not cut:
                return [*chain(*found.values()), *(each.last for each in resting if each.last)]
            regions = merged([*regions, *map(self._surroundings, cut)])
        return self.scan_all(frame)

    def scan_all(self, frame: Frame) -> list[Sighting]:
        self._fit(frame)
        self._full_scan_due = frame.seconds + self._settings.full_scan
        return self._detect(frame, (0, 0, *frame.size))

    def _surroundings(self, box: Sequence[float]) -> Region:
        height = box[3] - box[1]
        missing = max(self._small - height, 0)  # a small change may be one end of an object
        return around(box, MARGIN * (height + missing) + missing / 2, self._size)

    def _is_cut(self, seen: Sighting, region: Region) -> bool:
        room = around(seen.box, CLEARANCE * (seen.box[3] - seen.box[1]), self._size)
        return seen.strong and merged([region, room]) != [region]

    def _detect(self, frame: Frame, region: Region) -> list[Sighting]:
        settings = self._settings
        found = self._detector(
            frame.crop(*region),
            min_size=settings.min_size,
            max_size=settings.max_size,
            threshold=WEAK * self._threshold,
            order=frame.order,
            threads=settings.threads,
        )
        sightings = as_sightings(found, self._detector.class_names, self._threshold, region[:2])
        return [seen for seen in sightings if seen.label in self._labels and self._is_allowed(seen.box, frame.size)]

    def _is_allowed(self, box: Box, size: tuple[int, int]) -> bool:
        settings, height, centre = self._settings, box[3] - box[1], point_of(box, 0.5, size)
        fits = (settings.min_size or 0) / SIZE_SLACK <= height <= (settings.max_size or math.inf) * SIZE_SLACK
        return fits and not any(contains(mask, *centre) for mask in settings.masks.values())
