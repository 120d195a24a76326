"""The command, the file that it writes, and what it refuses."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest

from exdet import ExdetError
from exdet.cli import main
from exdet_export.graph import export_onnx, fit, judge, nms
from exdet_export.graph.cascade import cells
from exdet_export.graph.descriptor import patch
from exdet_trainer import train
from scenes import scene


@pytest.fixture
def model_file(trained, tmp_path):
    trained.save(tmp_path / "model.exd")
    return tmp_path / "model.exd"


def operators(graph):
    for node in graph.node:
        yield node.domain, node.op_type
        for attribute in node.attribute:
            yield from operators(attribute.g)


def test_the_command_writes_a_standard_graph_that_describes_itself(trained, model_file, tmp_path, capsys):
    path = tmp_path / "new" / "model.onnx"
    options = ["--size", "320x240", "--min-size", "50", "--threshold", "0.25"]
    assert main(["export", str(model_file), "--to", "onnx", "-o", str(path), *options]) == 0
    assert capsys.readouterr().out == f"{path}\n"
    graph = onnx.load(path)
    onnx.checker.check_model(graph, full_check=True)
    assert (graph.ir_version, [(each.domain, each.version) for each in graph.opset_import]) == (8, [("", 17)])
    assert {domain for domain, _ in operators(graph.graph)} == {""}
    assert {entry.key: json.loads(entry.value) for entry in graph.metadata_props} == {
        "class_names": ["ring", "tower"],
        "size": [320, 240],
        "min_size": 50,
        "max_size": None,
        "threshold": 0.25,
        "channel_order": "bgr",
    }
    frame = scene(100, 2)[0]
    found = trained(frame, min_size=50, threshold=0.25)
    boxes, scores, class_ids = onnxruntime.InferenceSession(path).run(None, {"image": frame})
    assert len(found) > 0
    assert (boxes.tolist(), scores.tolist()) == (found.xyxy.tolist(), found.confidence.tolist())
    assert (class_ids.dtype, class_ids.tolist()) == (np.int64, found.class_id.tolist())


def test_the_person_graph_is_small(tmp_path):
    assert export_onnx("pedestrian", tmp_path / "person.onnx").stat().st_size <= 500_000


@pytest.mark.parametrize(
    ("module", "name", "wrong"),
    [
        (cells, "CELL_NOISE", 1),
        (patch, "COLOUR_GAIN", 25),
        (judge, "MAX_BOX_DELTA", 50),
        (nms, "SAME_BOX_IOU", 500),
        (fit, "BOX_SHIFT", 3),
    ],
)
def test_a_slip_in_any_step_is_caught_and_the_old_file_kept(monkeypatch, tmp_path, module, name, wrong):
    monkeypatch.setattr(module, name, wrong)
    path = tmp_path / "person.onnx"
    path.write_text("old")
    with pytest.raises(ExdetError, match="differ from exdet's, so nothing was written"):
        export_onnx("pedestrian", path, size=(320, 240))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_sfec_is_refused_with_the_reason(synthetic_set, tmp_path):
    detector = train(synthetic_set, method="sfec", effort=0.02, exemplars=2, candidates=4, progress=False)
    with pytest.raises(ExdetError, match=r"SFEC .* no distance transform"):
        export_onnx(detector, tmp_path / "sfec.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--size 640x4097", "each from 1 to 4096"),
        ("--size 5000x480", "each from 1 to 4096"),
        ("--size 16x12", "could never find an object"),
        ("--min-size 0", "min_size is 0"),
        ("--min-size 60 --max-size 50", "under min_size"),
        ("--threshold 1.5", "threshold is 1.5"),
        ("--threshold nan", "threshold is nan"),
        ("-o model.exd/", "cannot write"),
        ("-o model.exd", "the name of an exdet model"),
        ("--to pi9", "choose onnx, web or one of pi-zero2"),
        ("--to pi4 --threshold 0", "only --to onnx takes --threshold"),
    ],
)
def test_bad_options_get_one_line_and_no_file(model_file, tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    before = model_file.read_bytes()
    assert main(["export", "model.exd", "--to", "onnx", "-o", "out", *options.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]
