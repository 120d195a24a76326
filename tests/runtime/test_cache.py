"""Compiled kernels are kept between runs, whatever state the cache is in. A one-line kernel stands in for speed."""

import os
import subprocess
import sys

import numpy as np
import pytest

from exdet.native.cache import cached_object
from exdet.native.library import load_object
from exdet.native.target import Target, host_target

RUN = """
import sys
from exdet.native.library import library
print(library("tiny").triple(14), "numba" in sys.modules)
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "tiny.py").write_text("def triple(n: int) -> int:\n    return 3 * n\n\nEXPORTS = (triple,)\n")

    def start(**variables):
        inherited = {
            name: value for name, value in os.environ.items() if name not in ("EXDET_CACHE_DIR", "XDG_CACHE_HOME")
        }
        environment = {**inherited, "HOME": str(tmp_path), **variables}
        return subprocess.Popen(
            [sys.executable, "-c", f"import sys; sys.path.append({str(tmp_path)!r})" + RUN],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return start


def messages(process, result=42):
    output, errors = process.communicate()
    assert output == f"{result} False\n", errors
    return errors


def test_two_first_starts_then_none_needs_the_compiler(start, tmp_path):
    both = [start(), start()]
    assert "compiling tiny" in "".join(map(messages, both))
    (entry,) = (tmp_path / ".cache/exdet").iterdir()
    assert messages(start()) == ""

    whole = entry.read_bytes()
    entry.write_bytes(whole[: len(whole) // 2])
    assert "compiling" in messages(start())
    assert entry.read_bytes() == whole

    (tmp_path / "tiny.py").write_text((tmp_path / "tiny.py").read_text().replace("3 * n", "n + 100"))
    assert "compiling" in messages(start(), 114)


def test_a_home_that_cannot_be_written(start, tmp_path):
    (tmp_path / ".cache").write_text("a file, which stops even root from making the folder")
    assert "set EXDET_CACHE_DIR" in messages(start())


def test_numbas_variables_choose_a_lesser_processor(monkeypatch):
    monkeypatch.setenv("NUMBA_CPU_NAME", "x86-64-v2")
    monkeypatch.setenv("NUMBA_CPU_FEATURES", "")
    assert (host_target().cpu, host_target().features) == ("x86-64-v2", "")
    assert Target("x86_64-unknown-linux-gnu", "x86-64-v2").isa == "ssse3"


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Kernels that take a number from a sub-folder, which takes it from outside the kernels' folder."""
    sources = {
        "__init__.py": "",
        "sizes.py": "STEP = 1",
        "unused.py": "",
        "kernels/__init__.py": "",
        "kernels/deep/__init__.py": "",
        "kernels/deep/inner.py": "from stand_in import (\n    sizes,\n)\nSTEP = sizes.STEP",
        "kernels/entry.py": "from exdet.kernels.language import Int32s\nfrom stand_in.kernels.deep.inner import STEP\n"
        "def item(items: Int32s, index: int) -> int:\n    return items[index * STEP]\nEXPORTS = (item,)",
    }
    for name, text in sources.items():
        (tmp_path / "stand_in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "stand_in" / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("EXDET_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "stand_in"


def stand_in():
    return load_object(cached_object("stand_in.kernels.entry", host_target()))


def test_only_a_change_to_what_the_kernels_import_compiles_them_again(package, capsys):
    items = np.arange(9, dtype=np.int32)
    assert stand_in().item(items, 2) == 2
    (package / "unused.py").write_text("# changed")
    assert stand_in().item(items, 2) == 2
    assert capsys.readouterr().err.count("compiling") == 1
    (package / "sizes.py").write_text("STEP = 1 + 2")
    assert stand_in().item(items, 2) == 6


def test_a_call_must_fit_the_kernels_signature(package):
    item, items = stand_in().item, np.arange(9, dtype=np.int32)
    for wrong in ((items.astype(np.int64), 0), (items[::2], 0), (items, items)):
        with pytest.raises(TypeError, match="item takes"):
            item(*wrong)
    with pytest.raises(ValueError, match="argument"):
        item(items)
