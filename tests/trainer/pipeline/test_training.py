import json
import re
import signal
import subprocess
import sys
import time
from dataclasses import fields

import cv2
import numpy as np
import pytest

import exdet
import exdet_trainer
import scenes
from exdet.cli import main
from exdet_trainer import workers
from exdet_trainer.channels import proposer as channels
from exdet_trainer.data.provenance import fingerprint
from exdet_trainer.evaluation import evaluate_model
from exdet_trainer.geometry import iou
from exdet_trainer.options.methods import Method
from exdet_trainer.pipeline import run

QUICK = {"effort": 0.02, "progress": False}


def edited(label_file, folder, change):
    """A copy of a COCO file, pointing at the same pictures, after `change` has worked on it."""
    coco = json.loads(label_file.read_text())
    for image in coco["images"]:
        image["file_name"] = str(label_file.parent / image["file_name"])
    change(coco)
    (folder / "labels.json").write_text(json.dumps(coco))
    return folder / "labels.json"


def test_each_unseen_object_gets_one_box_of_its_class_and_shape(trained):
    right = extra = 0
    for seed in range(100, 130):
        image, boxes, class_ids = scenes.scene(seed, classes=2)
        found = trained(image)
        fits = (iou(boxes[:, None], found.xyxy) > 0.7) & (class_ids[:, None] == found.class_id)
        right, extra = right + fits.any(axis=1).sum(), extra + len(found) - fits.any(axis=1).sum()
    assert right >= 57
    assert extra <= 3


def test_a_detection_names_a_labelled_box_of_its_own_class(trained):
    photos = {fingerprint(photo): photo for photo in trained.photos}
    found = trained(scenes.scene(101, classes=2, width=640, objects=4)[0])
    assert len(found) >= 3
    for class_id, exemplar_id in zip(found.class_id, found.exemplar_id, strict=True):
        origin = trained.model.about["exemplars"][exemplar_id]
        photo = photos[origin["fingerprint"]]
        assert photo.class_ids[photo.boxes.tolist().index(origin["box"])] == class_id


def test_the_model_holds_no_absolute_path(trained, synthetic_set):
    assert str(synthetic_set.parent).encode() not in trained.model.content.tobytes()


@pytest.mark.parametrize(("proposer", "stop"), [("cascade", (1, 1)), ("channels", (1, 0)), ("channels", (2, 1))])
def test_the_seed_decides_the_file_whatever_the_cores_and_stops(synthetic_set, tmp_path, monkeypatch, proposer, stop):
    monkeypatch.setitem(QUICK, "proposer", proposer)
    monkeypatch.setattr(channels, "ROUND_PICTURES", channels.LEAST_PICTURES // 2)
    whole = exdet_trainer.train(synthetic_set, **QUICK).model.content.tobytes()
    monkeypatch.setattr(workers, "core_count", lambda: 3)
    learn, checkpoint = run.Run.learn_round, tmp_path / "state"

    def stopping(self):
        if (self.proposer.rounds_done, self.rounds_done) == stop:
            raise KeyboardInterrupt
        learn(self)

    for resume in (False, True):
        with monkeypatch.context() as patch, pytest.raises(exdet_trainer.Interrupted):
            patch.setattr(run.Run, "learn_round", stopping)
            exdet_trainer.train(synthetic_set, checkpoint=checkpoint, resume=resume, **QUICK)
    with pytest.raises(exdet.ExdetError, match="seed 0, not 1"):
        exdet_trainer.train(synthetic_set, checkpoint=checkpoint, resume=True, seed=1, **QUICK)
    other = edited(synthetic_set, tmp_path, lambda coco: coco["annotations"].pop())
    with pytest.raises(exdet.ExdetError, match="other data"):
        exdet_trainer.train(other, checkpoint=checkpoint, resume=True, **QUICK)
    resumed = exdet_trainer.train(synthetic_set, checkpoint=checkpoint, resume=True, **QUICK)
    assert resumed.model.content.tobytes() == whole

    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    with pytest.raises(exdet.ExdetError, match="not a whole checkpoint"):
        exdet_trainer.train(synthetic_set, checkpoint=checkpoint, resume=True, **QUICK)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send one process a Ctrl-C")
def test_ctrl_c_leaves_a_usable_model_and_spares_the_finished_one(synthetic_set, tmp_path):
    output = tmp_path / "m.exd"
    output.write_bytes(b"finished earlier")
    command = [sys.executable, "-m", "exdet", "train", synthetic_set, "-o", output, "--effort", "0.1", "--force"]
    process = subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    while not (tmp_path / "m.checkpoint").exists() and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    messages = process.communicate()[1]
    assert process.returncode == 130
    assert "--resume" in messages
    assert "Traceback" not in messages
    assert output.read_bytes() == b"finished earlier"
    image, boxes, _ = scenes.scene(100, classes=2)
    assert iou(boxes[:, None], exdet.load(tmp_path / "m.partial.exd")(image).xyxy).max() > 0.6


@pytest.mark.parametrize("count", [1, 5])
def test_too_little_data_is_refused_with_the_minimum(synthetic_set, tmp_path, capsys, count):
    few = edited(synthetic_set, tmp_path, lambda coco: coco.update(annotations=coco["annotations"][:count]))
    assert main(["train", str(few), "-o", str(tmp_path / "m.exd")]) == 1
    assert "at least 10 labelled objects" in capsys.readouterr().err


def test_the_least_data_trains(tmp_path):
    model = exdet_trainer.train(scenes.write_coco(tmp_path, range(5)), **QUICK)
    image, boxes, _ = scenes.scene(100)
    assert iou(boxes[:, None], model(image).xyxy).max() > 0.6


def test_labels_that_miss_their_objects_give_a_warning(synthetic_set, tmp_path):
    def shuffle(coco):
        rng = np.random.default_rng(0)
        for annotation in coco["annotations"]:
            annotation["bbox"] = [int(rng.integers(260)), int(rng.integers(180)), 60, 60]

    assert "learned next to nothing" in exdet_trainer.train(edited(synthetic_set, tmp_path, shuffle), **QUICK).verdict()


@pytest.mark.parametrize("proposer", ["cascade", "channels"])
def test_odd_boxes_do_not_stop_training(synthetic_set, tmp_path, proposer):
    def add_odd(coco):
        for box in ([5, 5, 4, 10], [-30, 200, 80, 80], [0, 100, 320, 6], [0, 0, 320, 240]):
            coco["annotations"].append({"id": len(coco["annotations"]), "image_id": 3, "category_id": 0, "bbox": box})

    model = exdet_trainer.train(edited(synthetic_set, tmp_path, add_odd), proposer=proposer, **QUICK)
    # One tiny box does not make every frame slow.
    assert model.min_size > 40 if proposer == "cascade" else model.classifier.proposer.shrink > 0.8
    assert model.validation.ap50 > 0.7


@pytest.mark.parametrize("shape", [(28, 66, 3), (8, 8, 3), (200, 200, 3)])
def test_crops_train_with_hardly_any_background(tmp_path, shape):
    rng = np.random.default_rng(0)
    (tmp_path / "pos").mkdir(), (tmp_path / "neg").mkdir()
    for index in range(20):
        crop = scenes.background(rng, 48, 48)
        scenes.draw_object(crop, 0, (0, 0, 48, 48), rng)
        cv2.imwrite(str(tmp_path / "pos" / f"{index}.png"), crop)
    flat = shape[0] == 200
    cv2.imwrite(
        str(tmp_path / "neg" / "0.png"),
        np.full(shape, 128, np.uint8) if flat else rng.integers(0, 256, shape, np.uint8),
    )
    image = np.full((120, 160, 3), 128, np.uint8)
    scenes.draw_object(image, 0, (50, 30, 100, 80), rng)
    best = exdet_trainer.train(tmp_path, **QUICK)(image, threshold=0).xyxy[0]
    assert iou(best, np.array([50, 30, 100, 80])) > 0.6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--effort", "0"], "effort is 0.0"),
        (["--effort", "nan"], "effort is nan"),
        (["--resume"], "no checkpoint"),
        (["--min-size", "500", "--effort", "0.02"], "--min-size"),
        (["--recall", "0.9", "--false-alarms", "1"], "only one"),
    ],
)
def test_wrong_options_are_named(synthetic_set, tmp_path, capsys, options, message):
    assert main(["train", str(synthetic_set), "-o", str(tmp_path / "m.exd"), *options]) == 1
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "m.exd").exists()


def test_real_cars_from_crops(real_data):
    model = exdet_trainer.train(real_data / "uiuc_cars" / "train.json", effort=0.1, progress=False)
    assert evaluate_model(model, real_data / "uiuc_cars" / "test.json").evaluation.ap50 > 0.9


def test_a_shape_without_examples_proposes_nothing(synthetic_set):
    model = exdet_trainer.train(synthetic_set, aspects=(0.5, 1, 8), **QUICK)
    found = model(scenes.scene(100, classes=2)[0], threshold=0)
    widths, heights = (found.xyxy[:, 2:] - found.xyxy[:, :2]).T
    assert len(found) >= 2
    assert (widths / heights).max() < 4


def test_with_no_photo_to_spare_the_model_says_that_it_is_unmeasured(tmp_path):
    def a_class_a_photo(coco):
        coco["categories"] = [{"id": image["id"], "name": f"kind {image['id']}"} for image in coco["images"]]
        for annotation in coco["annotations"]:
            annotation["category_id"] = annotation["image_id"]

    labels = edited(scenes.write_coco(tmp_path, range(5)), tmp_path, a_class_a_photo)
    model = exdet_trainer.train(labels, recall=0.9, **QUICK)
    assert model.threshold < 0.9
    assert "unmeasured" in model.verdict()
    model.save_report(tmp_path / "report.html")
    assert "kind 4" in (tmp_path / "report.html").read_text()


def test_help_gives_the_everyday_options_first_and_the_papers_apart(capsys):
    with pytest.raises(SystemExit):
        main(["train", "--help"])
    usage, _, _, first, *_, papers = re.split(r"\n\n(?=\S)", capsys.readouterr().out)
    listed = [re.findall(r"^  (?:-\w.*?)?(--[\w-]+)", group, re.MULTILINE) for group in (first, papers)]
    assert "--" not in usage
    assert {"--output", "--negatives", "--effort"} <= set(listed[0])
    assert len(listed[0]) <= 10
    assert listed[1] == [f"--{field.name.replace('_', '-')}" for field in fields(Method)]
