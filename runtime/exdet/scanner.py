"""One frame at a time through the kernels, in a workspace that is kept between frames."""

import time
from typing import TYPE_CHECKING, Any

import numpy as np

from exdet.abi import BOX, MAX_BOXES, REQUEST, WAITING, Failure, Step
from exdet.errors import ExdetError
from exdet.frames import Frame
from exdet.model import Model
from exdet.native.library import address, library

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

CROWDED = f"the frame seems to hold more than {MAX_BOXES} objects; detect in parts of it"


class Scanner:
    """Not for several threads at once: `Detector` gives each of its callers one."""

    def __init__(self) -> None:
        self.space = np.empty(0, np.uint8)
        self._kernels = library()
        self._request, self._boxes = np.zeros(1, REQUEST), np.empty(MAX_BOXES, BOX)
        self._space_at, self._request_at, self._boxes_at = map(address, (self.space, self._request, self._boxes))
        self._helpers: list[ThreadPoolExecutor] = []
        self._inputs: tuple[Any, ...] = ()  # kept alive while the kernels hold their addresses

    def begin(
        self, model: Model, frame: Frame, min_size: int = 0, max_size: int = 0, threshold: int = -1, threads: int = 1
    ) -> None:
        """Plan a frame. The numbers are those of `abi.REQUEST`."""
        first, colour = frame.planes[0], frame.planes[-1]
        height, width = first.shape[:2] if first.size else (0, 0)
        strides = first.strides[0], colour.strides[0]
        self._request[0] = width, height, frame.pixels, *strides, min_size, max_size, threshold, threads
        arguments = model.address, model.content.size, self._request_at
        failure = self._kernels.exdet_begin(*arguments, self._space_at, self.space.size)
        if failure == Failure.SHORT_WORKSPACE:
            room = np.empty(self._kernels.exdet_workspace_size(*arguments) + 64, np.uint8)
            self.space = room[-room.ctypes.data % 64 :]  # vectors then never straddle cache lines needlessly
            self._space_at = address(self.space)
            failure = self._kernels.exdet_begin(*arguments, self._space_at, self.space.size)
        if failure:
            raise ExdetError(f"a {width}x{height} frame is too large to search for such small objects; raise min_size")
        planes = [*map(address, frame.planes)] * 3
        self._job = model.address, self._request_at, *planes[:3], self._space_at
        self._inputs, self._threads = (model, frame), threads

    def work(self, last: Step = Step.MERGE) -> None:
        """Carry the frame on until the step `last` is done."""
        while len(self._helpers) < self._threads - 1:
            from concurrent.futures import ThreadPoolExecutor  # slow to import, and one thread does without it

            self._helpers.append(ThreadPoolExecutor(1, "exdet"))
        helping = [self._helpers[worker - 1].submit(self._work, worker, last) for worker in range(1, self._threads)]
        self._work(0, last)
        for future in helping:
            if not future.cancel():  # one that never started is not worth waking
                future.result()

    def _work(self, worker: int, last: Step) -> None:
        while self._kernels.exdet_work(*self._job, worker, last) == WAITING:
            time.sleep(1e-5)

    def boxes(self) -> np.ndarray:
        """End the frame. Its final `abi.BOX` records last until the next frame overwrites them."""
        self._inputs = ()  # a camera wants its buffer back
        count = self._kernels.exdet_collect(self._space_at, self._boxes_at, MAX_BOXES)
        if count == Failure.TOO_MANY_OBJECTS:
            raise ExdetError(CROWDED)
        return self._boxes[:count]
