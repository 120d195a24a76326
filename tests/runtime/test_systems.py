"""We can run neither Windows nor macOS, but we can compile all kernels for them."""

import struct
import subprocess
import sys

import pytest
from llvmlite import binding

from exdet.native.cache import cached_object
from exdet.native.library import RUNTIME_KERNELS
from exdet.native.target import Target, host_target

LC_DYSYMTAB = 11  # the load command of a Mach-O file that counts its symbols
every_module = pytest.mark.parametrize("module", [RUNTIME_KERNELS, "exdet_trainer.kernels.entry"])


@every_module
@pytest.mark.parametrize("features", ["+avx2", "+avx2,+avx512bw,+avx512vnni"])
def test_on_windows_they_need_no_symbol_of_the_system(module, features, tmp_path):
    """A missing one would end the process on loading. A stack frame of over a page needs `__chkstk`."""
    (tmp_path / "kernels.o").write_bytes(cached_object(module, Target("x86_64-pc-windows-msvc", "haswell", features)))
    command = [sys.executable, "-m", "ziglang", "ld.lld", "-shared", "--no-undefined", "kernels.o", "-o", "linked"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr[:500]) == (0, "")


@every_module
def test_on_macos_they_need_none_either(module):
    code, at, commands = cached_object(module, Target("arm64-apple-darwin23.0.0", "apple-m1", "+dotprod")), 32, {}
    for _ in range(struct.unpack_from("<I", code, 16)[0]):
        kind, size = struct.unpack_from("<II", code, at)
        commands[kind], at = at + 8, at + size
    _, _, _, exported, _, undefined = struct.unpack_from("<6I", code, commands[LC_DYSYMTAB])
    assert (exported > 1, undefined) == (True, 0)


@pytest.mark.parametrize(
    ("triple", "has_dot", "expected"),
    [
        ("arm64-apple-darwin24.1.0", False, True),
        ("aarch64-unknown-linux-gnu", True, True),
        ("aarch64-unknown-linux-gnu", False, False),
    ],
)
def test_an_arm_workstation_gets_sdot_though_llvm_lists_no_feature(monkeypatch, triple, has_dot, expected):
    monkeypatch.setattr(binding, "get_process_triple", lambda: triple)
    monkeypatch.setattr(binding, "get_host_cpu_name", lambda: "generic")
    monkeypatch.setattr(binding, "get_host_cpu_features", binding.FeatureMap)
    monkeypatch.setattr("exdet.native.target.processor_has", lambda _: has_dot)
    for name in ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES"):
        monkeypatch.delenv(name, raising=False)
    assert (host_target().isa, host_target().has_dot) == ("neon64", expected)
