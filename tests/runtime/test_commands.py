"""`exdet detect`, `info` and `bench`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from exdet.abi import Step
from exdet.cli import SUMMARIES, main
from exdet.model import Model
from scenes import scene


@pytest.fixture(scope="module")
def model(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "shapes.exd"
    trained.save(path)
    return path


@pytest.fixture
def pictures(tmp_path):
    paths = [tmp_path / "my pictures" / name for name in ("a.png", "café/a.png", "z.PNG")]
    for seed, path in enumerate(paths, 100):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(cv2.imencode(".png", scene(seed, 2)[0])[1])
    return paths


@pytest.fixture
def exdet(capsys):
    def run(*words, status=0):
        assert main([*map(str, words)]) == status
        return capsys.readouterr()

    return run


def test_detect_prints_the_python_calls_boxes(exdet, model, trained, pictures):
    output = exdet("detect", model, pictures[0].parent, "--json", "--threshold", 0.1, "--min-size", 40)
    assert "40 px tall or more" in output.err
    records = [*map(json.loads, output.out.splitlines())]
    assert [record["file"] for record in records] == [*map(str, pictures)]
    for seed, record in enumerate(records, 100):
        found = trained(scene(seed, 2)[0], 40, threshold=0.1)
        assert [each["xyxy"] for each in record["detections"]] == found.xyxy.tolist() != []
        assert [each["class"] for each in record["detections"]] == [trained.class_names[i] for i in found.class_id]


def test_the_table(exdet, model, trained, pictures):
    heading, best, *_ = exdet("detect", model, pictures[0]).out.splitlines()
    found = trained(scene(100, 2)[0])
    assert heading.split()[:3] == ["class", "confidence", "left"]
    assert [*map(float, best.split()[1:6])] == pytest.approx([found.confidence[0], *found.xyxy[0]], abs=0.5)


def test_drawing_keeps_the_folders_and_never_replaces_a_picture(exdet, model, pictures):
    folder = pictures[0].parent
    for _ in range(2):  # the second run must not read the first one's copies
        exdet("detect", model, folder, "--draw", folder / "out")
    copies = sorted(path for path in (folder / "out").rglob("*") if path.is_file())
    assert copies == [folder / "out" / path.relative_to(folder) for path in pictures]
    assert 0 < (cv2.imread(str(copies[0])) != scene(100, 2)[0]).mean() < 0.2
    assert "would replace the input" in exdet("detect", model, pictures[0], "--draw", folder, status=1).err
    assert (cv2.imread(str(pictures[0])) == scene(100, 2)[0]).all()


def test_a_video_is_numbered_by_frame(exdet, model, tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (320, 240))
    for seed in range(100, 104):
        video.write(scene(seed, 2)[0])
    video.release()
    records = [*map(json.loads, exdet("detect", model, tmp_path / "clip.avi", "--json").out.splitlines())]
    assert [record["frame"] for record in records] == [0, 1, 2, 3]
    assert any(record["detections"] for record in records)


def test_a_bad_picture_does_not_stop_the_others(exdet, model, pictures):
    pictures[1].write_bytes(pictures[1].read_bytes()[:300])
    output = exdet("detect", model, pictures[0].parent, "--json", status=1)
    assert len(output.out.splitlines()) == 2
    assert f"{pictures[1]} is not a whole picture" in output.err
    assert "1 of 3 files" in output.err


def test_pictures_past_the_limits_are_named_and_passed_over(exdet, model, pictures):
    pictures[0].write_bytes(cv2.imencode(".png", np.zeros((1, 40000), np.uint8))[1])
    os.truncate(pictures[1], 2**30 + 1)
    output = exdet("detect", model, pictures[0].parent, "--json", status=1)
    assert f"{pictures[0]} is too large" in output.err
    assert f"{pictures[1]} is over 1 GiB" in output.err
    assert json.loads(output.out)["file"] == str(pictures[2])


def test_a_long_class_name_keeps_the_columns(exdet, trained, pictures, tmp_path):
    header, about = trained.model.header, {**trained.model.about, "class_names": ["ring", "a tower with five bands"]}
    Model.assemble({**header, "checksum": 0}, trained.model.sections, about).save(tmp_path / "long.exd")
    heading, *rows = exdet("detect", tmp_path / "long.exd", pictures[0].parent).out.splitlines()
    assert {row.index(str(tmp_path)) for row in rows} == {heading.index("file")}
    heading, *rows = exdet("info", tmp_path / "long.exd").out.split("\n\n")[1].splitlines()
    assert {row.index("[") for row in rows} == {heading.index("box")}


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_standard_output_is_named(model):
    with Path("/dev/full").open("w") as full:
        result = subprocess.run([sys.executable, "-m", "exdet", "info", model], stdout=full, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (1, b"exdet: no space is left for standard output; free some\n")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["detect", "nobody", "."], "cannot read the model nobody"),
        (["detect", "person", "none.jpg"], "none.jpg does not exist"),
        (["detect", "person", "two\nlines.jpg"], r"two\nlines.jpg does not exist"),
        (["detect", "person", "."], "holds no pictures"),
        (["detect", "person", ".", "--threshold", "50"], "from 0 to 1"),
        (["info", __file__], "not an exdet model"),
        (["bench", "person", "none.jpg"], "cannot read none.jpg"),
        (["bench", "person", "--threads", "0"], "threads is 0"),
    ],
)
def test_a_mistake_gets_one_line(exdet, words, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (line,) = exdet(*words, status=1).err.splitlines()
    assert message in line


def test_info(exdet, model, trained):
    facts = json.loads(exdet("info", model, "--json").out)
    assert (facts["class_names"], facts["bytes"]) == (["ring", "tower"], model.stat().st_size)
    assert len(facts["exemplars"]) == trained.model.header["stages"]
    assert "ring, tower" in exdet("info", model).out


def test_bench(exdet, model, pictures, monkeypatch):
    monkeypatch.setattr("exdet.commands.bench._SECONDS", 0)
    figures = json.loads(exdet("bench", model, "--size", "160x120", "--threads", 2, pictures[0], "--json").out)
    assert (figures["width"], figures["height"], figures["threads"]) == (160, 120, 2)
    assert list(figures["step_ms"]) == [step.name.lower() for step in Step]
    assert np.min([figures["candidates"], figures["frame_ms"], *figures["step_ms"].values()]) > 0
    monkeypatch.setitem(sys.modules, "cv2", None)
    assert "generated clutter, 640x480, 1 thread" in exdet("bench", model).out
    assert "install python3-opencv" in exdet("bench", model, pictures[0], status=1).err


@pytest.mark.parametrize(
    ("words", "unwanted"), [(["--help"], ["numba", "llvmlite", "cv2"]), (["info", "person"], ["numba", "cv2"])]
)
def test_starting_imports_nothing_heavy(person, words, unwanted):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "exdet", *words], capture_output=True, text=True, check=True
    )
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "exdet.cli" in imported
    assert not imported & {*unwanted, "exdet_trainer", "exdet_export"}
    assert words != ["--help"] or all(name in result.stdout for name in SUMMARIES)
