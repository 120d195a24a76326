import itertools
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from exdet.errors import ExdetError
from exdet.sources import live, usb
from exdet.sources.address import open_source
from exdet.sources.camera import CameraError
from exdet.sources.frame import Orientation
from service.rig import PASSWORD, wait_for


class CountingCamera:
    """Frames that hold their own number; from frame `limit` on, it calls `fault` first."""

    def __init__(self, limit=10**9, fault=None):
        self.limit, self.fault = limit, fault
        self.grabbed = self.retrieved = 0
        self.width, self.closed = 8, False

    def grab(self):
        time.sleep(0.002)
        if self.grabbed >= self.limit:
            self.fault(self)
        self.grabbed += 1

    def retrieve(self):
        self.retrieved += 1
        return (np.full((8, self.width), self.grabbed),)

    def close(self):
        self.closed = True


def source_of(cameras, fps=None):
    return closing(live.LiveSource("camera", iter(cameras).__next__, Orientation(), fps, timeout=0.2))


def until(source, condition):
    deadline = time.monotonic() + 20
    for frame in source.frames():
        assert time.monotonic() < deadline
        if condition(frame):
            return frame


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    for name in ("GRACE_SECONDS", "FIRST_PAUSE", "TICK_SECONDS"):
        monkeypatch.setattr(live, name, 0.05)


@pytest.fixture
def hang():
    released = threading.Event()
    yield lambda _: released.wait()
    released.set()


def test_a_slow_reader_gets_the_newest_frame():
    camera = CountingCamera()
    with source_of([camera]) as source:
        frames = filter(None, source.frames())
        next(frames)
        wait_for(lambda: camera.grabbed > 50)
        assert next(frames).planes[0][0, 0] >= 50
    wait_for(lambda: camera.closed)


def test_frames_over_the_cap_are_not_converted():
    camera = CountingCamera()
    with source_of([camera], fps=0.1) as source:
        until(source, lambda _: camera.grabbed > 20)
    assert camera.retrieved == 1


def drop_out(_):
    raise CameraError("it dropped out")


def crash(_):
    raise RuntimeError(f"cannot read rtsp://admin:{PASSWORD}@camera")


def grow(camera):
    camera.width = 16


@pytest.mark.parametrize(
    ("fault", "reason"), [(drop_out, "dropped out"), (crash, "RuntimeError"), (grow, "size"), (None, "not answer")]
)
def test_a_failing_camera_is_reopened(fault, reason, hang, caplog):
    first, second = CountingCamera(3, fault or hang), CountingCamera()
    with source_of([first, second]) as source:
        until(source, lambda frame: frame and second.grabbed)
        assert source.problem is None
    assert first.closed == bool(fault)
    assert reason in caplog.text
    assert PASSWORD not in caplog.text


def test_attempts_slow_down_and_are_logged_once(monkeypatch, caplog):
    pauses = []
    monkeypatch.setattr(live, "_pause", lambda seconds: [pauses.append(seconds)])
    with source_of(CountingCamera(0, drop_out) for _ in itertools.count()) as source:
        until(source, lambda _: len(pauses) == 8)
    assert pauses == [0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 2, 2]
    assert len(caplog.records) == 1


def test_a_driver_that_stays_hung_ends_the_service(monkeypatch, hang):
    monkeypatch.setattr(live, "WEDGED_SECONDS", 0.1)
    cameras = itertools.chain([CountingCamera(1, hang)], (CountingCamera(0, drop_out) for _ in itertools.count()))
    with source_of(cameras) as source, pytest.raises(ExdetError, match="hung"):
        until(source, lambda _: False)


def test_a_usb_camera_is_asked_for_its_size(monkeypatch):
    asked = {}

    class Capture:
        def __init__(self, device, backend):
            asked["device"] = device

        set = staticmethod(asked.__setitem__)
        isOpened = grab = release = staticmethod(lambda: True)
        retrieve = staticmethod(lambda: (True, np.zeros((240, 320, 3), np.uint8)))

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    with closing(open_source("2", size=(320, 240), orientation=Orientation(90), fps=None, timeout=1)) as source:
        assert until(source, bool).size == (240, 320)
    assert asked == {"device": 2, cv2.CAP_PROP_FRAME_WIDTH: 320, cv2.CAP_PROP_FRAME_HEIGHT: 240}


def test_macos_is_asked_on_the_main_thread_and_its_refusal_is_explained(monkeypatch, caplog):
    threads = []

    class Capture:
        def __init__(self, device, backend):
            threads.append(threading.current_thread())

        isOpened = release = staticmethod(lambda: False)

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    monkeypatch.setattr(usb, "sys", SimpleNamespace(platform="darwin"))
    with closing(open_source("0", size=None, orientation=Orientation(), fps=None, timeout=1)) as source:
        assert threads == [threading.current_thread()]
        until(source, lambda _: "Privacy & Security" in caplog.text)
