"""A video file as a source: every frame, then the end."""

import time
from collections.abc import Iterator
from pathlib import Path

from exdet.sources.frame import Frame, Orientation
from exdet.sources.pace import Pace
from exdet.sources.source import TICK_SECONDS
from exdet.sources.video import Video


class Clip:
    live = False
    problem = None

    def __init__(self, path: Path, orientation: Orientation, fps: float | None) -> None:
        self.name = path.name
        self._video, self._orientation, self._pace = Video(path), orientation, Pace(fps)

    def frames(self) -> Iterator[Frame | None]:
        with self._video as video:
            for image in video:
                while not self._pace.admits(now := time.monotonic()):
                    time.sleep(min(self._pace.due - now, TICK_SECONDS))
                    yield None
                # The file's own clock gives the same events however fast it is played.
                yield Frame(self._orientation.apply((image,)), video.seconds, video.number)

    def close(self) -> bool:
        return True
