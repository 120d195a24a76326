"""What the frame loop tells its outputs."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Protocol

import numpy as np

from exdet.draw import COLOURS, draw_box
from exdet.images import encode_image, opencv
from exdet.service.settings import Settings
from exdet.sources.frame import Frame
from exdet.tracking.sightings import Sighting
from exdet.tracking.tracker import Event

Record = dict[str, Any]  # an event as users get it, in JSON
ENDED, STOPPED = "the clip has ended", "the service has stopped"  # the problems that are no fault


@dataclass(frozen=True, eq=False)
class Report:
    """The state after one frame, or after the source was lost. Other threads may keep it: it never changes."""

    problem: str | None = None
    frame: Frame | None = None
    objects: list[tuple[int, Sighting]] = field(default_factory=list)  # confirmed and seen in this frame, with ids
    counts: Counter[tuple[str | None, str]] = field(default_factory=Counter)
    crossings: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    events: list[Record] = field(default_factory=list)

    def picture(self, settings: Settings) -> bytes:
        """The frame as a JPEG, with zones, lines and objects drawn."""
        assert self.frame
        image = self.frame.bgr()
        for shape in (*settings.zones.values(), *settings.lines.values()):
            corners = np.rint(np.multiply(shape, np.subtract(self.frame.size, 1))).astype(np.int32)
            opencv().polylines(image, [corners], True, (255, 255, 255), 2)
        for number, seen in self.objects:
            draw_box(image, seen.box, f"{seen.label} {number}", COLOURS[number % len(COLOURS)])
        return encode_image(image)


class Output(Protocol):
    def send(self, report: Report) -> None:
        """Take a report without waiting for anything: this runs in the frame loop."""


def as_record(event: Event, camera: str, frame_number: int, snapshot: str | None) -> Record:
    record = {
        "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "camera": camera,
        "event": event.kind,
        "id": event.id,
        "class": event.sighting.label,
        "zone": event.zone,
        "confidence": round(event.sighting.confidence, 3),
        "xyxy": [round(edge, 1) for edge in event.sighting.box],
        "frame": frame_number,
    }
    if event.kind == "cross":
        return record | {"line": event.line, "direction": event.direction}
    return record | ({"snapshot": snapshot} if event.kind == "enter" else {"seconds": round(event.stay, 2)})
