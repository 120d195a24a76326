"""A program that follows the manual of exdet 0.1.0 keeps working: its names, options, settings and C declarations."""

import inspect
import json
import pkgutil
import re
from dataclasses import fields
from pathlib import Path

import pytest

import exdet_trainer
from exdet.cli import main
from exdet.service.settings import Settings as ServiceSettings
from exdet_export.bundle.header import c_header
from exdet_trainer.data import load_dataset
from exdet_trainer.evaluation import evaluate_model

FILES = Path(__file__).parent / "0.1.0"
NAMES = json.loads((FILES / "names.json").read_text())
# Parameters that may be given in this order, then those that are given by name.
SIGNATURES = {
    "exdet:load": ("model", ""),
    "exdet:Detector.__call__": ("self frame min_size max_size threshold", "order threads"),
    "exdet:Detector.save": ("self path", ""),
    "exdet_export.bundle:export_bundle": ("model target folder", ""),
    "exdet_export.graph:export_onnx": ("model path", "size min_size max_size threshold"),
    "exdet_trainer:train": ("data", "negatives exif checkpoint resume progress"),
    "exdet_trainer:Interrupted": ("model", ""),
    "exdet_trainer:CropClassifier.fit": ("self X y", ""),
    "exdet_trainer:CropClassifier.predict": ("self X", ""),
    "exdet_trainer:CropClassifier.decision_function": ("self X", ""),
    "exdet_trainer:CropClassifier.staged_decision_function": ("self X", ""),
    "exdet_trainer.adaptation:adapt": ("model data", "negatives exif min_size seed"),
    "exdet_trainer.adaptation:Adapted.verdict": ("self", ""),
    "exdet_trainer.data:load_dataset": ("", "negatives"),
    "exdet_trainer.data:split_validation": ("dataset", "share seed"),
    "exdet_trainer.evaluation:evaluate": ("photos detections class_names", ""),
    "exdet_trainer.evaluation:evaluate_model": ("model data", ""),
    "exdet_trainer.report:save_report": ("path detector result", ""),
}


@pytest.mark.parametrize("name", SIGNATURES)
def test_python_functions(name):
    ordered, named = map(str.split, SIGNATURES[name])
    parameters = inspect.signature(pkgutil.resolve_name(name)).parameters
    assert list(parameters)[: len(ordered)] == ordered
    assert set(named) <= parameters.keys()


def test_python_attributes(trained):
    dataset = load_dataset(FILES / "photos/test.json")
    photo, evaluation = dataset.photos[0], evaluate_model(trained, dataset).evaluation
    thresholds = "threshold_for_best_f1 threshold_for_recall threshold_for_false_alarms"
    for value, names in [
        (trained, "class_names min_size threshold finest_size validation verdict save_report"),
        (trained(photo.read(shrink=1)), "xyxy confidence class_id exemplar_id __len__ __getitem__"),
        (dataset, "summary"),
        (photo, "boxes class_ids ignore"),
        (evaluation, "ap50 lamr recall_at curves detections"),
        (evaluation.overall, f"confidence precision recall false_per_image {thresholds}"),
        (evaluation.objects, "confidence missed"),
    ]:
        assert set(names.split()) <= set(dir(value))
    assert "box" in trained.model.about["exemplars"][0]


@pytest.mark.parametrize("command", NAMES["options"])
def test_options(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert set(NAMES["options"][command].split()) <= set(re.findall(r"-[\w-]+", capsys.readouterr().out))


def test_training_options_are_keywords_too():
    options = {option[2:].replace("-", "_") for option in NAMES["options"]["train"].split() if option[1] == "-"}
    keywords = {option for option in options if not option.startswith("no_")} - {"help", "output", "from"}
    own = inspect.signature(exdet_trainer.train).parameters
    assert keywords <= {*own, *(field.name for field in fields(exdet_trainer.Settings))}


def test_settings_keys():
    assert set(NAMES["settings"].split()) <= {field.name for field in fields(ServiceSettings)}


def declarations(header):
    """Each constant, struct and prototype, without comments or layout."""
    code = re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)
    kinds = r"#define \w+ \d+|EXDET_\w+ = -?\d+|typedef struct \{.*?\} \w+|int64_t exdet_.*?;"
    return {" ".join(each.split()) for each in re.findall(kinds, code, re.DOTALL)}


def test_the_c_header():
    released = declarations((FILES / "exdet.h").read_text())
    assert len(released) == 34
    assert released <= declarations(c_header())
