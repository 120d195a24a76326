"""A video file as a source: every frame, then the end."""

import time
from collections.abc import Iterator
from pathlib import Path

from exdet.sources.frame import Frame, Orientation
from exdet.sources.pace import Pace
from exdet.sources.source import TICK_SECONDS
from exdet.sources.video import frame_rate, read_video


class Clip:
    live = False
    problem = None

    def __init__(self, path: Path, orientation: Orientation, fps: float | None) -> None:
        self.name = path.name
        self._path, self._orientation, self._pace = path, orientation, Pace(fps)
        self._rate = frame_rate(path)

    def frames(self) -> Iterator[Frame | None]:
        for number, image in enumerate(read_video(self._path)):
            while not self._pace.admits(now := time.monotonic()):
                time.sleep(min(self._pace.due - now, TICK_SECONDS))
                yield None
            # The file's own clock gives the same events however fast it is played.
            yield Frame(self._orientation.apply((image,)), number / self._rate, number)

    def close(self) -> bool:
        return True
