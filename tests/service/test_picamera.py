"""The Pi camera adapter, against a stand-in that behaves as the source of Picamera2 0.3.38 does."""

import sys
import time
from contextlib import closing
from types import MappingProxyType, SimpleNamespace

import cv2
import numpy as np
import pytest

from exdet.errors import ExdetError
from exdet.service.gate import Gate
from exdet.service.settings import Settings
from exdet.sources import live
from exdet.sources.address import open_source
from exdet.sources.frame import Orientation
from exdet.tracking.sightings import Expectation
from service.stand_in import RedDetector, scene


@pytest.fixture
def picamera2(monkeypatch):
    class Picamera2:
        sensor_resolution = (3280, 2464)
        frames_before_timeout = 10**9
        camera_controls = MappingProxyType({"FrameDurationLimits": (33333, 120000, None)})
        connected = 1
        opened = 0
        in_use = False

        def __init__(self, camera_num=0):
            if camera_num >= self.connected or self.in_use:
                raise RuntimeError("no such camera")
            Picamera2.in_use, Picamera2.opened = True, self.opened + 1
            self.started = self.job_pending = False
            self.frames = 0

        def create_preview_configuration(self, main, lores=None, raw=None, controls=()):
            Picamera2.controls = {"FrameDurationLimits": (100, 83333)} | dict(controls)
            return {"main": {"format": "XBGR8888", "size": (640, 480)} | main, "raw": raw}

        def configure(self, config):
            self.stream = config["main"] | {"stride": -(-config["main"]["size"][0] // 128) * 128}

        def stream_configuration(self, name="main"):
            return self.stream

        def start(self):
            self.started = True

        def capture_array(self, name="main", wait=None):
            assert self.started and self.stream["format"] == "YUV420"
            assert type(wait) in (int, float), "without a number it waits for ever"
            self.frames += 1
            if self.frames > self.frames_before_timeout:
                self.job_pending = True
                raise TimeoutError
            time.sleep(0.005)
            (width, height), stride = self.stream["size"], self.stream["stride"]
            y, v, u = cv2.split(cv2.cvtColor(scene((20, 40, 60, 120), size=(width, height)), cv2.COLOR_BGR2YCrCb))
            noise = np.random.default_rng(self.frames)
            planes = []
            for plane, row_bytes in ((y, stride), (u[::2, ::2], stride // 2), (v[::2, ::2], stride // 2)):
                padding = noise.integers(0, 256, (len(plane), row_bytes - plane.shape[1]), np.uint8)
                planes.append(np.hstack([plane, padding]).ravel())
            return np.concatenate(planes).reshape(height * 3 // 2, stride)

        def cancel_all_and_flush(self):
            self.job_pending = False

        def close(self):
            assert not self.job_pending, "stopping would queue behind the capture"
            Picamera2.in_use = False

    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=Picamera2))
    monkeypatch.setattr(live, "LONGEST_PAUSE", 0.01)
    return Picamera2


def pi_source(address="picamera", size=(320, 240), rotate=0, fps=None):
    return closing(open_source(address, size=size, orientation=Orientation(rotate), fps=fps, timeout=1))


@pytest.mark.parametrize("size", [(320, 240), (640, 480), (322, 242)])
def test_red_stays_red_and_padding_stays_out(picamera2, size):
    with pi_source(size=size) as source:
        frame = next(filter(None, source.frames()))
    assert (frame.size, frame.order) == (size, "yuv420")
    picture = frame.bgr().astype(int)
    assert np.abs(picture[44:116, 24:56] - (0, 0, 255)).max() <= 2
    assert np.abs(picture[:, 64:] - 110).max() <= 1


def test_an_upside_down_camera_is_scanned_in_crops_of_its_planes(picamera2):
    detector = RedDetector()
    gate = Gate(detector, ["person"], Settings())
    with pi_source(rotate=180) as source:
        frame = next(filter(None, source.frames()))
    (whole,) = gate.scan(frame)
    assert whole.box == (260, 120, 300, 200)
    assert gate.scan(frame, [Expectation(whole.box, "person")]) == [whole]
    assert detector.pixels < 1.5 * 320 * 240


@pytest.mark.parametrize(
    ("fps", "limits"), [(None, (100, 83333)), (25, (40000, 83333)), (10, (100000, 100000)), (0.1, (200000, 200000))]
)
def test_the_sensor_is_slowed_to_the_cap(picamera2, fps, limits):
    with pi_source(fps=fps) as source:
        next(filter(None, source.frames()))
    assert picamera2.controls == {"FrameDurationLimits": limits}


def test_a_timeout_closes_and_reopens_the_camera(picamera2):
    picamera2.frames_before_timeout = 2
    with pi_source() as source:
        next(frame for frame in source.frames() if frame and picamera2.opened > 1)


def test_a_missing_camera_ends_with_advice(picamera2):
    with pi_source("picamera:1") as source, pytest.raises(ExdetError, match="rpicam-hello"):
        list(source.frames())


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    with pytest.raises(ExdetError, match="python3-picamera2"):
        pi_source()
