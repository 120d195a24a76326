"""Each command that writes files replaces its own, and a user's only with --force."""

import subprocess
import sys

import pytest

from exdet import outputs
from exdet.cli import main
from exdet_trainer.commands import train


@pytest.fixture
def exdet(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        return main([*map(str, words)]), capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("command", "options", "written"),
    [
        ("eval", ["--save-detections", "train.json"], "train.json"),
        ("eval", ["--report", "notes.html"], "notes.html"),
        ("export", ["--to", "onnx", "--size", "64x64", "-o", "labels.json"], "labels.json"),
        ("export", ["--to", "onnx", "--size", "64x64", "-o", "dist/"], "dist/shapes.onnx"),
        ("export", ["--to", "x86-64", "-o", "dist"], "dist/exdet-x86_64/shapes.exd"),
    ],
)
def test_eval_and_export(exdet, model, synthetic_set, tmp_path, command, options, written):
    words = [command, model, *([synthetic_set] if command == "eval" else []), *options]
    assert [exdet(*words)[0] for _ in range(2)] == [0, 0]
    (path := tmp_path / written).write_text("mine")
    status, message = exdet(*words)
    assert (status, "--force" in message, path.read_text()) == (1, True, "mine")
    assert exdet(*words, "--force")[0] == 0
    assert path.stat().st_size > 1000


@pytest.mark.parametrize("name", ["notes.exd", "notes.html", "notes.checkpoint", "notes.partial.exd"])
def test_train_refuses_before_it_starts(exdet, tmp_path, monkeypatch, name):
    monkeypatch.setattr(train, "train", lambda *_, **__: pytest.fail("it started"))
    (tmp_path / name).write_text("mine")
    status, message = exdet("train", "photos", "-o", "notes.exd")
    assert (status, f"{name} exists" in message, (tmp_path / name).read_text()) == (1, True, "mine")


def test_train_needs_no_reader_and_knows_its_files(synthetic_set, tmp_path):
    command = [sys.executable, "-m", "exdet", "train", synthetic_set, "--effort", "0.02", "-o", tmp_path / "a.exd"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as training:
        training.stdout.readline()
        training.stdout.close()
    assert training.returncode == 0
    assert outputs.is_model(tmp_path / "a.exd")
    assert outputs.is_report(tmp_path / "a.html")
