"""What the live page shows. Viewers ask for the newest state, so a slow one only sees fewer frames."""

import logging
import threading
import time
from collections import deque
from pathlib import Path

from exdet.service.report import Record, Report
from exdet.service.settings import Settings
from exdet.web.messages import Refusal, Request, Response, file_response, json_response
from exdet.web.server import WebServer

FILES = {"/": "page.html", "/page.js": "page.js"}
RECENT_EVENTS = 50
RATE_FRAMES = 30

log = logging.getLogger(__name__)


class Page:
    def __init__(self, address: str, settings: Settings) -> None:
        self._settings = settings
        self._report = Report("it is being opened")
        self._events: list[Record] = []  # replaced, never changed, so that viewers need no lock
        self._arrivals: deque[float] = deque(maxlen=RATE_FRAMES)
        self._fps = 0.0
        self._last_frame = time.monotonic()
        self._drawing = threading.Lock()
        self._drawn: tuple[Report | None, bytes] = None, b""
        self._server = WebServer(address, self._respond, token=settings.token)
        log.info("the live page is at %s", self._server.url)

    def send(self, report: Report) -> None:
        if report.events:
            self._events = [*reversed(report.events), *self._events][:RECENT_EVENTS]
        if report.frame:
            self._last_frame = time.monotonic()
            self._arrivals.append(self._last_frame)
        else:
            self._arrivals.clear()
        span = self._last_frame - self._arrivals[0] if self._arrivals else 0
        self._fps = (len(self._arrivals) - 1) / span if span else 0.0
        self._report = report

    def close(self) -> None:
        self._server.close()

    def _respond(self, request: Request) -> Response:
        report, path = self._report, request.path
        if path in FILES:
            return file_response(Path(__file__).with_name(FILES[path]))
        if path == "/frame.jpg":
            if not report.frame:
                raise Refusal(503, "there is no picture")
            return Response(self._picture(report), "image/jpeg")
        health = self._health(report)
        if path == "/health":
            return json_response(health, 200 if health["ok"] else 503)
        if path == "/status":
            objects = [{"id": number, "class": seen.label, "xyxy": seen.box} for number, seen in report.objects]
            status = health | {"camera": self._settings.name, "objects": objects, "events": self._events}
            return json_response(status)
        raise Refusal(404, "there is no such page")

    def _health(self, report: Report) -> Record:
        age = time.monotonic() - self._last_frame
        overdue = age > self._settings.timeout + 1 / (self._settings.fps or 1)
        problem = report.problem or ("frames are overdue" if overdue else None)
        frames = report.frame.number + 1 if report.frame else None
        return {"ok": not problem, "problem": problem, "fps": round(self._fps, 1), "frames": frames}

    def _picture(self, report: Report) -> bytes:
        """Drawn only when someone looks, and once however many do."""
        with self._drawing:
            if self._drawn[0] is not report:
                self._drawn = report, report.picture(self._settings.zones)
            return self._drawn[1]
