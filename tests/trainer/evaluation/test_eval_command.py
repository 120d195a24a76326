import json

import numpy as np
import pytest

import exdet
from exdet.cli import main
from exdet.detections import Detections
from exdet.errors import ExdetError
from exdet_trainer.evaluation import evaluate_model
from trainer.data import label_writers as writers


class FixedDetector:
    """Reports, as its last class, a box where one of the scenes has a cone."""

    threshold, min_size = 0.5, 24

    def __init__(self, *class_names):
        self.class_names = class_names

    def __call__(self, frame, *, threshold, **options):
        assert (frame.shape, threshold) == ((100, 200, 3), 0)
        class_id = np.int32([len(self.class_names) - 1])
        return Detections(np.float32([[10, 20, 30, 90]]), np.float32([0.75]), class_id, class_id)


@pytest.fixture
def run_eval(tmp_path, monkeypatch):
    monkeypatch.setattr(exdet, "load", lambda name: FixedDetector("bird", "CONE"))
    labels = writers.coco(tmp_path)
    return lambda *options: main(["eval", "model.exd", str(labels), *map(str, options)])


def test_classes_are_matched_by_name(run_eval, capsys):
    assert run_eval() == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "CONE 2 16.7 16.7 92.6 0.0 33.3 50.0 0.667" in lines
    assert "bird 0 - - - - - - 0.000" in lines
    assert "not measured, as the model has no such class: stop sign" in lines


def test_json_and_saved_detections(run_eval, tmp_path, capsys):
    assert run_eval("--json", "--save-detections", tmp_path / "found.json") == 0
    assert json.loads(capsys.readouterr().out)["ap50"] == 16.7
    expected = [{"image_id": n, "category_id": 5, "bbox": [10, 20, 20, 70], "score": 0.75} for n in (10, 11, 12)]
    assert json.loads((tmp_path / "found.json").read_text()) == expected


def test_the_labels_are_not_overwritten(run_eval, tmp_path, capsys):
    assert run_eval("--save-detections", tmp_path / "annotations/instances.json") == 1
    assert "one of the input files" in capsys.readouterr().err


def test_one_class_is_matched_with_one_class_of_any_name(tmp_path):
    writers.opencv(tmp_path)
    result = evaluate_model(FixedDetector("cone"), tmp_path)
    assert result.evaluation.overall.at(0.5).recall == pytest.approx(1 / 3)
    assert "the model's only class, cone, is taken for the data's object" in result.dataset.notes
    assert result.coco_results()[0]["image_id"] == "img/café 1.jpg"


def test_other_classes_are_refused(tmp_path):
    with pytest.raises(ExdetError, match="the model finds face, but the data has cone, stop sign"):
        evaluate_model(FixedDetector("face"), writers.coco(tmp_path))
