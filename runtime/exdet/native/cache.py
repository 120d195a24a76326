"""Keep compiled kernels on disk, so that only the first run needs numba."""

import contextlib
import functools
import hashlib
import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path

from exdet.errors import ExdetError
from exdet.files import write_atomically
from exdet.native.target import Target

_IMPORT = re.compile(r"\n(?:from|import) ([\w.]+)(?: import (\([^)]*|.*))?")  # a module, and what is taken from it


def cache_folder() -> Path:
    if chosen := os.environ.get("EXDET_CACHE_DIR"):
        return Path(chosen)
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(base, "exdet")


def _sources(module: str) -> dict[str, bytes]:
    """The text of a module, of the compiler, and of all that they import from their own packages as they load.

    Found by reading, since importing kernels compiles them.
    """
    roots = {name: _origin(name) for name in ("exdet", module.partition(".")[0])}
    file_of = functools.cache(functools.partial(_file_of, roots))
    sources: dict[str, bytes] = {}
    waiting = [(name, "") for name in (module, "exdet.native.compiler", "exdet.kernels.language")]
    while waiting:
        name, members = waiting.pop()
        if not (path := file_of(name)):
            continue
        if path.name == "__init__.py":  # what is imported from a package may be a module
            waiting += [(f"{name}.{member}", "") for member in re.findall(r"\w+", members)]
        if name not in sources:
            sources[name] = path.read_bytes()
            waiting += _IMPORT.findall("\n" + sources[name].decode())
    return sources


def _file_of(roots: dict[str, Path], module: str) -> Path | None:
    """A module's source, if it lies under one of these top-level modules' files."""
    top, *parts = module.split(".")
    if top not in roots or not parts:
        return roots.get(top)
    stem = roots[top].parent.joinpath(*parts)
    return next(filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py")), None)


def _origin(package: str) -> Path:
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin)


def _fingerprint(module: str, target: Target, checked: bool) -> str:
    """Covers all that the machine code depends on."""
    import llvmlite

    numba_version = _origin("numba").with_name("_version.py").read_bytes()  # far quicker than importing numba
    digest = hashlib.sha256(repr((module, target, checked, llvmlite.__version__)).encode() + numba_version)
    for name, text in sorted(_sources(module).items()):
        digest.update(name.encode() + text)
    return digest.hexdigest()[:24]


def cached_object(module: str, target: Target, *, checked: bool = False) -> bytes:
    """`compile_object`, done once. A damaged entry is made again; with nowhere to write, every run compiles."""
    path = cache_folder() / f"{_fingerprint(module, target, checked)}.kernels"
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == hashlib.sha256(stored[32:]).digest():
            return stored[32:]
    from exdet.native.compiler import compile_object

    sys.stderr.write(f"exdet: compiling {module} for {target.name}; this happens once\n")  # whole, among threads
    code = compile_object(module, target, checked=checked)
    try:
        write_atomically(path, hashlib.sha256(code).digest() + code)
    except ExdetError:
        print(
            f"exdet: cannot keep the result in {path.parent}; set EXDET_CACHE_DIR to a writable folder", file=sys.stderr
        )
    return code
