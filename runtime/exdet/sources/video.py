"""Video files, through OpenCV's FFmpeg."""

import os
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from exdet.errors import ExdetError
from exdet.images import VIDEO_SUFFIXES, opencv
from exdet.pixels import to_8_bits
from exdet.sources.containers import is_whole
from exdet.text import is_utf8

USUAL_FRAME_RATE = 25.0  # for a file that states nonsense
LONGEST_DAMAGE = 2000  # frames in a row; OpenCV fails in the same way at the end of a file
_ANIMATION_MARKS = {".png": b"\0\0\0\x08acTL", ".webp": b"ANIM\x06\0\0\0", ".avif": b"ftypavis"}
_ANIMATION_REACH = 8192  # a colour profile may come first
_GREY_16 = int.from_bytes(b"Y1\0\x10", "little")


def quiet_opencv() -> ModuleType:
    """OpenCV with its log and FFmpeg's off, because both print addresses with their passwords."""
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"  # AV_LOG_QUIET
    cv2 = opencv()
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # the function moved between releases
    return cv2


def is_video(path: Path) -> bool:
    """By its suffix; but a GIF, PNG, WebP or AVIF file is one if it is animated."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".gif":
            with Video(path) as video:
                return video.grab() and video.grab()
        if suffix in _ANIMATION_MARKS:
            with path.open("rb") as file:
                return _ANIMATION_MARKS[suffix] in file.read(_ANIMATION_REACH).partition(b"IDAT")[0]
    except (OSError, ExdetError):
        return False  # reading it as a picture will say why
    return suffix in VIDEO_SUFFIXES


class Video:
    """A file's frames in order, upright, as uint8 BGR.

    Frames that do not decode are passed over. After the last one that does, a damaged or cut file raises ExdetError.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path, cv2 = Path(path), opencv()
        self._capture = capture = _open(self.path)
        rate = capture.get(cv2.CAP_PROP_FPS)
        self.rate: float = rate if 0 < rate <= 1000 else USUAL_FRAME_RATE
        self.stated_frames = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))  # an estimate; 0 in a bare stream
        self.number = -1  # of the grabbed frame
        self.seconds = 0.0  # its time from the first frame, which always rises
        self._stamp, self._damaged = 0.0, False
        # OpenCV 4.6, which Debian 12 has, turns a phone's upright video the wrong way.
        self._upside_down = cv2.__version__.startswith("4.6.") and capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 > 0
        if capture.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT) == _GREY_16:
            capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)

    def grab(self) -> bool:
        """Go on to the next frame, without the cost of converting it. False at the end."""
        for failures in range(1 if self.number + 1 == self.stated_frames > 0 else LONGEST_DAMAGE):
            if self._capture.grab():
                self._damaged |= failures > 0 and self.number >= 0  # a recording may start before its first key frame
                self._advance()
                return True
        if self.number < 0:
            raise _not_a_video(self.path)
        if self._damaged or not self._is_whole():
            stated = f" of about {self.stated_frames}" if self.stated_frames > self.number + 1 else ""
            raise ExdetError(
                f"{self.path} is damaged or cut short: {self.number + 1}{stated} frames could be read; copy it again,"
                " or save what is left with `ffmpeg -i`"
            )
        return False

    def retrieve(self) -> np.ndarray:
        """The grabbed frame."""
        decoded, image = self._capture.retrieve()
        if not decoded:
            raise _not_a_video(self.path)
        cv2 = opencv()
        if image.ndim == 2:
            image = cv2.cvtColor(to_8_bits(image), cv2.COLOR_GRAY2BGR)
        return cv2.rotate(image, cv2.ROTATE_180) if self._upside_down else image

    def __iter__(self) -> Iterator[np.ndarray]:
        while self.grab():
            yield self.retrieve()

    def __enter__(self) -> "Video":
        return self

    def __exit__(self, *_: object) -> None:
        self._capture.release()

    def _advance(self) -> None:
        stamp = self._capture.get(opencv().CAP_PROP_POS_MSEC) / 1000
        if self.number >= 0:  # a bare stream has no time stamps, and those of a broadcast can start again
            step = stamp - self._stamp if stamp > self._stamp else 1 / self.rate
            self.seconds = round(self.seconds + step, 9)
        self.number, self._stamp = self.number + 1, stamp

    def _is_whole(self) -> bool:
        try:
            return is_whole(
                self.path,
                frames_missing=self.number + 1 < self.stated_frames or not self.stated_frames,
                seconds_read=self.seconds + 1 / self.rate,
                seconds_stated=self.stated_frames / self.rate,
            )
        except (OSError, ValueError):  # a pipe, or a file that has been removed since
            return True


def read_video(path: str | os.PathLike[str]) -> Iterator[np.ndarray]:
    with Video(path) as video:
        yield from video


def _open(path: Path) -> Any:
    """A `cv2.VideoCapture` on a file."""
    try:
        path.open("rb").close()
    except OSError as error:
        raise ExdetError(f"cannot read {path}: {error.strerror}") from error
    name = str(path.absolute())  # FFmpeg would take a relative "10:30.mp4" for a protocol
    if not is_utf8(name):
        raise ExdetError(f"OpenCV cannot open {str(path)!r}: give it a name in UTF-8")
    cv2 = quiet_opencv()
    capture = cv2.VideoCapture(name, cv2.CAP_FFMPEG)
    if not capture.isOpened():
        raise _not_a_video(path)
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # the default in most releases, but not in 4.11
    return capture


def _not_a_video(path: str | os.PathLike[str]) -> ExdetError:
    return ExdetError(
        f"{path} is cut short, or not a video that OpenCV can decode: copy it again, or convert it to H.264 in MP4"
    )
