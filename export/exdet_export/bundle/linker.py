"""Link the kernels into a shared library, with the LLD that the ziglang package carries."""

import subprocess
import sys
import tempfile
from pathlib import Path

from exdet.native.cache import cached_object
from exdet.native.library import RUNTIME_KERNELS
from exdet.native.target import Target
from exdet_export.bundle.devices import LIBRARY

# A Pi 5's kernel has 16 kB pages, for 32-bit programs too.
_OPTIONS = ("-shared", "--no-undefined", f"-soname={LIBRARY}", "-z", "noexecstack", "-z", "max-page-size=65536")


def shared_library(target: Target) -> bytes:
    """It needs no other library, not even C's, so it loads on any Linux of its architecture."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernels.o").write_bytes(cached_object(RUNTIME_KERNELS, target))
        files = (str(Path(folder, "kernels.o")), "-o", str(Path(folder, LIBRARY)))
        command = [sys.executable, "-P", "-m", "ziglang", "ld.lld", *_OPTIONS, "--discard-all", *files]
        result = subprocess.run(command, capture_output=True, check=False)
        if result.returncode:
            raise RuntimeError(f"linking for {target.cpu} failed:\n{result.stderr.decode(errors='replace')}")
        return Path(folder, LIBRARY).read_bytes()
