"""The tests' helpers, for the benchmarks that drive the same stand-ins: label writers, a camera rig, random models."""

import sys
from importlib import import_module
from pathlib import Path

# They are not installed, since users need none of them. This is the folder that pytest imports them from.
sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))


def from_tests(module):
    return import_module(module)
