"""Order and overlap of boxes."""

from exdet.kernels.language import Int64s, kernel
from exdet.kernels.records import Box
from exdet.layout import SHARE_SHIFT


@kernel
def _sink(heap: Int64s, count: int, index: int) -> None:
    key = heap[index]
    while 2 * index + 1 < count:
        child = 2 * index + 1
        child += child + 1 < count and heap[child + 1] > heap[child]
        if heap[child] <= key:
            break
        heap[index], index = heap[child], child
    heap[index] = key


@kernel
def make_heap(keys: Int64s, count: int) -> None:
    for index in range((count >> 1) - 1, -1, -1):
        _sink(keys, count, index)


@kernel
def pop_greatest(heap: Int64s, count: int) -> int:
    greatest, heap[0] = heap[0], heap[count - 1]
    _sink(heap, count - 1, 0)
    return greatest


@kernel
def area(box: Box) -> int:
    return (box.right - box.left) * (box.bottom - box.top)


@kernel
def shared_area(a: Box, b: Box) -> int:
    width = min(a.right, b.right) - max(a.left, b.left)
    if width <= 0:
        return 0
    return width * max(min(a.bottom, b.bottom) - max(a.top, b.top), 0)


@kernel
def overlaps(a: Box, b: Box, share: int) -> bool:
    """Whether intersection over union exceeds `share` 1024ths."""
    shared = shared_area(a, b)
    return shared > 0 and shared << SHARE_SHIFT > share * (area(a) + area(b) - shared)
