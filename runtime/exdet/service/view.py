"""What the live page knows of one camera. Viewers ask for the newest state, so a slow one only sees fewer frames."""

import json
import threading
import time
from collections import deque
from collections.abc import Callable

from exdet.images import encode_image, opencv
from exdet.service.report import Record, Report
from exdet.service.settings import Settings

RECENT_EVENTS = 50
RATE_FRAMES = 30
PICTURE_SIDE, THUMBNAIL_SIDE = 1280, 320


class View:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.report = Report("it is being opened")
        self._seen = self.report  # the last with a frame
        self._events: list[Record] = []  # replaced, never changed, so that viewers need no lock
        self._arrivals: deque[float] = deque(maxlen=RATE_FRAMES)
        self._fps, self._last_frame = 0.0, time.monotonic()
        self._encoding = threading.Lock()
        self._encoded: dict[int | None, tuple[Report, bytes]] = {}

    def send(self, report: Report) -> None:
        if report.events:
            self._events = [*reversed(report.events), *self._events][:RECENT_EVENTS]
        if report.frame:
            self._seen, self._last_frame = report, time.monotonic()
            self._arrivals.append(self._last_frame)
        else:
            self._arrivals.clear()
        span = self._last_frame - self._arrivals[0] if self._arrivals else 0
        self._fps = (len(self._arrivals) - 1) / span if span else 0.0
        self.report = report

    def health(self) -> Record:
        report, age = self.report, time.monotonic() - self._last_frame
        overdue = age > self._settings.timeout + 1 / (self._settings.fps or 1)
        problem = report.problem or ("frames are overdue" if overdue else None)
        frames = report.frame.number + 1 if report.frame else None
        return {"ok": not problem, "problem": problem, "fps": round(self._fps, 1), "frames": frames}

    def status(self) -> Record:
        report, settings = self.report, self._settings
        kinds = {"zone": settings.zones, "mask": settings.masks, "line": settings.lines}
        return self.health() | {
            "camera": settings.name,
            "late": round(max(time.monotonic() - self._last_frame - (1 / settings.fps if settings.fps else 0), 0), 1),
            "objects": _objects(report),
            "counts": [{"zone": zone, "class": label, "count": n} for (zone, label), n in report.counts.items()],
            "crossings": [
                {"line": line, "class": label, "direction": direction, "count": n}
                for (line, label, direction), n in report.crossings.items()
            ],
            "shapes": [
                {"kind": kind, "name": name, "points": points}
                for kind, shapes in kinds.items()
                for name, points in shapes.items()
            ],
            "events": self._events,
        }

    def drawn(self) -> bytes:
        """The newest frame as a JPEG, with everything drawn on it."""
        return self._once(None, lambda report: report.picture(self._settings))

    def picture(self, side: int, shown: str | None) -> bytes:
        """A line of JSON with the objects, and then a clean JPEG; or nothing, if the frame's number is `shown`."""
        frame = self._seen.frame
        return self._once(side, lambda report: _clean(report, side)) if frame and str(frame.number) != shown else b""

    def _once(self, key: int | None, encode: Callable[[Report], bytes]) -> bytes:
        """Encoded only when someone looks, and once however many do."""
        with self._encoding:
            report = self._seen
            if key not in self._encoded or self._encoded[key][0] is not report:
                self._encoded[key] = report, encode(report)
            return self._encoded[key][1]


def _objects(report: Report) -> list[Record]:
    return [{"id": number, "class": seen.label, "xyxy": seen.box} for number, seen in report.objects]


def _clean(report: Report, side: int) -> bytes:
    frame, cv2 = report.frame, opencv()
    assert frame
    image = frame.bgr()
    if (scale := side / max(frame.size)) < 1:
        image = cv2.resize(image, [max(round(scale * length), 1) for length in frame.size])
    about = {"number": frame.number, "size": frame.size, "objects": _objects(report)}
    return json.dumps(about).encode() + b"\n" + encode_image(image)
