"""On a device, the kernels come compiled, in the wheel that `exdet export` made."""

import ctypes
import json
import sys
from collections.abc import Callable
from pathlib import Path

from exdet.errors import ExdetError

LIBRARIES = Path(__file__).parent / "libraries"  # only a bundle has it
MANIFEST = "manifest.json"
_REMEDY = "make one for this device with `exdet export MODEL --to TARGET` on a workstation"


def open_bundled() -> Callable[[str], int]:
    """Load the fastest of the libraries that this processor can run; the result finds a function's address."""
    manifest = json.loads((LIBRARIES / MANIFEST).read_bytes())
    # numpy has already asked the processor. Version 2 moved the module that keeps the answer.
    core = sys.modules.get("numpy._core._multiarray_umath") or sys.modules["numpy.core._multiarray_umath"]
    for file, needs in manifest["needs"].items():
        missing = [feature for feature in needs if not core.__cpu_features__.get(feature)]
        if not missing:
            try:
                shared = ctypes.CDLL(str(LIBRARIES / file))
            except OSError as error:  # such as a 32-bit library in a 64-bit Python
                raise ExdetError(f"this bundle is for {manifest['machine']} and does not load; {_REMEDY}") from error
            return lambda name: ctypes.cast(shared[name], ctypes.c_void_p).value or 0
    raise ExdetError(
        f"this bundle is for {manifest['machine']} with {' and '.join(missing)}, which this processor lacks; {_REMEDY}"
    )
