"""Adding a class. The photos hold rings, which the labels leave out, and towers, which get a new name."""

import contextlib
import html
import io
import json
import re

import numpy as np
import pytest

import exdet
import scenes
from exdet.cli import main
from exdet.errors import ExdetError
from exdet.layout import MAX_PARTS
from exdet.model import Model
from exdet_export.editing import edited
from exdet_trainer.adaptation import adapt, add_classes, extending, observations
from exdet_trainer.adaptation.labels import new_classes
from exdet_trainer.data import Dataset, load_dataset
from exdet_trainer.evaluation import evaluate_model
from exdet_trainer.pipeline.trained import Interrupted


def only(class_id, name, folder, seeds):
    path = scenes.write_coco(folder, seeds, classes=2)
    labels = json.loads(path.read_text())
    labels["annotations"] = [each for each in labels["annotations"] if each["category_id"] == class_id]
    labels["categories"][class_id]["name"] = name
    path.write_text(json.dumps(labels))
    return path


@pytest.fixture(scope="module")
def steeples(tmp_path_factory):
    """Towers by another name, so that the model lacks the class."""
    return only(1, "steeple", tmp_path_factory.mktemp("steeples"), range(200, 220))


@pytest.fixture(scope="module")
def run(trained, steeples, tmp_path_factory):
    folder, said = tmp_path_factory.mktemp("extended"), io.StringIO()
    trained.save(folder / "old.exd")
    with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
        words = "train", steeples, "--from", folder / "old.exd", "--effort", 0.05, "-o", folder / "new.exd"
        assert main(list(map(str, words))) == 0
    return folder, said.getvalue()


@pytest.fixture(scope="module")
def extended(run):
    return exdet.load(run[0] / "new.exd")


def assert_finds_the_same(old, new):
    for seed in range(100, 110):
        frame = scenes.scene(seed, 2)[0]
        before, after = old(frame, threshold=0), new(frame, threshold=0)
        after = after[after.class_id < len(old.class_names)]
        assert len(before) and np.array_equal(before.xyxy, after.xyxy)
        assert np.array_equal(before.confidence, after.confidence)


def test_the_new_class_is_found_and_the_old_ones_are_unchanged(trained, extended, tmp_path):
    assert extended.class_names == ["ring", "tower", "steeple"] and extended.threshold == trained.threshold
    assert_finds_the_same(trained, extended)
    result = evaluate_model(extended, only(1, "steeple", tmp_path, range(300, 320)))
    assert result.evaluation.ap50 > 0.8 and result.reach.default_size == extended.model.parts[1].header["min_size"]


def test_the_command_says_what_it_adds_and_what_that_costs(run):
    folder, said = run
    assert "adding as new: steeple" in said and "the time of both parts" in said
    assert re.search("of steeple was already found as tower", said) and "as ring" not in said
    assert sorted(path.name for path in folder.iterdir()) == ["new.exd", "new.html", "old.exd"]
    page = html.unescape(re.sub("<[^>]*>", "", (folder / "new.html").read_text()))
    assert re.search(r"#\d+ steeple", page) and re.search(r"exdet\s+train.*--from\s+\S*old.exd", page)


def test_adapting_it_to_the_new_class_spares_the_others(trained, extended, steeples, monkeypatch):
    monkeypatch.setattr(observations, "PIXELS", 1)
    adapted = adapt(extended, steeples)
    first, second = (part.about["training"] for part in adapted.model.parts)
    assert "adapted" in second and "adapted" not in first
    assert_finds_the_same(trained, adapted)


def test_negatives_correct_every_part(extended, steeples, monkeypatch):
    monkeypatch.setattr(observations, "PIXELS", 5e6)
    adapted = adapt(extended, negatives=[photo.path for photo in load_dataset(steeples).photos[:3]])
    assert all(part.about["training"]["adapted"]["corrections"] for part in adapted.model.parts)


def test_adding_again_even_when_interrupted(extended, tmp_path, monkeypatch):
    def stopped(*arguments, train=extending.train, **options):
        raise Interrupted(train(*arguments, **options))

    monkeypatch.setattr(extending, "train", stopped)
    with pytest.raises(Interrupted) as stop:
        add_classes(extended, only(0, "wheel", tmp_path, range(14)), proposer="cascade", effort=0.01, progress=False)
    assert stop.value.model.class_names == ["ring", "tower", "steeple", "wheel"]
    assert_finds_the_same(extended, stop.value.model)


def test_the_limit_on_parts_is_said_before_training(trained, steeples):
    full = exdet.Detector(Model.join([edited(trained.model)] * MAX_PARTS))
    with pytest.raises(ExdetError, match="7 times, which is the most"):
        add_classes(full, steeples)


@pytest.mark.parametrize("name", ["persn", "Persons", "preson", "per son", "traffic-light", "fase"])
def test_a_misspelt_name_is_an_error_until_it_is_confirmed(name):
    known, dataset = ["person", "traffic_light", "face"], Dataset([], ["dog", name])
    with pytest.raises(ExdetError, match=f"{name} looks like .*--add {name}"):
        new_classes(known, dataset)
    assert new_classes(known, dataset, [name.upper()]) == ["dog", name]


def test_which_names_are_new():
    assert new_classes(["car", "person"], Dataset([], ["cat", "PERSON", "raccoon"])) == ["cat", "raccoon"]
    with pytest.raises(ExdetError, match="raccoon looks like raccon"):
        new_classes(["car"], Dataset([], ["raccon", "raccoon"]))
