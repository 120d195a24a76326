"""Keep compiled kernels on disk, so that only the first run needs numba."""

import contextlib
import hashlib
import os
import sys
from importlib.util import find_spec
from pathlib import Path

from exdet.errors import ExdetError
from exdet.files import write_atomically
from exdet.native.target import Target

_RUNTIME = Path(__file__).parents[1]


def cache_folder() -> Path:
    if chosen := os.environ.get("EXDET_CACHE_DIR"):
        return Path(chosen)
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(base, "exdet")


def _fingerprint(module: str, target: Target, checked: bool) -> str:
    """Covers all that the machine code depends on."""
    import llvmlite

    spec = find_spec(module)
    assert spec and spec.origin
    folders = {_RUNTIME / "kernels", _RUNTIME / "native", Path(spec.origin).parent}
    sources = [_RUNTIME / name for name in ("abi.py", "layout.py", "rules.py", "workspace.py")]
    sources += sorted(path for folder in folders for path in folder.glob("*.py"))
    digest = hashlib.sha256(repr((module, target, checked, llvmlite.__version__)).encode())
    for source in sources:
        digest.update(source.read_bytes())
    return digest.hexdigest()[:24]


def cached_object(module: str, target: Target, *, checked: bool = False) -> bytes:
    """`compile_object`, done once. A damaged entry is made again; with nowhere to write, every run compiles."""
    path = cache_folder() / f"{_fingerprint(module, target, checked)}.kernels"
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == hashlib.sha256(stored[32:]).digest():
            return stored[32:]
    from exdet.native.compiler import compile_object

    print(f"exdet: compiling {module} for {target.cpu}; this happens once", file=sys.stderr, flush=True)
    code = compile_object(module, target, checked=checked)
    try:
        write_atomically(path, hashlib.sha256(code).digest() + code)
    except ExdetError:
        print(
            f"exdet: cannot keep the result in {path.parent}; set EXDET_CACHE_DIR to a writable folder", file=sys.stderr
        )
    return code
