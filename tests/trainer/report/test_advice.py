"""Each command is taken from the page, split by a real shell, and run."""

import html
import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import pytest

import exdet
import scenes
from exdet.cli import main
from exdet.layout import CONFIDENCE_UNITS
from exdet_export.editing import edited, with_min_size
from exdet_trainer.data import load_dataset
from exdet_trainer.evaluation import evaluate_model
from exdet_trainer.report import commands, save_report

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell, and names that Windows refuses")

FOLDER, MODEL = "-my $(touch x) 'photos' <b>&", "-a `touch x`; b.exd"
QUICK = ["--effort", "0.01", "--exemplars", "2", "--proposer", "cascade"]


@pytest.fixture
def labels(tmp_path, monkeypatch):
    """32 objects that no model has seen."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / FOLDER).mkdir()
    return scenes.write_coco(Path(FOLDER), range(700, 716), classes=2, name="test.json")


def advice_in(report):
    pieces = re.findall('<li><h3>(.*?)</h3>.*?"command">(.*?)</pre>', Path(report).read_text("utf-8"), re.S)
    lines = {title: html.unescape(re.sub("</?span>", "", line)) for title, line in pieces}
    words = {title: subprocess.check_output(["sh", "-c", f"printf '%s\\0' {line}"]) for title, line in lines.items()}
    assert not Path("x").exists()
    return {title: each.decode().split("\0")[1:-1] for title, each in words.items()}


def advice_on(model, data):
    model.save(MODEL)
    assert main(["eval", f"./{MODEL}", f"./{data}", "--report", "report.html"]) == 0
    return advice_in("report.html")


def rewritten(labels, change):
    content = json.loads(labels.read_text())
    change(content)
    labels.write_text(json.dumps(content))
    return labels


def boxes_printed(command, capsys, without=None):
    if without:
        command = command[: command.index(without)] + command[command.index(without) + 2 :]
    capsys.readouterr()
    assert main([*command, "--csv"]) == 0
    return len(capsys.readouterr().out.splitlines()) - 1


@pytest.mark.parametrize("fixture", ["trained", "trained_channels"])
def test_a_lower_threshold_finds_more(fixture, request, labels, capsys):
    detector = request.getfixturevalue(fixture)
    found = evaluate_model(detector, labels).evaluation.objects.confidence
    strict = edited(detector.model, threshold=round(sorted(found[found > 0])[-4] * CONFIDENCE_UNITS))
    command = advice_on(strict, labels)["Lower the threshold"]
    assert boxes_printed(command, capsys) > boxes_printed(command, capsys, without="--threshold")


@pytest.mark.parametrize("fixture", ["trained", "trained_channels"])
def test_a_finer_search_finds_more_in_photos_of_another_size(fixture, request, labels, capsys):
    def double(content):
        for image in content["images"]:
            path = str(labels.parent / image["file_name"])
            cv2.imwrite(path, cv2.resize(cv2.imread(path), None, fx=2, fy=2))
            image.update(width=2 * image["width"], height=2 * image["height"])
        for annotation in content["annotations"]:
            annotation["bbox"] = [2 * value for value in annotation["bbox"]]

    coarse = with_min_size(request.getfixturevalue(fixture).model, 110)
    command = advice_on(coarse, rewritten(labels, double))["Search for smaller objects"]
    assert boxes_printed(command, capsys) > boxes_printed(command, capsys, without="--min-size")


def test_missing_labels_are_saved_to_correct(trained, labels):
    rewritten(
        labels, lambda content: content.update(annotations=content["annotations"][::4] + content["annotations"][1::4])
    )
    command = advice_on(trained, labels)["See whether labels are missing"]
    assert main(command) == 0
    assert load_dataset(command[-1]).object_counts().sum() >= 3


def test_a_useless_model_gets_a_check_and_a_training(trained, labels):
    def shift(content):
        for annotation in content["annotations"]:
            annotation["bbox"][1] += 0.8 * annotation["bbox"][3]

    advice = advice_on(trained, rewritten(labels, shift))
    assert list(advice) == ["Check the labels", "Train on photos like these"]
    assert main(advice["Check the labels"]) == main(advice["Train on photos like these"] + QUICK) == 0
    assert advice_on(trained, labels)["Train on photos like these"][-1].endswith("-new-2.exd")


def test_false_alarms_on_background_are_adapted_away(trained, labels):
    rewritten(labels, lambda content: content.update(annotations=[]))
    command = advice_on(trained, labels)["Teach it the background"]
    assert main(command) == 0
    before, after = (evaluate_model(model, labels) for model in (trained, command[-1]))
    # These "false alarms" are real objects, which give way slowly.
    assert after.evaluation.detections.confidence.sum() < 0.99 * before.evaluation.detections.confidence.sum()


def test_its_own_photos_are_no_test(trained, labels, capsys):
    own = scenes.write_coco(Path(FOLDER), range(40), classes=2, name="train.json")
    (command,) = advice_on(trained, own).values()
    assert f"WARNING: The model learned from {len(trained.photos)} of these 40" in capsys.readouterr().err
    assert "Not a fair test" in Path("report.html").read_text("utf-8")
    assert main(command) == 0 and "WARNING" not in capsys.readouterr().err
    labels.unlink()
    assert main(advice_on(trained, own)["Measure on photos that it has not seen"] + QUICK) == 0


def test_training_again_repeats_the_settings_and_takes_the_training_split(trained, labels):
    scenes.write_coco(Path(FOLDER), range(20), classes=2, name="train.json")
    training = trained.model.about["training"]
    settings = training["settings"] | {"aspects": [0.5, 1], "mirror": False, "refit": False, "seed": 10**7}
    training = training | {"settings": settings, "terms": "-it's $mine"}
    strict = edited(trained.model, about={"training": training})
    rewritten(labels, lambda content: content.update(annotations=content["annotations"][::2]))
    for data in (labels, FOLDER):
        command = advice_on(strict, data)["Label more, and train again"]
        assert "test.json" not in command[1] and "--effort" not in command
    assert main(command + QUICK) == 0
    again = exdet.load(command[-1]).model.about["training"]
    assert (again["terms"], again["settings"]) == ("-it's $mine", settings | {"effort": 0.01, "exemplars": 2})
    assert main(advice_in(Path(command[-1]).with_suffix(".html"))["Measure it on your test photos"]) == 0


def test_few_held_out_photos_ask_for_more(trained, labels):
    trained.save(MODEL)
    trained.save_report("other name.html")
    assert "First save" not in Path("other name.html").read_text("utf-8")
    command = advice_in("other name.html")["Measure on more photos"]
    assert main(command + QUICK) == 0
    assert exdet.load(command[-1]).model.about["training"]["validation"]["photos"] > len(trained.held_out)


def test_a_good_model_is_exported_and_made_faster(trained, labels, capsys, monkeypatch):
    def by_pixels(detector, frame, min_size, max_size):
        return detector(frame, min_size, max_size), (min_size or detector.min_size) ** -2

    monkeypatch.setattr("exdet_trainer.report.trials._timed", by_pixels)
    fine = exdet.Detector(with_min_size(trained.model, trained.finest_size))
    fine.save(MODEL)
    result = evaluate_model(f"./{MODEL}", labels)
    save_report("report.html", fine, replace(result, threshold=result.evaluation.overall.threshold_for_best_f1()))
    advice = advice_in("report.html")
    assert main(advice["Put it on your device"]) == 0 and list(Path(advice["Put it on your device"][-1]).glob("*.whl"))
    assert boxes_printed(advice["Make it faster"], capsys) == 2


def test_with_nothing_else_to_do_it_draws(trained, labels):
    rewritten(
        labels, lambda content: content.update(images=content["images"][:1], annotations=content["annotations"][:2])
    )
    (command,) = advice_on(trained, labels).values()
    assert main(command) == 0 and len(list(Path(command[-1]).iterdir())) == 1


def test_quoting_for_windows(monkeypatch):
    monkeypatch.setattr(commands.sys, "platform", "win32")
    words = [r"C:\photos\a.jpg", "a b&c", "it's $5"]
    assert commands.typed(words) == ["exdet", r"C:\photos\a.jpg", '"a b&c"', "'it''s $5'"]
