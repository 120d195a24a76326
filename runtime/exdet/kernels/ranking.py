"""Order and overlap of boxes."""

from typing import Any

from exdet.kernels.language import Call, Int64s, kernel, numba_type, primitive
from exdet.kernels.records import Edges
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


@primitive(lambda record: numba_type(Edges))
def edges(call: Call, record: Any) -> Any:
    """Of a proposal or a box, which both begin with them."""
    return call.builder.bitcast(record, call.ir_type(call.result).as_pointer())


@kernel
def area(box: Edges) -> int:
    return (box.right - box.left) * (box.bottom - box.top)


@kernel
def intersection(a: Edges, b: Edges) -> int:
    width = min(a.right, b.right) - max(a.left, b.left)
    if width <= 0:
        return 0
    return width * max(min(a.bottom, b.bottom) - max(a.top, b.top), 0)


@kernel
def iou_exceeds(a: Edges, b: Edges, share: int) -> bool:
    """Whether intersection over union exceeds `share` 1024ths."""
    common = intersection(a, b)
    return common > 0 and common << SHARE_SHIFT > share * (area(a) + area(b) - common)
