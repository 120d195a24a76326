"""Overlap of boxes, and greedy suppression. A box is an int64 row that starts with its four edges."""

from collections.abc import Callable

import numpy as np

from exdet.layout import SHARE_SHIFT
from exdet_export.graph.control import loop
from exdet_export.graph.tensor import Tensor, arange, concat, unstack

_LEADERS = 32  # how many boxes each turn of the suppression tries to settle


class Pairs:
    """Each of some boxes, down the rows, against each of others, along the columns."""

    def __init__(self, some: Tensor, others: Tensor) -> None:
        self.some, self.others = some[:, None], others
        left, top, right, bottom = unstack(self.some, 4, axis=2)
        other_left, other_top, other_right, other_bottom = unstack(others, 4, axis=1)
        width = (right.minimum(other_right) - left.maximum(other_left)).maximum(0)
        height = (bottom.minimum(other_bottom) - top.maximum(other_top)).maximum(0)
        self._intersection = width * height
        self._areas = (right - left) * (bottom - top), (other_right - other_left) * (other_bottom - other_top)

    def agree_in(self, field: int) -> Tensor:
        return self.some.take(field, axis=2).equals(self.others.take(field, axis=1))

    def iou_exceeds(self, share: int) -> Tensor:
        """Whether intersection over union exceeds `share` 1024ths."""
        area, other_area = self._areas
        return self._intersection * ((1 << SHARE_SHIFT) + share) > area * share + other_area * share

    def containment_exceeds(self, share: int) -> Tensor:
        """Whether the intersection exceeds `share` 1024ths of the smaller box."""
        common, (area, other_area) = self._intersection * (1 << SHARE_SHIFT), self._areas
        return (common > area * share) | (common > other_area * share)


def suppress(boxes: Tensor, clash: Callable[[Pairs], Tensor], most: int | Tensor) -> Tensor:
    """Of boxes given best first, the first `most` that clash with no better box that is kept.

    Each turn keeps those of the leading open boxes that clash with no earlier open one, and closes all that they clash
    with. That is the greedy result, in few turns and without a matrix of every pair.
    """

    def settle(_: Tensor, waiting: Tensor, kept: Tensor) -> list[Tensor]:
        leaders = waiting[:_LEADERS]
        beats = clash(Pairs(boxes.take(leaders), boxes.take(waiting))) & (leaders[:, None] < waiting)
        wins = ~beats[:, :_LEADERS].any(0)
        closed = ((beats | leaders[:, None].equals(waiting)) & wins[:, None]).any(0)
        waiting = waiting.keep(~closed)
        return [waiting.size() > 0, waiting, concat([kept, leaders.keep(wins)])]

    _, kept = loop(settle, [arange(boxes.size()), boxes.like(np.empty(0))], boxes.size())
    return boxes.take(kept.take((-kept).best(most)))
