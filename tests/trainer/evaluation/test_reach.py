import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import exdet_trainer
import scenes
from exdet.abi import Step
from exdet.cli import main
from exdet.workspace import ChannelsWorkspace
from exdet_export.editing import with_min_size
from exdet_trainer.data import Photo, load_dataset
from exdet_trainer.evaluation.reach import Reach
from exdet_trainer.mining.inspector import run_until


def photo(width, height, *sides, name="a.jpg"):
    boxes = np.float32([[0, 0, side, side] for side in sides]).reshape(-1, 4)
    return Photo(Path(name), name, width, height, boxes, np.zeros(len(sides), np.int32), np.zeros(len(sides), bool))


@pytest.mark.parametrize("size", [(200, 150), (1600, 1200), (2000, 200)])
@pytest.mark.parametrize("min_size", [None, 12, 140])
def test_it_is_what_the_kernels_search(trained_channels, size, min_size):
    fixed = trained_channels.for_frames(*size)
    reach, frame = Reach.of(trained_channels, min_size), photo(*size)
    model = with_min_size(fixed.model, min_size) if min_size else fixed.model
    workspace = run_until(Step.PYRAMID, model, np.zeros((*size[::-1], 3), np.uint8))
    step = ChannelsWorkspace(workspace.space).channels["step"]
    assert reach.searched(frame) == pytest.approx(min_size or fixed.min_size, abs=0.6)
    assert reach.zoom(frame) == pytest.approx(4096 / step, rel=0.05)


def test_each_cause_is_named_with_its_remedy():
    photos = [photo(100, 100, 30, 30), photo(400, 400, 120, 30, 8, name="large.jpg")]
    short, fine = Reach(10, frame_side=100, shrink=0.5).warnings(photos, ["cone"])
    assert "1 of 5 objects (in large.jpg), as the search starts at 40 px tall, and the shortest has 30" in short
    assert "1 of 5 objects" in fine and "--resolution" in fine
    assert "even enlarged 4 times" in Reach(1, shrink=0.25).warnings([photo(100, 100, 1.2)], ["cone"])[0]
    assert Reach(10).warnings(photos, ["cone"]) == []


def test_check_says_what_is_out_of_reach(tmp_path, capsys):
    labels = scenes.write_coco(tmp_path, range(4), classes=2)
    command = ["check", str(labels), "-o", str(tmp_path / "sheet.jpg")]
    assert main(command) == 0 and "Every object is within reach" in capsys.readouterr().out
    content = json.loads(labels.read_text())
    content["annotations"][0]["bbox"][2:] = 2, 2
    labels.write_text(json.dumps(content))
    assert main(command) == 0 and "Out of reach: 1 of 8 objects" in capsys.readouterr().out


def test_training_says_so_and_every_figure_counts_them(synthetic_set, capsys):
    dataset, specks = load_dataset(synthetic_set), np.float32([[0, 0, 6, 6], [8, 0, 14, 6]])
    photos = [
        replace(p, boxes=np.r_[p.boxes, specks], class_ids=np.tile(p.class_ids, 2), ignore=np.tile(p.ignore, 2))
        for p in dataset.photos
    ]
    model = exdet_trainer.train(replace(dataset, photos=photos), proposer="cascade", min_size=30, effort=0.02)
    assert "Out of reach: 80 of 160 objects" in model.verdict()
    rounds = [int(line.split()[5]) for line in capsys.readouterr().err.splitlines() if ": AP50" in line]
    assert rounds and max(*rounds, 100 * model.validation.ap50) <= 50 < 2 * max(rounds)
