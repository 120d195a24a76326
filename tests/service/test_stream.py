"""Network streams, from servers on loopback."""

import re
import socket
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler

import numpy as np
import pytest

from exdet.images import encode_image
from exdet.sources.address import open_source
from exdet.sources.camera import CameraError
from exdet.sources.frame import Orientation
from exdet.sources.stream import Stream
from service.rig import http_server
from service.stand_in import scene

SIZES = [(320, 240), (640, 360), (160, 120)]


def picture(size):
    return scene((size[0] // 2, size[1] // 2, *size), size=size)


@contextmanager
def streaming(next_piece):
    """The address of an endless answer."""

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            with suppress(OSError):
                while True:
                    self.wfile.write(next_piece())
                    time.sleep(0.005)

    with http_server(Camera) as url:
        yield url


def source_at(url):
    return closing(open_source(url, size=None, orientation=Orientation(), fps=None, timeout=30))


def as_mjpeg(image):
    jpeg = encode_image(image)
    return b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)


@pytest.mark.parametrize("codec", ["mjpeg", "h264"])
def test_a_stream_that_changes_size_is_reopened_and_never_garbled(codec, program, caplog):
    def as_h264(image):
        encoding = ["-v", "quiet", "-i", "-", "-pix_fmt", "yuv420p", "-f", "h264", "-"]
        return subprocess.check_output([program("ffmpeg"), *encoding], input=encode_image(image, ".png"))

    pieces = {size: (as_h264 if codec == "h264" else as_mjpeg)(picture(size)) for size in SIZES}
    sizes = list(SIZES)
    with streaming(lambda: pieces[sizes[0]]) as url, source_at(url.upper()) as source:
        deadline = time.monotonic() + 60
        for frame in source.frames():
            assert time.monotonic() < deadline
            if frame:
                assert np.abs(frame.bgr().astype(int) - picture(frame.size)).mean() < 2
                if frame.size == sizes[-1]:
                    break
                if frame.size == sizes[0]:
                    del sizes[0]
    assert "changed size" in caplog.text


def test_a_silent_camera_does_not_keep_another_from_opening():
    piece = as_mjpeg(scene())
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        source_at(f"rtsp://127.0.0.1:{silent.getsockname()[1]}/") as waiting,
        streaming(lambda: piece) as url,
        source_at(url) as working,
    ):
        next(waiting.frames())
        with silent.accept()[0]:
            next(filter(None, working.frames()))
            assert all(connection.is_alive() for connection in waiting._connections)


def test_rtsp_asks_for_tcp_first():
    requests = []
    description = b"v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"

    def answer(listener):
        with listener.accept()[0] as link:
            while (request := link.recv(4096)).startswith((b"OPTIONS", b"DESCRIBE")):
                body, number = description * request.startswith(b"DESCRIBE"), re.search(rb"CSeq: \d+", request)[0]
                link.sendall(b"RTSP/1.0 200 OK\r\n%s\r\nContent-Length: %d\r\n\r\n%s" % (number, len(body), body))
            requests.append(request)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, args=(listener,), daemon=True).start()
        with pytest.raises(CameraError):
            Stream(f"rtsp://127.0.0.1:{listener.getsockname()[1]}/", 5)
    assert b"Transport: RTP/AVP/TCP" in requests[0]
