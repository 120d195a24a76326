"""Network streams, through PyAV.

OpenCV would not do: it hides a change of size behind a garbled or squeezed picture, it opens one stream at a time, so
a silent camera holds up the others, and its release 4.11 takes RTSP over UDP, which loses parts of pictures.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from exdet.errors import ExdetError
from exdet.sources.camera import OPENING_SECONDS, CameraError
from exdet.sources.frame import Planes

OPTIONS = {"rtsp_flags": "prefer_tcp", "tls_verify": "0"}  # cameras sign their own certificates
# Each further thread that decodes delays the picture by a frame, so only large pictures get them.
MOST_PIXELS_FOR_ONE_THREAD = 1280 * 720


def import_av() -> Any:
    try:
        import av
    except ImportError as error:
        raise ExdetError("a network stream needs PyAV: install python3-av with apt, or av with pip") from error
    av.logging.set_level(av.logging.PANIC)  # FFmpeg's log quotes addresses with their passwords, as its errors do
    return av


class Stream:
    def __init__(self, url: str, timeout: float) -> None:
        self._av = av = import_av()
        self._timeout, opening = timeout, max(timeout, OPENING_SECONDS)
        # Before version 19, a camera whose title is not UTF-8 would raise. Debian's PyAV is that old.
        lenient = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
        try:
            self._container = av.open(url, options=OPTIONS, timeout=(opening, timeout), **lenient)
        except av.FFmpegError as error:
            raise CameraError("it does not open; check the address, user and password") from error
        if not self._container.streams.video:
            self._container.close()
            raise CameraError("it holds no video; check the address")
        video = self._container.streams.video[0]
        if (decoder := video.codec_context).width * decoder.height > MOST_PIXELS_FOR_ONE_THREAD:
            decoder.thread_type = "AUTO"
        self._frames, self._converter = self._decode(video.index), av.video.reformatter.VideoReformatter()

    def grab(self) -> None:
        self._frame = next(self._frames)

    def retrieve(self) -> Planes:
        return (self._converter.reformat(self._frame, format="bgr24").to_ndarray(),)

    def close(self) -> None:
        self._container.close()

    def _decode(self, index: int) -> Iterator[Any]:
        deadline = time.monotonic() + max(self._timeout, OPENING_SECONDS)
        with suppress(self._av.FFmpegError):
            for packet in self._container.demux():
                if time.monotonic() > deadline:  # sound may go on without pictures
                    break
                if packet.stream_index == index and packet.size:
                    with suppress(self._av.InvalidDataError):  # the next key frame mends it
                        for frame in packet.decode():
                            yield frame
                            deadline = time.monotonic() + self._timeout
        raise CameraError("it stopped sending frames")
