"""One turn of the frame loop: scan, track, report."""

from exdet.service.gate import Gate
from exdet.service.report import Report, as_record
from exdet.service.settings import Settings
from exdet.service.snapshots import Snapshots
from exdet.sources.frame import Frame
from exdet.tracking.tracker import Tracker


class Watcher:
    def __init__(self, gate: Gate, settings: Settings, snapshots: Snapshots | None = None) -> None:
        self._gate, self._camera, self._snapshots = gate, settings.name, snapshots
        self._tracker = Tracker(settings.confirm, settings.linger, settings.zones)
        self._frame_number = 0

    def see(self, frame: Frame) -> Report:
        tracker, self._frame_number = self._tracker, frame.number
        sightings = self._gate.scan(frame, tracker.expected(frame.seconds))
        events = tracker.update(sightings, frame.seconds, frame.size)
        visible = tracker.visible()
        snapshot = None
        if self._snapshots and any(event.kind == "enter" for event in events):
            # Unconfirmed objects get boxes too, or training would learn them as background.
            snapshot = self._snapshots.save(frame, [track.sighting for track in visible])
        return Report(
            frame=frame,
            objects=[(track.id, track.sighting) for track in visible if track.id],
            counts=tracker.counts(),
            events=[as_record(event, self._camera, frame.number, snapshot) for event in events],
        )

    def lose_sight(self, problem: str) -> Report:
        """End every track, so that each enter has its leave."""
        events = [as_record(event, self._camera, self._frame_number, None) for event in self._tracker.clear()]
        return Report(problem, events=events)
