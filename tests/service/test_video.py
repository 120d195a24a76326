import os
import shutil

import numpy as np
import pytest

from exdet.errors import ExdetError
from exdet.sources.address import open_source, without_secrets
from exdet.sources.frame import Orientation
from exdet.sources.pace import Pace
from exdet.sources.video import read_video
from service.stand_in import walk


def test_a_file_gives_every_frame_exactly(clip):
    assert np.array_equal(list(read_video(clip)), walk())


def test_a_name_that_looks_like_a_protocol_is_a_file(clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(clip, "gate:10.mkv")
    assert len(list(read_video("gate:10.mkv"))) == len(walk())


@pytest.mark.parametrize(("name", "content"), [("a.mp4", None), ("a.mp4", b""), ("a.mp4", b"words"), (b"\xff", b"")])
def test_a_bad_file_gets_one_error_and_no_noise(tmp_path, capfd, name, content):
    path = tmp_path / os.fsdecode(name)
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(ExdetError, match=tmp_path.name):
        list(read_video(path))
    assert capfd.readouterr() == ("", "")


def test_a_capped_file_still_gives_every_frame_on_its_own_clock(clip):
    source = open_source(str(clip), size=None, orientation=Orientation(), fps=500, timeout=1)
    assert [frame.seconds for frame in source.frames() if frame] == [n / 10 for n in range(len(walk()))]


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
@pytest.mark.parametrize(("flip", "axes"), [("none", ()), ("horizontal", 1), ("vertical", 0)])
def test_turning_is_clockwise_and_comes_before_mirroring(rotate, flip, axes):
    image = np.arange(4 * 6 * 3, dtype=np.uint8).reshape(4, 6, 3)
    (turned,) = Orientation(rotate, flip).apply((image,))
    assert np.array_equal(turned, np.flip(np.rot90(image, -rotate // 90), axes))


def test_the_cap_keeps_its_rate_off_the_beat_and_after_a_gap():
    pace = Pace(10)
    assert sum(pace.admits(n / 25) for n in range(250)) == 100
    assert sum(pace.admits(60 + n / 25) for n in range(25)) == 10


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://admin:pw@cam:554/live", "rtsp://cam:554"),
        ("rtsp://admin:p@w@[::1]/live", "rtsp://[::1]"),
        ("http://cam/video?user=a&pwd=pw", "http://cam"),
        ("rtsp://cam/user=a_password=pw", "rtsp://cam"),
        ("rtsp://admin:12/pw@cam/live", "(hidden address)"),
        ("http://cam/video?pwd=p@w", "(hidden address)"),
        ("admin:pw@cam/live", "(hidden address)"),
        ("clips/door.mp4", "clips/door.mp4"),
    ],
)
def test_addresses_are_shown_without_secrets(address, shown):
    assert without_secrets(address) == shown
