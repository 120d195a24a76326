"""Run the kernels with every read and write checked against the buffers that they were given."""

import functools
import zlib

import numba
import numpy as np
from llvmlite import binding

from exdet.abi import BOX, REQUEST
from exdet.frames import as_frame
from exdet.native.cache import cached_object
from exdet.native.library import RUNTIME_KERNELS, load_object
from exdet.native.target import host_target

PATHS = 1 << 14
_STACK = 1 << 16  # the kernels' own small arrays lie this near the checker's
_STATE = np.dtype(
    [
        ("buffers", "i8", (6, 2)),
        ("accesses", "i8"),
        ("stray", "i8"),
        ("last_site", "i8"),
        ("paths", "u4", PATHS),  # how often each access in the code followed each other one, hashed
    ]
)
# Tells the checker which place in the code called, and where the stack is.
_RELAY = """
define void @relay(ptr %address, i64 %size) {{
    %stack = alloca i8
    %site = call ptr @llvm.returnaddress(i32 0)
    call void inttoptr (i64 {check} to ptr)(i64 {state}, ptr %address, i64 %size, ptr %site, ptr %stack)
    ret void
}}
"""


def sealed(content):
    """With the length and the checksum put right."""
    return content[:8] + np.uint32([len(content), zlib.crc32(content[16:])]).tobytes() + content[16:]


@numba.cfunc(numba.void(numba.from_dtype(_STATE), *[numba.int64] * 4))
def _check(state, address, size, site, stack):
    state.accesses += 1
    state.paths[(site ^ state.last_site * 31) & (PATHS - 1)] += 1
    state.last_site = site
    for index in range(len(state.buffers)):
        if state.buffers[index, 0] <= address <= state.buffers[index, 1] - size:
            return
    if not 0 <= address - stack < _STACK:
        state.stray = address


class CheckedKernels:
    def __init__(self):
        self.state = np.zeros(1, _STATE)[0]
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        relay = binding.parse_assembly(_RELAY.format(check=_check.address, state=self.state.base.ctypes.data))
        self._relay = binding.create_mcjit_compiler(relay, binding.Target.from_default_triple().create_target_machine())
        binding.add_symbol("exdet_check_access", self._relay.get_function_address("relay"))
        self._kernels = load_object(cached_object(RUNTIME_KERNELS, host_target(), checked=True))

    def detect(self, content, frame, min_size=0, threads=1, rows=None):
        """The number of boxes, or a `Failure`. `rows` misstates the frame's height."""
        self.state["accesses"] = self.state["stray"] = self.state["last_site"] = self.state["paths"] = 0
        pixels, (plane,) = as_frame(frame, "bgr")
        model, boxes = np.frombuffer(content, np.uint8), np.empty(100, BOX)
        height, width = plane.shape[:2] if plane.size else (0, 0)
        request = np.array([(width, rows or height, pixels, plane.strides[0], 0, min_size, 0, 0, threads)], REQUEST)
        allow = functools.partial(self._allow, model, plane, request, boxes)
        allow()
        result = self._kernels.exdet_workspace_size(model, len(model), request)
        if result >= 0:
            allow(space := np.full(result, 0xA5, np.uint8))
            result = self._kernels.exdet_detect(
                model, len(model), request, plane, plane, plane, space, len(space), boxes, len(boxes)
            )
        assert not self.state["stray"], (
            f"an access at {self.state['stray']:#x} is out of range: {self.state['buffers']}"
        )
        return result

    def _allow(self, *arrays):
        self.state["buffers"] = 0
        self.state["buffers"][: len(arrays)] = [
            (array.ctypes.data, array.ctypes.data + array.nbytes) for array in arrays[::-1]
        ]
