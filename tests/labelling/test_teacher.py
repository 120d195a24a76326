"""`--teacher`, with a real one."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import scenes
from exdet.cli import main
from exdet_trainer.data import load_dataset
from exdet_trainer.geometry import iou
from exdet_trainer.labelling.labels import Box, Status
from exdet_trainer.labelling.teaching import teach
from labelling.rig import opened, write_photos, write_video

TEACHER = "facebook/detr-resnet-50"


@pytest.fixture
def photos(tmp_path):
    if not find_spec("transformers"):
        (pytest.fail if os.environ.get("EXDET_CI") else pytest.skip)("the extra `teacher` is not installed")
    (tmp_path / "in").mkdir()
    for name in ("astronaut.png", "chelsea.png"):
        shutil.copy(Path(find_spec("skimage").origin).parent / "data" / name, tmp_path / "in")
    return tmp_path / "in"


def test_detr_labels_a_cat_and_a_person(photos, tmp_path):
    assert (
        main(["label", str(photos), "-o", str(tmp_path / "out"), "--teacher", TEACHER, "--classes", "cat, Person"]) == 0
    )
    dataset = load_dataset(tmp_path / "out")
    assert dataset.class_names == ["cat", "Person"] and all(photo.model_labelled for photo in dataset.photos)
    astronaut, cat = dataset.photos
    assert (astronaut.class_ids[~astronaut.ignore].tolist(), cat.class_ids[~cat.ignore].tolist()) == ([1], [0])
    assert iou(astronaut.boxes[0], np.array([20, 15, 365, 512])) > 0.8


def test_a_wrong_class_or_model_is_named(photos, tmp_path, capsys):
    for teacher, message in ((TEACHER, "has no class cats; did you mean cat"), (str(photos), "cannot load")):
        assert main(["label", str(photos), "-o", str(tmp_path / "out"), "--teacher", teacher, "--classes", "cats"]) == 1
        assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_every_photo_and_some_frames_are_labelled_but_no_one_elses_work(tmp_path):
    clip = write_video(tmp_path / "clip.avi", [scenes.scene(seed)[0] for seed in range(10, 16)])
    with opened(tmp_path / "out", write_photos(tmp_path / "in", range(3)), clip) as (folder, intake):
        mine = next(each.key for each in folder.pictures() if each.name.name == "0.jpg")
        folder.save(mine, [], [], Status.CONFIRMED)
        assert teach(folder, intake, lambda image: [Box("cat", (1, 1, 50, 50), 0.9)], frames=4) == 6
    photos = load_dataset(tmp_path / "out").photos
    assert [(len(each.boxes), each.model_labelled) for each in photos] == [(0, False)] + [(1, True)] * 6
