"""Call compiled kernels from Python. Calls release the GIL."""

import ctypes
import functools
import json
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from exdet.native.bundled import LIBRARIES, open_bundled

RUNTIME_KERNELS = "exdet.kernels.entry"
SIGNATURES = "exdet_signatures"  # JSON in the machine code: for each function, the item type of each pointer
_LOADING = threading.Lock()


def address(array: np.ndarray) -> ctypes.c_void_p:
    """Quicker to pass many times than the array, which the caller must keep alive."""
    return ctypes.c_void_p(array.ctypes.data)


class Library:
    """Each attribute is a compiled function, from integers and arrays or their addresses to an integer.

    Kernels trust their pointers, so an array must be contiguous and hold the items that the kernel declares.
    """

    def __init__(self, address_of: Callable[[str], int]) -> None:
        self._address_of = address_of
        self._signatures: dict[str, list[str | None]] = json.loads(ctypes.string_at(address_of(SIGNATURES)))

    def __getattr__(self, name: str) -> Callable[..., int]:
        if name.startswith("_") or name not in self._signatures:
            raise AttributeError(name)
        items = self._signatures[name]
        kinds = [ctypes.c_void_p if item else ctypes.c_int64 for item in items]
        function = ctypes.CFUNCTYPE(ctypes.c_int64, *kinds)(self._address_of(name))

        def checked_address(array: np.ndarray, item: str | None) -> ctypes.c_void_p:
            if array.dtype.str != item or not array.flags.c_contiguous:
                wanted = f"a contiguous array of {item}" if item else "an integer"
                raise TypeError(
                    f"{name} takes {wanted}, not an array of {array.dtype.str} with strides {array.strides}"
                )
            return address(array)

        def call(*arguments: Any) -> int:
            pairs = zip(arguments, items, strict=True)
            return function(*[checked_address(x, item) if isinstance(x, np.ndarray) else x for x, item in pairs])

        setattr(self, name, call)
        return call


def load_object(code: bytes) -> Library:
    """Link an object file into this process."""
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(jit=True)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), machine)
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return Library(engine.get_function_address)


@functools.cache
def _load(module: str) -> Library:
    if LIBRARIES.is_dir():
        return Library(open_bundled())
    from exdet.native.cache import cached_object
    from exdet.native.target import host_target

    return load_object(cached_object(module, host_target()))


def library(module: str = RUNTIME_KERNELS) -> Library:
    """A module of kernels, compiled for this machine."""
    with _LOADING:
        return _load(module)
