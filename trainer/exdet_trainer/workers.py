"""Threads for the trainer. The kernels, OpenCV and most of numpy release the GIL."""

from collections.abc import Iterator
from contextlib import contextmanager

import cv2
from threadpoolctl import threadpool_limits

from exdet.parallel import Map, core_count, ordered_map


@contextmanager
def workers() -> Iterator[Map]:
    """The libraries' own threads are off meanwhile: they would compete, and make sums depend on the number of cores."""
    opencv_threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1), ordered_map(core_count()) as map_:
            yield map_
    finally:
        cv2.setNumThreads(opencv_threads)
