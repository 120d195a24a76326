"""The sources as moving pictures, on which to watch a model."""

import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from exdet.errors import ExdetError
from exdet.images import read_image
from exdet.sources.video import Video
from exdet.text import printable
from exdet_trainer.labelling.folder import LabelFolder
from exdet_trainer.labelling.intake import Intake

SLIDE_SECONDS = 1.2
LONGEST_STEP = 0.25  # seconds; a video that nobody watches stands still


class Playback:
    def __init__(self, intake: Intake, folder: LabelFolder) -> None:
        self._intake, self._folder, self._lock = intake, folder, threading.Lock()
        self._stack, self._asked, self._seconds = ExitStack(), 0.0, 0.0
        self._video: Video | None = None

    def names(self) -> list[str]:
        cameras, videos = self._intake.cameras, self._intake.videos
        return [*(camera.name for camera in cameras), *(printable(path.name) for path in videos), "The photos"]

    def frame(self, source: int) -> np.ndarray:
        """What the source with this place in `names` shows now."""
        cameras, videos = self._intake.cameras, self._intake.videos
        if source < len(cameras):
            camera = cameras[source]
            if camera.problem or camera not in self._intake.newest:
                raise ExdetError(f"{camera.name}: {camera.problem or 'it is being opened'}")
            return self._intake.newest[camera].bgr()
        if source < len(cameras) + len(videos):
            with self._lock:
                return self._played(videos[source - len(cameras)])
        pictures = self._folder.pictures()
        if not pictures:
            raise ExdetError("there are no photos yet")
        return read_image(pictures[int(time.monotonic() / SLIDE_SECONDS) % len(pictures)].path)

    def close(self) -> None:
        with self._lock:
            self._stack.close()

    def _played(self, path: Path) -> np.ndarray:
        now, video = time.monotonic(), self._video
        self._seconds, self._asked = self._seconds + min(now - self._asked, LONGEST_STEP), now
        with suppress(ExdetError):  # a damaged video starts again where it ends, like a whole one
            while video and video.path == path and (video.seconds >= self._seconds or video.grab()):
                if video.seconds >= self._seconds:
                    return video.retrieve()
        self._stack.close()
        self._video = None
        self._video, self._seconds = self._stack.enter_context(Video(path)), 0
        self._video.grab()
        return self._video.retrieve()
