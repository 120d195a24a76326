"""Threads for the trainer. The kernels, OpenCV and most of numpy release the GIL."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import cv2
from threadpoolctl import threadpool_limits

from exdet.parallel import Map, core_count, ordered_map
from exdet_trainer.data import Photo

PIXELS_AT_ONCE = 50_000_000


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


def threads_for(photos: Sequence[Photo]) -> int:
    """How many threads may scan these at full size, each holding a photo and a workspace several times as large."""
    largest = max((photo.width * photo.height for photo in photos), default=1)
    return min(core_count(), max(PIXELS_AT_ONCE // largest, 1))
