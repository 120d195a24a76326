"""Video files, through OpenCV's FFmpeg."""

import os
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from exdet.errors import ExdetError
from exdet.images import opencv

USUAL_FRAME_RATE = 25.0


def quiet_opencv() -> ModuleType:
    """OpenCV with its log and FFmpeg's off, because both print addresses with their passwords."""
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"  # AV_LOG_QUIET
    cv2 = opencv()
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # the function moved between releases
    return cv2


def read_video(path: str | os.PathLike[str]) -> Iterator[np.ndarray]:
    """Every frame of a video file, as uint8 BGR."""
    capture = open_video(Path(path))
    try:
        decoded, frame = capture.read()
        if not decoded:
            raise _not_a_video(path)
        while decoded:
            yield frame
            decoded, frame = capture.read()
    finally:
        capture.release()


def frame_rate(path: str | os.PathLike[str]) -> float:
    """Frames a second as the file states them, or a usual rate if it states nonsense."""
    capture = open_video(Path(path))
    rate = capture.get(opencv().CAP_PROP_FPS)
    capture.release()
    return rate if 0 < rate <= 1000 else USUAL_FRAME_RATE


def open_video(path: Path) -> Any:
    """A `cv2.VideoCapture` on a file."""
    try:
        path.open("rb").close()
        name = str(path.absolute())  # FFmpeg would take a relative "10:30.mp4" for a protocol
        name.encode()
    except OSError as error:
        raise ExdetError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise ExdetError(f"OpenCV cannot open {str(path)!r}: give it a name in UTF-8") from error
    cv2 = quiet_opencv()
    capture = cv2.VideoCapture(name, cv2.CAP_FFMPEG)
    if not capture.isOpened():
        raise _not_a_video(path)
    return capture


def _not_a_video(path: str | os.PathLike[str]) -> ExdetError:
    return ExdetError(f"{path} is not a video that OpenCV can decode: convert it to H.264 in MP4")
