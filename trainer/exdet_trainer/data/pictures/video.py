"""Frames of a video by index.

Seeking lands on the wrong frame where the frame rate varies, and is impossible in a bare stream. So a video is only
ever decoded in order, and each frame that is asked for is kept in a temporary file for the next time.
"""

import mmap
import os
import stat
import tempfile
import threading
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from exdet.errors import ExdetError
from exdet.files import writing
from exdet.images import opencv
from exdet.sources.video import Video
from exdet_trainer.data.pictures.decoding import Preview, preview_image

EXACT_BYTES = 1 << 30  # of frames that are kept as they were decoded; further ones are compressed, to spare the disk
JPEG_QUALITY = 98
TIME_STAMP_ERROR = 0.002  # seconds; containers and browsers round to the millisecond
Version = tuple[Path, int]  # a file, with the time of its last change


class _PastTheEndError(ExdetError):
    """The video is whole, but shorter."""


def read_frame(path: Path, index: int) -> np.ndarray:
    """Ask for a video's frames in order the first time: going back to a new one decodes from the start."""
    return _cache.entry(_version(path), index).read()


def preview_frame(path: Path, index: int) -> Preview:
    """Of the frame as a JPEG, however it is kept. Checkpoints know their data by thumbnails, which must not vary."""
    entry, cv2 = _cache.entry(_version(path), index), opencv()
    image = entry.read()
    return preview_image(cv2.imdecode(_as_jpeg(image), cv2.IMREAD_COLOR) if entry.shape else image)


def _as_jpeg(image: np.ndarray) -> np.ndarray:
    cv2 = opencv()
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]


def sample_frames(path: Path, most: int) -> Iterator[int]:
    """Indices of frames that can be read, spread evenly over a video. Damage raises ExdetError when it is reached."""
    version = _version(path)
    with Video(path) as video:
        count = video.stated_frames or len(_times(video))  # a bare stream, as a Pi's camera writes, states no length
    most = min(most, max(count, 1))
    with suppress(_PastTheEndError):  # the stated length is only an estimate
        for index in ((2 * step + 1) * count // (2 * most) for step in range(most)):
            _cache.entry(version, index)
            yield index


def frames_at(path: Path, moments: list[float]) -> list[int]:
    """The index of the frame that a player shows at each of these times, in seconds."""
    with Video(_version(path)[0]) as video:
        times = _times(video, until=max(moments) + TIME_STAMP_ERROR)
        times.append(video.seconds + 2 / video.rate)  # a player holds the last frame a moment; then there is none
    return [max(0, bisect_right(times, moment + TIME_STAMP_ERROR) - 1) for moment in moments]


def _times(video: Video, until: float = np.inf) -> list[float]:
    times = []
    with suppress(ExdetError):  # reading a frame beyond the damage will report it
        while video.seconds <= until and video.grab():
            times.append(video.seconds)
    return times


class _Entry(NamedTuple):
    file: IO[bytes]
    start: int
    length: int
    shape: tuple[int, ...] | None  # None for JPEG

    def read(self) -> np.ndarray:
        # Forked processes share a file's offset, so one's seek would misplace another's read. A map needs no offset.
        skipped = self.start % mmap.ALLOCATIONGRANULARITY
        place = {"length": skipped + self.length, "offset": self.start - skipped}
        with mmap.mmap(self.file.fileno(), access=mmap.ACCESS_READ, **place) as mapped:
            content = np.frombuffer(mapped, np.uint8, offset=skipped).copy()
        return content.reshape(self.shape) if self.shape else opencv().imdecode(content, opencv().IMREAD_COLOR)


class _FrameCache:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: dict[tuple[Version, int], _Entry] = {}
        self._file: IO[bytes] | None = None
        self._decoder = ExitStack()
        self._open: tuple[Version, Video] | None = None
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._pause, after_in_parent=self._lock.release, after_in_child=self._detach)

    def entry(self, version: Version, index: int) -> _Entry:
        with self._lock:
            if (version, index) not in self._entries:
                self._entries[version, index] = self._store(self._decode(version, index))
            return self._entries[version, index]

    def _decode(self, version: Version, index: int) -> np.ndarray:
        if self._open is None or self._open[0] != version or index <= self._open[1].number:
            self._close_decoder()
            self._open = version, self._decoder.enter_context(Video(version[0]))
        video = self._open[1]
        while video.number < index:
            if not video.grab():
                raise _PastTheEndError(f"{version[0]} has no frame {index}: check that it is the whole clip")
        return video.retrieve()

    def _store(self, image: np.ndarray) -> _Entry:
        with writing(f"video frames to {tempfile.gettempdir()}"):
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115 (it serves until the process ends)
            start = self._file.seek(0, os.SEEK_END)
            exact = start + image.nbytes <= EXACT_BYTES
            content = image if exact else _as_jpeg(image)
            length = self._file.write(content.tobytes())
            self._file.flush()
        return _Entry(self._file, start, length, image.shape if exact else None)

    def _close_decoder(self) -> None:
        self._decoder.close()
        self._open = None

    def _pause(self) -> None:
        """Before a fork: the child would share the decoder's place in the video, and lack its threads."""
        self._lock.acquire()
        self._close_decoder()

    def _detach(self) -> None:
        """In the child, which reads what is already kept, and keeps further frames in a file of its own."""
        self._file = None
        self._lock.release()


_cache = _FrameCache()


def _version(path: Path) -> Version:
    try:
        status = path.stat()
    except OSError as error:
        raise ExdetError(f"cannot read {path}: {error.strerror}") from error
    if not stat.S_ISREG(status.st_mode):
        raise ExdetError(f"{path} is not an ordinary file")
    return path, status.st_mtime_ns
