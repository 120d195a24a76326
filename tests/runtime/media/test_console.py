"""What standard output is connected to never costs a command its files."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import sys, types, pathlib
from exdet import cli
def run(args):
    for stream in (sys.stdout, sys.stderr):
        print("\\u732b\\n" * 3, file=stream, flush=True)
    pathlib.Path(sys.argv[1]).write_text("done")
cli._load = lambda name: types.SimpleNamespace(configure=lambda parser: None, run=run)
sys.exit(cli.main([sys.argv[2]]))
"""


def run(tmp_path, command="train", **options):
    result = subprocess.run([sys.executable, "-c", SCRIPT, tmp_path / "result", command], **options)
    return result, (tmp_path / "result").exists()


@pytest.mark.parametrize(("command", "finishes"), [("train", True), ("run", False)])
def test_only_a_command_that_makes_no_file_stops_with_its_reader(tmp_path, command, finishes):
    reader, writer = os.pipe()
    os.close(reader)
    result, finished = run(tmp_path, command, stdout=writer, stderr=writer)
    os.close(writer)
    assert (result.returncode, finished) == (0, finishes)


@pytest.mark.skipif(sys.platform == "win32", reason="closes descriptors after a fork")
def test_closed_streams(tmp_path):
    result, finished = run(tmp_path, preexec_fn=lambda: os.closerange(1, 3))
    assert (result.returncode, finished) == (0, True)


def test_a_letter_outside_the_consoles_encoding_is_spelled_out(tmp_path):
    result, finished = run(tmp_path, capture_output=True, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert (result.stdout.split(), finished) == ([b"\\u732b"] * 3, True)
