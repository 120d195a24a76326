"""Files that exdet 0.1.0 wrote keep working. Never make them again with a later version.

They were trained at effort 0.05 on `0.1.0/photos`, which are `scenes` in a few flat colours. `adapted` is `default`
adapted to a photo with an object left unlabelled, and the checkpoint is that of `default` after its first round.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import exdet
import exdet_trainer
from exdet.cli import main
from exdet.images import read_image
from exdet_export.graph import export_onnx
from exdet_trainer.adaptation import adapt
from exdet_trainer.data import load_dataset, split_validation
from exdet_trainer.evaluation import evaluate_model
from exdet_trainer.pipeline.checkpoint import _digest
from service.rig import write_clip

FILES = Path(__file__).parent / "0.1.0"
TRAIN, TEST = FILES / "photos/train.json", FILES / "photos/test.json"
DETECTIONS = json.loads((FILES / "detections.json").read_text())  # photo, edges, confidence, class and exemplar
PHOTOS = {number: read_image(FILES / f"photos/{number}.png") for number in (100, 101, 102)}


def rows_of(detect):
    found = {number: np.column_stack(detect(photo)).tolist() for number, photo in PHOTOS.items()}
    return [[number, *row] for number, rows in found.items() for row in rows]


@pytest.mark.parametrize("name", DETECTIONS)
def test_a_model_gives_the_same_detections(name):
    def detect(photo):
        found = exdet.load(FILES / f"{name}.exd")(photo, threshold=0)
        return found.xyxy, found.confidence, found.class_id, found.exemplar_id

    assert rows_of(detect) == DETECTIONS[name]


@pytest.mark.parametrize("name", ["default", "adapted", "mfec"])
def test_its_onnx_graph_does_too(name, tmp_path):
    graph = export_onnx(FILES / f"{name}.exd", tmp_path / "graph.onnx", size=(256, 256), threshold=0)
    session = onnxruntime.InferenceSession(graph)
    assert rows_of(lambda photo: session.run(None, {"image": photo})) == [row[:-1] for row in DETECTIONS[name]]


@pytest.mark.parametrize("name", DETECTIONS)
def test_info_reads_it(name, capsys):
    assert not main(["info", str(FILES / f"{name}.exd"), "--json"])
    facts = json.loads(capsys.readouterr().out)
    assert (facts["class_names"], facts["training"]["exdet"]) == (["ring", "tower"], "0.1.0")
    assert all(exemplar["photo"].endswith(".png") for exemplar in facts["exemplars"])


def test_it_can_be_adapted():
    assert adapt(FILES / "default.exd", TEST).after.evaluation.ap50 > 0.9


def test_a_checkpoint_resumes(tmp_path):
    """Another processor rounds the second round differently, so only what the checkpoint holds is compared exactly."""
    checkpoint = shutil.copy(FILES / "default.checkpoint", tmp_path)
    resumed = exdet_trainer.train(TRAIN, effort=0.05, exemplars=8, checkpoint=checkpoint, resume=True, progress=False)
    unbroken = exdet.load(FILES / "default.exd")
    np.testing.assert_array_equal(resumed.model["stumps"], unbroken.model["stumps"])
    assert evaluate_model(resumed, TEST).evaluation.ap50 > 0.9
    with np.load(checkpoint) as now, np.load(FILES / "default.checkpoint") as before:
        assert (before["counts"][0], now["counts"][0]) == (1, 2)
        assert np.corrcoef(now["parameters2"].ravel(), before["parameters2"].ravel())[0, 1] > 0.8


def test_a_checkpoint_knows_its_labelled_video(tmp_path):
    """By the digest that 0.1.0 wrote into one for these photos as a lossless clip."""
    labels = json.loads(TRAIN.read_text())
    write_clip(tmp_path / "clip.mkv", [read_image(TRAIN.parent / image["file_name"]) for image in labels["images"]])
    labels["images"] = [image | {"file_name": "clip.mkv"} for image in labels["images"]]
    (tmp_path / "train.json").write_text(json.dumps(labels))
    photos, held_out = split_validation(load_dataset(tmp_path / "train.json"), 0.12, seed=0)
    assert _digest([*photos, *held_out]) == "61c3cfa6ef4a1779014e4074ac51d479b0aadd367459cf88f1f5922d247dba2e"
