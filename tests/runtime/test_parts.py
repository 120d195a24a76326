"""A model of several parts finds what they find alone."""

import json

import numpy as np
import pytest

from exdet import Detector, ExdetError
from exdet.cli import main
from exdet.clutter import clutter
from exdet.layout import CONFIDENCE_UNITS, MAX_PARTS, Descriptor
from exdet.model import Model
from exdet_export.editing import edited, joined
from exdet_export.graph import export_onnx
from export.graph.random_models import KINDS, random_detector, random_model
from runtime.bounds import sealed
from scenes import scene

SMALL = random_model(2, Descriptor.DIRECTIONS, "cascade")


@pytest.fixture(scope="module")
def extended(person, trained):
    return Detector(joined([edited(person.model, threshold=CONFIDENCE_UNITS // 8), trained.model]))


def rows(found):
    return np.c_[found.xyxy, found.confidence, found.class_id, found.exemplar_id]


@pytest.mark.parametrize("options", [{}, {"threads": 3}, {"min_size": 20, "max_size": 40}, {"threshold": 0.5}])
def test_the_boxes_are_those_of_the_parts_by_confidence(options):
    classes = set()
    for seed in range(6):
        detector, frame = random_detector(seed, *KINDS["parts"]), clutter(seed, 120, 90)
        alone, offsets = [], np.zeros(7)
        for part in detector.model.parts:
            alone.append(rows(Detector(part)(frame, **options)) + offsets)
            offsets[5:] += part.header["classes"], part.header["stages"]
        expected = np.concatenate(alone)
        for each in (detector, *[detector.for_frames(120, 90)] * ("min_size" not in options)):
            assert np.array_equal(rows(each(frame, **options)), expected[np.argsort(-expected[:, 4], kind="stable")])
        classes |= set(expected[:, 5])
    assert len(classes) > 4


def test_parts_come_out_as_they_went_in():
    parts = [random_model(seed, Descriptor.LEARNED, "channels") for seed in range(MAX_PARTS)]
    assert [part.content.tobytes() for part in Model.join(parts).parts] == [part.content.tobytes() for part in parts]


def test_one_threshold_keeps_what_each_parts_own_did(extended, trained):
    assert extended.threshold == 0.125 and extended.class_names[1:] == trained.class_names
    for seed in range(100, 110):
        frame = scene(seed, 2)[0]
        found = extended(frame)
        assert len(found) and found[found.class_id > 0].xyxy == pytest.approx(trained(frame).xyxy, abs=0.5)
    table, moved = trained.model["confidence"], extended.model.parts[1]["confidence"]
    assert np.interp(trained.threshold * CONFIDENCE_UNITS, table, moved) / CONFIDENCE_UNITS == pytest.approx(
        0.125, 0.05
    )


def holding(content, names=SMALL.class_names):
    about = {"class_names": SMALL.class_names + names, "exemplars": SMALL.about["exemplars"] * 2}
    return edited(SMALL, {"parts": np.frombuffer(content, np.uint8)}, about)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Model.join([SMALL] * (MAX_PARTS + 1)),
        lambda: Model.join([SMALL, edited(SMALL, threshold=5)]),
        lambda: Model.join([SMALL, Model.join([SMALL, SMALL])]),
        lambda: holding(SMALL.content.tobytes()[:-16]),
        lambda: holding(SMALL.content.tobytes() + bytes(16)),
        lambda: holding(sealed(SMALL.content.tobytes()[:160])),
        lambda: holding(bytes(400)),
    ],
    ids=["too many", "another threshold", "nested", "cut", "padded", "only a header", "zeros"],
)
def test_unsound_parts_are_refused(make):
    with pytest.raises(ExdetError, match="out of range"):
        make()


def test_the_text_must_name_the_parts_classes():
    assert len(holding(SMALL.content.tobytes()).parts) == 2
    with pytest.raises(ExdetError, match="description is damaged"):
        holding(SMALL.content.tobytes(), ["other"] * len(SMALL.class_names))


def test_info_and_bench_tell_of_each_part(extended, tmp_path, capsys):
    extended.save(path := tmp_path / "both.exd")
    assert main(["info", str(path)]) == 0 and "part 2      ring, tower" in capsys.readouterr().out
    assert main(["info", str(path), "--json"]) == 0
    facts, found = json.loads(capsys.readouterr().out), extended(scene(100, 2)[0])
    classes = {each["id"]: each["class"] for each in facts["exemplars"]}
    assert [classes[each] for each in found.exemplar_id] == found.labels
    assert facts["added"][0]["class_names"] == ["ring", "tower"]
    assert main(["bench", str(path)]) == 0 and "; ring, tower " in capsys.readouterr().out


def test_a_graph_leaves_out_a_part_that_its_frames_are_too_small_for(extended, tmp_path):
    assert extended.model.parts[0].header["min_size"] > 80
    assert export_onnx(extended, tmp_path / "small.onnx", size=(120, 80)).exists()  # it is checked on the way
