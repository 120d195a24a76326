"""Whole videos are read whole, and damaged ones are called that."""

import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import exdet
from exdet.errors import ExdetError
from exdet.sources.video import Video, is_video, read_video

FRAMES = 100
SOUND = ["-f", "lavfi", "-i", "sine=d=9:r=8000"]
UNEVEN = ["-vf", "select='lt(n,30)+not(mod(n,10))'", "-fps_mode", "vfr"]


@pytest.fixture
def make(program, tmp_path):
    def make(name, *options, source=("-f", "lavfi", "-i", "testsrc2=s=96x64:r=25:d=4")):
        subprocess.run([program("ffmpeg"), "-v", "error", *source, *options, tmp_path / name], check=True)
        return tmp_path / name

    return make


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts", "00001.MTS"])
def test_fewer_frames_than_stated_need_not_be_damage(make, name):
    path = make(name, *SOUND, "-ar", "48000")
    assert sum(1 for _ in read_video(path)) == FRAMES
    assert is_video(path)
    assert sum(1 for _ in read_video(make(f"uneven-{name}", *UNEVEN))) == 37


def test_a_trimmed_clip_is_whole(make):
    trimmed = make("trimmed.mp4", "-c", "copy", source=("-ss", "2", "-i", make("a.mp4")))
    with Video(trimmed) as video:
        assert (sum(1 for _ in video), video.stated_frames) == (FRAMES // 2, FRAMES)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
def test_damage_is_reported_after_the_frames_that_are_left(make, name):
    path = make(name, "-g", "10", *(["-movflags", "+faststart"] if name == "a.mp4" else []))
    content = path.read_bytes()
    half, fifth = len(content) // 2 + 1, len(content) // 5
    harms = [content[:half], content[:half].ljust(len(content), b"\0")]
    for harmed, least in zip(
        [*harms, content[:half] + bytes(fifth) + content[half + fifth :]], (20, 20, 55), strict=True
    ):
        path.write_bytes(harmed)
        frames = []
        with pytest.raises(ExdetError, match=f"{name} is damaged or cut short") as error:
            frames.extend(read_video(path))
        assert least < len(frames) < FRAMES
        assert f": {len(frames)} " in str(error.value)


def test_time_follows_the_files_own_stamps(make):
    with Video(make("a.mkv", *UNEVEN)) as video:
        assert [video.seconds for _ in video] == pytest.approx([n / 25 for n in [*range(30), *range(30, 100, 10)]])
    with Video(make("a.h264")) as video:
        assert [video.seconds for _ in video] == pytest.approx([n / 25 for n in range(FRAMES)])


@pytest.mark.parametrize("name", ["a.gif", "a.png"])
def test_an_animation_is_a_video_and_a_still_is_not(tmp_path, name):
    first, *rest = (Image.new("RGB", (32, 24), (level, 0, 0)) for level in (0, 100, 200))
    first.save(path := tmp_path / name)
    assert not is_video(path)
    first.save(path, save_all=True, append_images=rest, duration=100)
    assert is_video(path)
    assert [frame[0, 0, 2] for frame in read_video(path)] == [0, 100, 200]


def test_a_thermal_video_is_stretched(make):
    path = make("a.mkv", "-t", "0.1", "-vf", "format=gray16le,lut=y=val/32+29000", "-c:v", "ffv1")
    assert next(read_video(path)).std() > 40


@pytest.mark.parametrize("python", [sys.executable, "/usr/bin/python3"], ids=["workstation", "device"])
def test_a_phones_upright_video_is_upright(make, program, tmp_path, python):
    if subprocess.run([python := program(python), "-c", "import cv2"], capture_output=True).returncode:
        (pytest.fail if os.environ.get("EXDET_CI") else pytest.skip)("python3-opencv is not installed")
    content = bytearray(make("a.mp4", "-t", "0.1").read_bytes())
    matrix = content.index(b"tkhd") + 44
    content[matrix : matrix + 20] = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    (path := tmp_path / "upright.mp4").write_bytes(content)
    script = "import sys, numpy, exdet.sources.video as v; numpy.save(sys.argv[2], next(v.read_video(sys.argv[1])))"
    runtime = {**os.environ, "PYTHONPATH": str(Path(exdet.__file__).parents[1])}
    subprocess.run([python, "-c", script, path, tmp_path / "frame.npy"], env=runtime, check=True)
    expected = cv2.imread(str(make("frame.png", "-frames:v", "1", source=("-i", path))))
    assert expected.shape == (96, 64, 3)
    assert np.abs(np.load(tmp_path / "frame.npy").astype(int) - expected).mean() < 5
