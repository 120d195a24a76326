"""The methods as whole detectors: trained, saved, loaded and run."""

import json

import numpy as np
import pytest

import exdet
import exdet_trainer
import scenes
from exdet.cli import main
from exdet.errors import ExdetError
from exdet.layout import Descriptor
from exdet_export.editing import edited
from exdet_trainer import Settings
from exdet_trainer.evaluation import evaluate_model

OPTIONS = {
    "mfec": "--method mfec --candidates 10 --weak-per-exemplar 12 --exemplars 6 --levels 1 --floating both",
    "sfec": "--method sfec --exemplars 12 --edge-reach 4 --validation-curve",
    "channel-trees": "--method channel-trees --exemplars 4 --no-refit",
}


@pytest.fixture(scope="module")
def models(synthetic_set, tmp_path_factory):
    folder = tmp_path_factory.mktemp("methods")
    for name, options in OPTIONS.items():
        assert not main(
            ["train", str(synthetic_set), "-o", str(folder / f"{name}.exd"), "--effort", "0.05", *options.split()]
        )
    return {name: folder / f"{name}.exd" for name in OPTIONS}


@pytest.mark.parametrize(
    ("name", "descriptor", "share"),
    [("mfec", "directions", 1), ("sfec", "edges", 1), ("channel-trees", "channels", 0)],
)
def test_each_method_detects_after_training_from_the_command_line(models, name, descriptor, share, tmp_path, capsys):
    unseen = scenes.write_coco(tmp_path, range(100, 115), classes=2, name="test.json")
    assert evaluate_model(models[name], unseen).evaluation.ap50 > 0.85
    capsys.readouterr()
    main(["info", str(models[name]), "--json"])
    facts = json.loads(capsys.readouterr().out)
    assert (facts["descriptor"], facts["exemplar_share"], facts["training"]["settings"]["method"]) == (
        descriptor,
        share,
        name,
    )


@pytest.mark.parametrize("name", ["mfec", "sfec"])
def test_detections_are_named_after_exemplars_of_their_class(models, name):
    detector = exdet.load(models[name])
    found = [detector(scenes.scene(seed, classes=2)[0]) for seed in range(100, 108)]
    class_ids, exemplars = (
        np.concatenate([getattr(each, field) for each in found]) for field in ("class_id", "exemplar_id")
    )
    assert set(class_ids) == {0, 1}
    np.testing.assert_array_equal(detector.model["stages"]["class_id"][exemplars], class_ids)


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("mfec", {"descriptor": 4}),
        ("mfec", {"descriptor": Descriptor.EDGES}),
        ("mfec", {"descriptor": Descriptor.LEARNED}),
        ("mfec", {"region_step": 0}),
        ("mfec", {"region_step": 1}),
        ("mfec", {"region_side": 9}),
        ("sfec", {"patch_width": 256}),
        ("sfec", {"angle_slope": -1}),
        ("sfec", {"edge_outlier": 129}),
    ],
)
def test_a_descriptor_that_does_not_fit_is_refused(models, name, header):
    with pytest.raises(ExdetError, match="not a valid model"):
        edited(exdet.load(models[name]).model, **header)


@pytest.mark.parametrize(
    ("section", "field", "value"),
    [
        ("stages", "parent", 100),
        ("stages", "parent", -2),
        ("stages", "nearest", -1),
        ("stages", "vote", -1),
        ("measures", "in_prototype", 2),
        ("nodes", "measure", 0),  # another stage's, which a candidate may not have met
    ],
)
def test_a_stage_that_points_astray_is_refused(models, section, field, value):
    model = exdet.load(models["mfec"]).model
    records = model[section].copy()
    records[field][-1] = value
    with pytest.raises(ExdetError, match="not a valid model"):
        edited(model, {section: records})


@pytest.mark.parametrize("wanted", [{"recall": 0.5}, {"false_alarms": 0.25}])
def test_the_threshold_follows_a_wanted_recall_or_rate_of_false_alarms(tmp_path, wanted):
    path = scenes.write_coco(tmp_path, range(40))
    labels = json.loads(path.read_text())
    del labels["annotations"][::4]  # these objects will count as false alarms
    path.write_text(json.dumps(labels))
    weak = {"method": "channel-trees", "exemplars": 1, "effort": 0.01, "validation": 0.4}
    model = exdet_trainer.train(path, progress=False, **weak, **wanted)
    found = [model(photo.read()) for photo in model.held_out]
    curve = exdet_trainer.evaluation.evaluate(model.held_out, found, model.class_names).overall
    if "recall" in wanted:
        assert 0.5 <= curve.recall[-1] < 0.6
    else:
        assert 0.15 < curve.false_per_image[-1] <= 0.25


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "hog"}, "one of default, mfec"),
        ({"levels": 1.5}, "whole number from 0 to 4"),
        ({"miss_weight": float("nan")}, "number from 0 to 1"),
        ({"method": "mfec", "boosting": "real"}, "choose inner_weights 'outer'"),
        ({"method": "sfec", "tests": "values"}, "no plain values"),
        ({"method": "sfec", "levels": 1}, "saves nothing"),
        ({"method": "channel-trees", "levels": 1}, "forks on distances"),
        ({"edge_reach": 3}, "only to edge maps"),
    ],
)
def test_choices_that_cannot_work_are_refused(settings, message):
    with pytest.raises(ExdetError, match=message):
        Settings(**settings)
