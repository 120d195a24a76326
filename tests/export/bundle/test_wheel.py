"""The wheel, installed by pip under Debian's own Python and numpy, which have neither numba nor llvmlite."""

import json
import platform
import subprocess
import zipfile

import cv2
import numpy as np
import pytest

from exdet import ExdetError
from exdet.cli import main
from exdet_export.bundle import TARGETS, export_bundle
from runtime.photographs import photograph
from scenes import scene

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the wheel that runs here is that of x86-64")
SYSTEM_PYTHON = "/usr/bin/python3"


def run(*command, folder=None):
    return subprocess.run([*map(str, command)], capture_output=True, text=True, env={}, cwd=folder, timeout=120)


@pytest.fixture(scope="module")
def system_python(program):
    if run(program(SYSTEM_PYTHON), "-c", "import cv2, ensurepip").returncode:
        program("python3-opencv or python3-venv")
    return SYSTEM_PYTHON


@pytest.fixture(scope="module")
def installed(bundle, system_python, tmp_path_factory):
    """The environment's folder of programs. With no index, pip would fail if it wanted another numpy."""
    programs = tmp_path_factory.mktemp("device") / "bin"
    assert run(system_python, "-m", "venv", "--system-site-packages", programs.parent).returncode == 0
    result = run(programs / "pip", "install", "--no-index", bundle("x86-64")[0])
    assert result.returncode == 0, result.stderr
    return programs


def test_the_files(bundle):
    for target, machine in (("pi4", "aarch64"), ("armv7", "armv7l"), ("x86-64", "x86_64")):
        wheel, *others = bundle(target)
        assert wheel.match(f"exdet_runtime-*-py3-none-linux_{machine}.whl")
        assert wheel.stat().st_size < 500_000
        assert {path.name for path in others} == {"exdet.h", "libexdet.so", "walkers.exd"}
        names = zipfile.ZipFile(wheel).namelist()
        assert [name for name in names if name.endswith(".exd")] == ["exdet/models/walkers.exd"]
        assert "exdet/service/page.html" in names
    assert bundle("pi-zero2")[0].read_bytes() == bundle("pi5")[0].read_bytes()
    assert set(TARGETS) == {"pi-zero2", "pi3", "pi4", "pi5", "armv7", "x86-64"}


def test_detect_agrees_with_the_workstation(installed, bundle, tmp_path, capsys):
    cv2.imwrite(str(tmp_path / "photo.png"), photograph("astronaut"))
    options = [str(tmp_path / "photo.png"), "--json", "--threshold", "0", "--min-size", "40"]
    assert main(["detect", str(bundle("x86-64")[2]), *options]) == 0
    result = run(installed / "exdet", "detect", "walkers", *options, "--draw", tmp_path / "out")
    assert result.stdout == capsys.readouterr().out
    assert json.loads(result.stdout)["detections"]
    assert (tmp_path / "out/photo.png").exists()


def test_the_other_commands(installed):
    assert "person" in run(installed / "exdet", "info", "walkers").stdout
    assert "2 threads" in run(installed / "exdet", "bench", "walkers", "--threads", 2).stdout
    assert "--source" in run(installed / "exdet", "run", "--help").stdout
    assert "runs on a workstation" in run(installed / "exdet", "train", "photos").stderr
    assert "one of walkers" in run(installed / "exdet", "info", "person").stderr


def test_any_model_runs_with_numpy_alone(installed, trained, tmp_path):
    trained.save(tmp_path / "other.exd")
    script = """
import sys
sys.modules.update(cv2=None, numba=None, llvmlite=None)
import exdet, numpy
assert numpy.__file__.startswith("/usr/lib/python3/")
print(exdet.load("other.exd")(numpy.load("frame.npy"), threads=2).xyxy.tolist())
"""
    np.save(tmp_path / "frame.npy", frame := scene(100, 2)[0])
    expected = trained(frame).xyxy.tolist()
    assert json.loads(run(installed / "python", "-c", script, folder=tmp_path).stdout) == expected != []


def test_an_older_processor_gets_its_own_library_or_a_clear_error(installed, program):
    def bench(cpu):
        return run(
            program("qemu-x86_64"),
            "-cpu",
            cpu,
            installed / "python",
            "-m",
            "exdet",
            "bench",
            "walkers",
            "--size",
            "200x150",
        )

    assert "whole call" in bench("Nehalem").stdout
    refused = bench("core2duo")
    assert refused.returncode == 1
    assert refused.stderr.splitlines()[-1].startswith("exdet: this bundle is for x86_64 with SSE42 and POPCNT, which")


def test_another_devices_bundle_is_refused(bundle, installed, tmp_path):
    assert "not a supported wheel" in run(installed / "pip", "install", "--no-index", bundle("pi4")[0]).stderr
    zipfile.ZipFile(bundle("pi4")[0]).extractall(tmp_path)
    (line,) = run(SYSTEM_PYTHON, "-m", "exdet", "info", "walkers", folder=tmp_path).stderr.splitlines()
    assert line.startswith("exdet: this bundle is for aarch64")


def test_mistakes_write_nothing(tmp_path):
    (tmp_path / "file").write_text("kept")
    for model, target, folder, message in [
        ("person", "pi9", "out", "no device 'pi9'"),
        (str(tmp_path / "file"), "pi4", "out", "not an exdet model"),
        ("person", "pi4", "file", "cannot write"),
    ]:
        with pytest.raises(ExdetError, match=message):
            export_bundle(model, target, tmp_path / folder)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
