"""Link the kernels into a shared library or a WebAssembly module, with the LLD that the ziglang package carries."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from exdet.native.cache import cached_object
from exdet.native.library import RUNTIME_KERNELS
from exdet.native.target import Target
from exdet_export.bundle.devices import LIBRARY

# A Pi 5's kernel has 16 kB pages, for 32-bit programs too.
_OPTIONS = ("-shared", "--no-undefined", f"-soname={LIBRARY}", "-z", "noexecstack", "-z", "max-page-size=65536")


def shared_library(target: Target) -> bytes:
    """It needs no other library, not even C's, so it loads on any Linux of its architecture."""
    return _link(target, "ld.lld", *_OPTIONS, "--discard-all")


def wasm_module(target: Target) -> bytes:
    """It imports nothing. Its memory is the caller's from `__heap_base` on."""
    return _link(target, "wasm-ld", "--no-entry", "--export-dynamic", "--export=__heap_base", "--strip-all")


def link_each(link: Callable[[Target], bytes], targets: Mapping[str, Target]) -> dict[str, bytes]:
    """The first time, each is compiled in a process of its own, so they share the cores."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(zip(targets, pool.map(link, targets.values()), strict=True))


def _link(target: Target, *linker: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        code, linked = Path(folder, "kernels.o"), Path(folder, "linked")
        code.write_bytes(cached_object(RUNTIME_KERNELS, target))
        command = [sys.executable, "-P", "-m", "ziglang", *linker, str(code), "-o", str(linked)]
        result = subprocess.run(command, capture_output=True, check=False)
        if result.returncode:
            raise RuntimeError(f"linking for {target.name} failed:\n{result.stderr.decode(errors='replace')[:2000]}")
        return linked.read_bytes()
