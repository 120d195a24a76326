"""Frames of a video by index.

Seeking lands on the wrong frame where the frame rate varies, and is impossible in a bare stream. So a clip is only ever
decoded in order, and each frame that is asked for is kept, as a fine JPEG in a temporary file, for the next time.
"""

import stat
import tempfile
import threading
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from exdet.errors import ExdetError
from exdet.images import VIDEO_SUFFIXES, opencv
from exdet.sources.video import open_video

Clip = tuple[Path, int]  # with the time of its last change


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def read_frame(path: Path, index: int) -> np.ndarray:
    """Ask for a clip's frames in order the first time: going back to a new one decodes from the start."""
    cv2 = opencv()
    return cv2.imdecode(np.frombuffer(_spool().encoded(_identified(path), index), np.uint8), cv2.IMREAD_COLOR)


def sample_frames(path: Path, most: int) -> list[int]:
    """Indices spread evenly over a clip."""
    capture = open_video(_identified(path)[0])
    count = stated = max(0, int(capture.get(opencv().CAP_PROP_FRAME_COUNT)))
    while not stated and capture.grab():  # a bare stream, as a Pi's camera writes, states no length
        count += 1
    most = min(most, count)
    return [(2 * step + 1) * count // (2 * most) for step in range(most)]


class _Spool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it serves until the process ends)
        self._places: dict[tuple[Clip, int], tuple[int, int]] = {}
        self._clip: Clip | None = None
        self._capture: Any = None
        self._next = 0

    def encoded(self, clip: Clip, index: int) -> bytes:
        with self._lock:
            if (clip, index) not in self._places:
                cv2 = opencv()
                content = cv2.imencode(".jpg", self._decoded(clip, index), [cv2.IMWRITE_JPEG_QUALITY, 98])[1]
                self._places[clip, index] = self._file.seek(0, 2), self._file.write(content.tobytes())
            start, size = self._places[clip, index]
            self._file.seek(start)
            return self._file.read(size)

    def _decoded(self, clip: Clip, index: int) -> np.ndarray:
        if clip != self._clip or index < self._next:
            self._capture, self._clip, self._next = open_video(clip[0]), clip, 0
        while self._next <= index and self._capture.grab():
            self._next += 1
        if self._next <= index or (frame := self._capture.retrieve()[1]) is None:
            raise ExdetError(f"{clip[0]} has no frame {index}: check that it is the whole clip")
        return frame


_spool = cache(_Spool)


def _identified(path: Path) -> Clip:
    try:
        status = path.stat()
    except OSError as error:
        raise ExdetError(f"cannot read {path}: {error.strerror}") from error
    if not stat.S_ISREG(status.st_mode):
        raise ExdetError(f"{path} is not an ordinary file")
    return path, status.st_mtime_ns
