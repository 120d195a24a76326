"""What one camera does with a frame: scan, track, report."""

from collections.abc import Mapping, Sequence

import numpy as np

from exdet.detector import Detector
from exdet.service.classes import share_classes
from exdet.service.gate import Gate
from exdet.service.report import Record, Report, as_record
from exdet.service.settings import Settings
from exdet.service.snapshots import Snapshots
from exdet.sources.frame import Frame
from exdet.tracking.tracker import Event, Tracker


class Watcher:
    def __init__(
        self, detectors: Mapping[str, Detector], settings: Settings, snapshots: Snapshots | None = None
    ) -> None:
        shares = share_classes(detectors, settings.classes)
        self.labels = [label for _, labels in shares for label in labels]
        self._gates = [Gate(detector, labels, settings) for detector, labels in shares]
        self._tracker = Tracker(settings.confirm, settings.linger, settings.zones, settings.lines)
        self._camera, self._snapshots = settings.name, snapshots
        self._frame_number = 0

    def warm_up(self) -> None:
        """The first scan may compile, which takes longer than systemd's watchdog allows."""
        for gate in self._gates:
            gate.scan_all(Frame((np.zeros((240, 320, 3), np.uint8),), 0.0, 0))

    def see(self, frame: Frame, *, live: bool = False) -> Report:
        tracker, self._frame_number = self._tracker, frame.number
        expected = tracker.expected(frame.seconds)
        sightings = [seen for gate in self._gates for seen in gate.scan(frame, expected)]
        events = tracker.update(sightings, frame.seconds, frame.size)
        visible = tracker.visible()
        snapshot = None
        if self._snapshots and any(event.kind == "enter" for event in events):
            # Unconfirmed objects get boxes too, or training would learn them as background.
            snapshot = self._snapshots.save(frame, [track.sighting for track in visible], may_skip=live)
        return Report(
            frame=frame,
            objects=[(track.id, track.sighting) for track in visible if track.id],
            counts=tracker.counts(),
            crossings=tracker.crossings.copy(),
            events=self._records(events, snapshot),
        )

    def lose_sight(self, problem: str) -> Report:
        """End every track, so that each enter has its leave."""
        events = self._records(self._tracker.clear(), None)
        return Report(problem, crossings=self._tracker.crossings.copy(), events=events)

    def _records(self, events: Sequence[Event], snapshot: str | None) -> list[Record]:
        return [as_record(event, self._camera, self._frame_number, snapshot) for event in events]
