from dataclasses import replace

import cv2
import numpy as np
import pytest

from exdet.cli import main
from exdet.draw import COLOURS
from exdet_trainer.data import load_dataset
from exdet_trainer.data.checking.contact_sheet import contact_sheet
from trainer.data import label_writers as writers


def test_check_counts_and_draws(tmp_path, capsys):
    writers.coco(tmp_path / "set")
    (tmp_path / "set/images/b&w.png").write_bytes(b"?")
    assert main(["check", str(tmp_path / "set"), "-o", str(tmp_path / "sheet.png")]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "2 photos (1 of them background), 2 objects: cone 1, stop sign 1" in lines
    assert "cone 1 0 1 70 / 70 / 70 0.29 / 0.29 / 0.29" in lines
    assert any(line.startswith("images/b&w.png: it is not a whole picture") for line in lines)
    sheet = cv2.imread(str(tmp_path / "sheet.png"))
    cone_columns = np.flatnonzero((sheet[120] == COLOURS[0]).all(1))
    assert (cone_columns.min(), cone_columns.max()) == pytest.approx((22, 62), abs=2)


@pytest.mark.parametrize("options", [[], ["-o", "overview.png"]])
def test_a_sheet_left_among_the_photos_is_replaced_and_not_learned_as_background(tmp_path, monkeypatch, options):
    writers.write_picture(tmp_path / "a.jpg")
    writers.write(tmp_path / "a.txt", "0 .5 .5 .2 .2")
    monkeypatch.chdir(tmp_path)
    assert main(["check", ".", *options]) == main(["check", ".", *options]) == 0
    assert (tmp_path / (options or ["contact-sheet.jpg"])[-1]).exists()
    assert [photo.name for photo in load_dataset(tmp_path).photos] == ["a.jpg"]
    assert len(load_dataset([], negatives=tmp_path).photos) == 1


def test_a_sheet_left_among_the_labels_does_not_hide_the_pictures_next_door(tmp_path, monkeypatch):
    writers.write_picture(tmp_path / "images/a.jpg")
    monkeypatch.chdir(writers.write(tmp_path / "tables/x.csv", "a.jpg,1,2,30,40,cone").parent)
    assert main(["check", "x.csv"]) == main(["check", "x.csv"]) == 0


def test_check_replaces_an_unrelated_picture_only_with_force(tmp_path, capsys):
    writers.coco(tmp_path / "photos")
    other = writers.write_picture(tmp_path / "photos/new.jpg")
    before, command = other.read_bytes(), ["check", str(tmp_path / "photos"), "-o", str(other)]
    assert (main(command), other.read_bytes()) == (1, before)
    assert "--force" in capsys.readouterr().err
    assert main([*command, "--force"]) == 0
    assert other.read_bytes() != before


@pytest.mark.parametrize(("output", "cause"), [("images/empty.jpg", "one of the input files"), ("sheet", ".jpg")])
def test_check_refuses_a_bad_output(tmp_path, capsys, output, cause):
    writers.coco(tmp_path)
    assert main(["check", str(tmp_path), "-o", str(tmp_path / output), "--force"]) == 1
    assert cause in capsys.readouterr().err


def test_names_in_any_script_are_told_apart_on_the_sheet(tmp_path):
    writers.coco(tmp_path)
    dataset = load_dataset(tmp_path)
    first, second = (
        contact_sheet(replace(dataset, photos=[replace(dataset.photos[0], name=name)])) for name in ("кот", "пёс")
    )
    assert (first != second).any()
