"""Writing video files, through OpenCV's FFmpeg."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from exdet.errors import WriteError
from exdet.files import replacing, writing
from exdet.seals import seal_video
from exdet.sources.video import quiet_opencv
from exdet.text import is_utf8

# The first that OpenCV has. Its Windows build looks for an H.264 library that it does not ship, and complains.
_MPEG = ("mp4v",) if sys.platform == "win32" else ("avc1", "mp4v")
CODECS = {".mp4": _MPEG, ".m4v": _MPEG, ".mov": _MPEG, ".mkv": _MPEG, ".webm": ("VP80",), ".avi": ("MJPG",)}


@contextmanager
def video_writer(path: Path, rate: float, kind: str) -> Iterator[Callable[[np.ndarray], None]]:
    """A function that adds a BGR frame. The file appears, sealed as output of this kind, if the block ends well."""
    with replacing(path, path.suffix.lower()) as partial:
        encoder = _Encoder(partial, rate, path)
        try:
            yield encoder.add
        finally:
            encoder.close()
        if encoder.frames_stored() != encoder.frames > 0:  # OpenCV does not say when a write fails
            raise WriteError(f"cannot write all of {path}; free some space or choose another place")
        with writing(path):
            seal_video(partial, kind)


class _Encoder:
    def __init__(self, file: Path, rate: float, name: Path) -> None:
        self._file, self._name = str(file.absolute()), name
        self._rate = min(max(round(rate, 2), 0.01), 240)  # MPEG-4 has 16 bits for the rate's numerator
        self._writer: Any = None
        self._size = (0, 0)
        self.frames = 0

    def add(self, image: np.ndarray) -> None:
        size = image.shape[1], image.shape[0]
        if self._writer is None:
            self._writer, self._size = self._open(size), size
        self._writer.write(image if size == self._size else quiet_opencv().resize(image, self._size))
        self.frames += 1

    def close(self) -> None:
        if self._writer is not None:
            self._writer.release()

    def frames_stored(self) -> int:
        cv2, count = quiet_opencv(), 0
        packets = cv2.VideoCapture(self._file, cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])  # without decoding them
        while packets.grab():
            count += 1
        packets.release()
        return count

    def _open(self, size: tuple[int, int]) -> Any:
        cv2 = quiet_opencv()
        for codec in CODECS[self._name.suffix.lower()] if is_utf8(self._file) else ():
            writer = cv2.VideoWriter(self._file, cv2.CAP_FFMPEG, cv2.VideoWriter_fourcc(*codec), self._rate, size)
            if writer.isOpened():
                return writer
        raise WriteError(f"OpenCV cannot write {self._name} at {size[0]}x{size[1]}: try .avi, or give a folder")
