"""Frames of a video by index. Clips stay open, so reading in order decodes each frame once."""

import stat
import threading
from functools import lru_cache
from pathlib import Path

import numpy as np

from exdet.errors import ExdetError
from exdet.images import VIDEO_SUFFIXES, opencv
from exdet.sources.video import open_video

KEPT_FRAMES = 4  # threads that share a clip ask for its frames slightly out of order
LONGEST_SKIP = 48  # frames; further ahead, seeking is quicker than decoding through


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def read_frame(path: Path, index: int) -> np.ndarray:
    return _clip(path).read(index)


def sample_frames(path: Path, most: int) -> list[int]:
    """Indices spread evenly over a clip."""
    count = _clip(path).count()
    most = min(most, count)
    return [(2 * step + 1) * count // (2 * most) for step in range(most)]


class _Clip:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._kept: dict[int, np.ndarray] = {}
        self._rewind()
        # A bare stream, as a Pi's camera writes, states no length and cannot seek.
        self._stated_count = max(0, int(self._capture.get(opencv().CAP_PROP_FRAME_COUNT)))

    def count(self) -> int:
        with self._lock:
            while not self._stated_count and self._capture.grab():
                self._next += 1
            return self._stated_count or self._next

    def read(self, index: int) -> np.ndarray:
        with self._lock:
            if index not in self._kept:
                self._decode_up_to(index)
            return self._kept[index].copy()

    def _rewind(self) -> None:
        self._capture, self._next = open_video(self._path), 0

    def _decode_up_to(self, index: int) -> None:
        if index < self._stated_count and not 0 <= index - self._next <= LONGEST_SKIP:
            self._capture.set(opencv().CAP_PROP_POS_FRAMES, index)
            self._next = index
        elif index < self._next:
            self._rewind()
        self._kept = {at: frame for at, frame in self._kept.items() if 0 < index - at < KEPT_FRAMES}
        while self._next <= index and self._capture.grab():
            if index - self._next < KEPT_FRAMES and (frame := self._capture.retrieve()[1]) is not None:
                self._kept[self._next] = frame
            self._next += 1
        if index not in self._kept:
            raise ExdetError(f"{self._path} has no frame {index}: check that it is the whole clip")


def _clip(path: Path) -> _Clip:
    try:
        status = path.stat()
    except OSError as error:
        raise ExdetError(f"cannot read {path}: {error.strerror}") from error
    if not stat.S_ISREG(status.st_mode):
        raise ExdetError(f"{path} is not an ordinary file")
    return _open_clip(path, status.st_mtime_ns)


@lru_cache(maxsize=4)
def _open_clip(path: Path, modified: int) -> _Clip:
    return _Clip(path)
