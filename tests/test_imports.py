"""Imports go one way: trainer -> export -> runtime. Importing the runtime needs only numpy."""

import ast
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


# Each part of the trainer imports only from the rows above its own.
TRAINER = """
    geometry kernels progress options
    data
    workers design boosting
    augment
    mining
    network
    cascade channels descriptor exemplars evaluation
    report
    pipeline
    adaptation
    labelling
    commands __init__
"""


def imports(folder, at_once=False, depth=1):
    """(file, package) for each import statement; with `at_once`, only those that run when their module is imported."""
    found = set()
    for path in (ROOT / folder).rglob("*.py"):
        file, module = path.relative_to(ROOT / folder).as_posix(), ast.parse(path.read_text("utf-8"))
        for node in module.body if at_once else ast.walk(module):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module or ""]
                found |= {(file, ".".join(name.split(".")[:depth])) for name in names}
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


def test_the_trainers_folders_import_one_way():
    rows = {part: row for row, line in enumerate(TRAINER.splitlines()) for part in line.split()}
    for file, module in imports("trainer/exdet_trainer", depth=2):
        package, _, theirs = module.partition(".")
        ours = file.split("/")[0].removesuffix(".py")
        if package == "exdet_trainer" and theirs != ours:
            assert rows[theirs or "__init__"] < rows[ours], f"{file} imports {module}"


@pytest.mark.parametrize("proposer", ["cascade", "channels"])
def test_only_the_seams_know_a_proposer(proposer):
    def users(folder, package):
        found = imports(folder, depth=package.count(".") + 2)
        return {file for file, module in found if module == f"{package}.{proposer}" and not file.startswith(proposer)}

    assert users("runtime/exdet/kernels", "exdet.kernels") == {"plan.py", "schedule.py", "validate.py"}
    assert users("export/exdet_export/graph", "exdet_export.graph") == {"build.py"}
    assert users("trainer/exdet_trainer", "exdet_trainer") - {"commands/check.py"} - {"labelling/learner.py"} == {
        "pipeline/choice.py"
    }
