"""A camera as a source: always its newest frame, and reopened whenever it fails."""

import itertools
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing

from exdet.errors import ExdetError
from exdet.sources.camera import OPENING_SECONDS, Camera, CameraError
from exdet.sources.frame import Frame, Orientation, Planes
from exdet.sources.pace import Pace
from exdet.sources.source import TICK_SECONDS

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 2.0  # seconds between attempts to reopen
GRACE_SECONDS = 1.0  # for a driver's own timeout to act before its call is given up
WEDGED_SECONDS = 60.0

log = logging.getLogger(__name__)


class Connection(threading.Thread):
    """One spell of reading, from opening the camera to its failure.

    It has a thread because cameras queue frames for a slow reader, and because their drivers can hang.
    """

    def __init__(self, connect: Callable[[], Camera], pace: Pace, timeout: float) -> None:
        super().__init__(name="exdet-camera", daemon=True)
        self._connect, self._pace, self._timeout = connect, pace, timeout
        self._changed = threading.Condition()
        self._newest: tuple[Planes, float] | None = None
        self.deadline = time.monotonic() + max(timeout, OPENING_SECONDS) + timeout + GRACE_SECONDS
        self.failure: str | None = None
        self.start()

    def take(self) -> tuple[Planes, float] | None:
        """The newest frame not yet taken and when it arrived, waiting at most a tick."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self.failure, TICK_SECONDS)
            newest, self._newest = self._newest, None
        if newest is None and time.monotonic() > self.deadline:
            self.end("it does not answer")
        return newest

    def end(self, reason: str) -> None:
        with self._changed:
            self.failure = self.failure or reason
            self._changed.notify()

    def run(self) -> None:
        try:
            with closing(self._connect()) as camera:
                self._read(camera)
        except CameraError as error:
            self.end(str(error))
        except Exception as error:  # a driver's own message may quote the address, with its password
            self.end(f"its driver raised {type(error).__name__}")

    def _read(self, camera: Camera) -> None:
        shape = None
        while not self.failure:
            camera.grab()
            now = time.monotonic()
            self.deadline = now + self._timeout + GRACE_SECONDS
            if self._pace.admits(now):
                planes = camera.retrieve()
                shape = shape or planes[0].shape
                if planes[0].shape != shape:
                    raise CameraError("its picture changed size")
                with self._changed:
                    self._newest = planes, now
                    self._changed.notify()


class LiveSource:
    live = True

    def __init__(
        self,
        name: str,
        connect: Callable[[], Camera],
        orientation: Orientation,
        fps: float | None,
        timeout: float,
        attempts: float = math.inf,
    ) -> None:
        self.name = name
        self.problem: str | None = "it is being opened"
        self._open = lambda: Connection(connect, Pace(fps), timeout)
        self._orientation, self._attempts = orientation, attempts
        self._connections: list[Connection] = []

    def frames(self) -> Iterator[Frame | None]:
        numbers = itertools.count()
        failures = 0
        while True:
            connection = self._open()
            self._connections = [*filter(Connection.is_alive, self._connections), connection]
            while (newest := connection.take()) or not connection.failure:
                if newest is None:
                    yield None
                    continue
                planes, arrival = newest
                frame = Frame(self._orientation.apply(planes), arrival, next(numbers))
                if self.problem:
                    log.info("reading %s at %dx%d", self.name, *frame.size)
                    self.problem, failures = None, 0
                yield frame
            failures += 1
            self._give_up_if_hopeless(failures, connection.failure)
            if connection.failure != self.problem:
                log.warning("%s: %s (will keep trying)", self.name, connection.failure)
                self.problem = connection.failure
            yield from _pause(min(FIRST_PAUSE * 2 ** min(failures - 1, 10), LONGEST_PAUSE))

    def close(self) -> bool:
        for connection in self._connections:
            connection.end("it was closed")
        if self._connections:
            self._connections[-1].join(GRACE_SECONDS)
        return not any(connection.is_alive() for connection in self._connections)

    def _give_up_if_hopeless(self, failures: int, reason: str) -> None:
        if failures >= self._attempts:
            raise ExdetError(f"{self.name}: {reason}")
        # A hung call may hold the device, and only the end of the process frees it.
        if any(old.is_alive() and time.monotonic() > old.deadline + WEDGED_SECONDS for old in self._connections):
            raise ExdetError(f"{self.name}: its driver has hung; start exdet again")


def _pause(seconds: float) -> Iterator[None]:
    ticks = math.ceil(seconds / TICK_SECONDS)
    for _ in range(ticks):
        yield None
        time.sleep(seconds / ticks)
