"""On a device, the kernels come compiled, in the wheel that `exdet export` made."""

import contextlib
import ctypes
import json
import sys
from collections.abc import Callable
from pathlib import Path

from exdet.errors import ExdetError

LIBRARIES = Path(__file__).parent / "libraries"  # only a bundle has it
MANIFEST = "manifest.json"
_REMEDY = "make one for this device with `exdet export MODEL --to TARGET` on a workstation"


def processor_has(feature: str) -> bool:
    """By numpy's name for it, or in lower case by Linux's, for one that numpy does not know."""
    if feature.islower():
        with contextlib.suppress(OSError), Path("/proc/cpuinfo").open() as lines:
            return feature in next((line for line in lines if line.startswith("flags")), "").split()
        return False
    # numpy has already asked the processor. Version 2 moved the module that keeps the answer.
    core = sys.modules.get("numpy._core._multiarray_umath") or sys.modules["numpy.core._multiarray_umath"]
    return bool(core.__cpu_features__.get(feature))


def open_bundled() -> Callable[[str], int]:
    """Load the fastest of the libraries that this processor can run; the result finds a function's address."""
    manifest = json.loads((LIBRARIES / MANIFEST).read_bytes())
    for file, needs in manifest["needs"].items():
        missing = [feature for feature in needs if not processor_has(feature)]
        if not missing:
            try:
                shared = ctypes.CDLL(str(LIBRARIES / file))
            except OSError as error:  # such as a 32-bit library in a 64-bit Python
                raise ExdetError(f"this bundle is for {manifest['machine']} and does not load; {_REMEDY}") from error
            return lambda name: ctypes.cast(shared[name], ctypes.c_void_p).value or 0
    raise ExdetError(
        f"this bundle is for {manifest['machine']} with {' and '.join(missing)}, which this processor lacks; {_REMEDY}"
    )
