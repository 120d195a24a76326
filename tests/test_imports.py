"""Imports go one way: trainer -> export -> runtime. Importing the runtime needs only numpy."""

import ast
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def imports(folder, at_once=False):
    """(file, package) for each import statement; with `at_once`, only those that run when their module is imported."""
    found = set()
    for path in (ROOT / folder).rglob("*.py"):
        module = ast.parse(path.read_text("utf-8"))
        for node in module.body if at_once else ast.walk(module):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module or ""]
                found |= {(path.relative_to(ROOT / folder).as_posix(), name.split(".")[0]) for name in names}
    assert found
    return found


def test_the_direction():
    assert {pair for pair in imports("runtime") if pair[1] in ("exdet_export", "exdet_trainer")} == set()
    assert {pair for pair in imports("export") if pair[1] == "exdet_trainer"} == set()


def test_the_runtime_imports_other_packages_only_late():
    allowed = {"exdet", "numpy", *sys.stdlib_module_names}
    # Only the compiler imports the kernels, and only a service with a broker imports its MQTT module.
    exempt = ("exdet/kernels/", "exdet/service/mqtt.py")
    eager = {(file, package) for file, package in imports("runtime", at_once=True) if not file.startswith(exempt)}
    assert {pair for pair in eager if pair[1] not in allowed} == set()
