"""One source's frame loop, on a thread of its own, for all the cameras that share the source."""

import logging
import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

from exdet.service.report import ENDED, STOPPED, Output, Report
from exdet.service.watcher import Watcher
from exdet.sources.source import TICK_SECONDS, Source

log = logging.getLogger(__name__)


class Camera(NamedTuple):
    watcher: Watcher
    outputs: Sequence[Output]

    def send(self, report: Report) -> None:
        for output in self.outputs:
            output.send(report)


class Feed(threading.Thread):
    """With `real_time`, a file is played no faster than it was recorded."""

    def __init__(self, source: Source, cameras: Sequence[Camera], stop: threading.Event, *, real_time: bool) -> None:
        super().__init__(name="exdet-feed", daemon=True)
        self.source, self._cameras, self._stopping, self._real_time = source, cameras, stop, real_time
        self.last_turn = time.monotonic()
        self.failure: Exception | None = None

    def run(self) -> None:
        reason = STOPPED
        try:
            reason = self._watch()
        except Exception as error:
            self.failure, reason = error, f"it has failed: {error}"
        for camera in self._cameras:
            try:
                camera.send(camera.watcher.lose_sight(reason))
            except Exception as error:  # standard output may be gone, and the other cameras must still be told
                self.failure = self.failure or error

    def _watch(self) -> str:
        source, start, seen = self.source, time.monotonic(), 0
        problem: str | None = ""
        for frame in source.frames():
            self._wait_until(start + frame.seconds if frame and self._real_time else 0)
            if self._stopping.is_set():
                return STOPPED
            if source.problem != problem and (problem := source.problem):
                for camera in self._cameras:
                    camera.send(camera.watcher.lose_sight(problem))
            if frame:
                seen += 1
                for camera in self._cameras:
                    camera.send(camera.watcher.see(frame, live=source.live))
        log.info("%s has ended, after %d frames", source.name, seen)
        return ENDED

    def _wait_until(self, due: float) -> None:
        self.last_turn = time.monotonic()  # while a camera is away too: restarting would not bring it back
        while self.last_turn < due and not self._stopping.wait(min(due - self.last_turn, TICK_SECONDS)):
            self.last_turn = time.monotonic()
