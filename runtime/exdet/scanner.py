"""One frame at a time through the kernels, in a workspace that is kept between frames."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from exdet.abi import BOX, MAX_CANDIDATES, REQUEST, Failure, Step
from exdet.errors import ExdetError
from exdet.frames import Frame
from exdet.model import Model
from exdet.native.library import library


class Scanner:
    """Not for several threads at once: `Detector` gives each of its callers one."""

    def __init__(self) -> None:
        self.space = np.empty(0, np.uint8)
        self._kernels = library()
        self._request = np.zeros(1, REQUEST)
        self._boxes = np.empty(MAX_CANDIDATES, BOX)
        self._helpers: list[ThreadPoolExecutor] = []

    def begin(
        self, model: Model, frame: Frame, min_size: int = 0, max_size: int = 0, threshold: int = -1, threads: int = 1
    ) -> None:
        """Plan a frame. The numbers are those of `abi.REQUEST`."""
        first, colour, _ = frame.planes
        height, width = first.shape[:2] if first.size else (0, 0)
        strides = first.strides[0], colour.strides[0]
        self._request[0] = width, height, frame.pixels, *strides, min_size, max_size, threshold, threads
        arguments = model.content, model.content.size, self._request
        failure = self._kernels.exdet_begin(*arguments, self.space, self.space.size)
        if failure == Failure.SHORT_WORKSPACE:
            room = np.empty(self._kernels.exdet_workspace_size(*arguments) + 64, np.uint8)
            self.space = room[-room.ctypes.data % 64 :]  # vectors then never straddle cache lines needlessly
            failure = self._kernels.exdet_begin(*arguments, self.space, self.space.size)
        if failure:
            raise ExdetError(f"a {width}x{height} frame is too large to search for such small objects; raise min_size")
        self._job, self._threads = (model.content, self._request, *frame.planes, self.space), threads

    def work(self, last: Step = Step.MERGE) -> None:
        """Carry the frame on until the step `last` is done."""
        self._helpers += [ThreadPoolExecutor(1, "exdet") for _ in range(len(self._helpers), self._threads - 1)]
        helping = [
            helper.submit(self._kernels.exdet_work, *self._job, worker, last)
            for worker, helper in zip(range(1, self._threads), self._helpers, strict=False)
        ]
        self._kernels.exdet_work(*self._job, 0, last)
        for future in helping:
            if not future.cancel():  # one that never started is not worth waking
                future.result()

    def boxes(self) -> np.ndarray:
        """The final `abi.BOX` records, until the next frame overwrites them."""
        return self._boxes[: self._kernels.exdet_collect(self.space, self._boxes, MAX_CANDIDATES)]
