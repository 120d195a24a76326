"""Training sees the pixels that detection sees."""

import multiprocessing
import subprocess

import cv2
import numpy as np
import pytest
from PIL import Image

from exdet.images import read_image
from exdet.sources.video import read_video
from exdet_trainer.data import load_dataset
from exdet_trainer.data.pictures import video
from trainer.data.label_writers import coco_labels, texture, write, write_clip, write_picture

CONE = ("cone", 10, 20, 30, 40)


def write_deep(path):
    cv2.imwrite(str(path), texture(0)[..., 0].astype(np.uint16) + 29000)


def write_transparent(path):
    cv2.imwrite(str(path), np.dstack([texture(0), texture(1)[..., 0]]))


def write_without_end_marker(path):
    write(path, write_picture(path).read_bytes()[:-2])


@pytest.mark.parametrize(
    ("name", "writer"),
    [
        ("thermal.png", write_deep),
        ("logo.png", write_transparent),
        ("webcam.jpg", write_without_end_marker),
        ("a.jfif", write_picture),
        ("a.gif", write_picture),
        ("a.avif", write_picture),
    ],
)
def test_a_photo_is_decoded_as_for_detection(tmp_path, name, writer):
    writer(tmp_path / name)
    (photo,) = load_dataset(write(tmp_path / "x.json", coco_labels({name: [CONE]}))).photos
    assert np.array_equal(photo.read(), read_image(tmp_path / name))
    assert photo.read(4).shape == (25, 50, 3)
    assert photo.read(4).std() > 20


@pytest.mark.parametrize("name", ["yard.ts", "yard.MTS", "yard.gif"])
def test_frames_are_decoded_as_for_detection(tmp_path, program, name):
    if name.endswith(".gif"):
        first, *rest = (Image.fromarray(texture(seed)) for seed in range(6))
        first.save(tmp_path / name, save_all=True, append_images=rest, duration=100)
    else:
        source = ["-f", "lavfi", "-i", "testsrc2=size=96x64:rate=25", "-frames:v", "6", "-f", "mpegts"]
        subprocess.run([program("ffmpeg"), "-v", "error", *source, tmp_path / name], check=True)
    dataset, frames = load_dataset([], negatives=tmp_path), list(read_video(tmp_path / name))
    assert (len(dataset.photos) >= 5, dataset.problems) == (True, [])
    assert all(np.array_equal(photo.read(), frames[photo.frame]) for photo in dataset.photos)


def test_frames_beyond_the_exact_ones_are_compressed(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "EXACT_BYTES", 0)
    photos = load_dataset([], negatives=write_clip(tmp_path / "yard.avi", 40)).photos
    assert [photo.read().mean() for photo in photos] == pytest.approx(range(40), abs=3)


def test_a_cut_video_gives_its_first_frames_and_a_problem(tmp_path):
    content = write_clip(tmp_path / "yard.avi", 200).read_bytes()
    dataset = load_dataset([], negatives=write(tmp_path / "yard.avi", content[: len(content) // 2]))
    assert 20 < len(dataset.photos) < 60
    assert ["damaged or cut short" in problem.cause for problem in dataset.problems] == [True]


def brightness(path, frames):
    return [video.read_frame(path, frame).mean() for frame in frames]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_workers_read_their_own_frames(tmp_path):
    clip = write_clip(tmp_path / "yard.avi", 240)
    brightness(clip, range(0, 120, 2))  # the parent has these, and stands in the middle of the video
    orders = [[*range(120 + worker, 240, 3), *[*range(2 * worker, 120, 6)] * 100] for worker in range(3)]
    results = multiprocessing.get_context("fork").SimpleQueue()

    def work(frames):
        results.put(np.abs(np.subtract(brightness(clip, frames), frames)).max())

    workers = [multiprocessing.get_context("fork").Process(target=work, args=(frames,)) for frames in orders]
    for worker in workers:
        worker.start()
    work(list(range(120, 240)))
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0, 0, 0]
    assert max(results.get() for _ in range(4)) < 3
