"""Non-maximum suppression with box voting: leave one box for each object."""

import math

import numpy as np

from exdet.abi import BOX_SHIFT
from exdet.layout import CONFIDENCE_UNITS
from exdet.rules import SAME_BOX_IOU, VOTE_SHIFT
from exdet_export.graph.control import in_batches
from exdet_export.graph.judge import CLASS, CONFIDENCE, SCORE
from exdet_export.graph.plan import Search
from exdet_export.graph.ranking import Pairs, suppress
from exdet_export.graph.tensor import Tensor, concat

_BATCH = 64


def final_boxes(judged: Tensor, header: dict[str, int], search: Search) -> Tensor:
    """The final rows, best first, from those of `judge`. Clipping may leave one with no area."""

    def is_duplicate(pairs: Pairs) -> Tensor:
        alike = pairs.containment_exceeds(header["nms_containment"]) | pairs.iou_exceeds(header["nms_iou"])
        return (pairs.agree_in(CLASS) & alike) | pairs.iou_exceeds(max(SAME_BOX_IOU, header["nms_iou"]))

    def average(boxes: Tensor) -> Tensor:
        """Move each box to the weighted mean of those that agree with it, each clipped to the frame."""
        pairs = Pairs(boxes, judged)
        agree = pairs.agree_in(CLASS) & pairs.iou_exceeds(SAME_BOX_IOU)
        votes = agree.cast(np.int64) * ((judged.take(CONFIDENCE, axis=1) >> VOTE_SHIFT) + 1)
        edges = judged[:, :4].clip(0, np.array([search.width, search.height] * 2) << BOX_SHIFT)
        return concat([(votes @ edges) // votes.sum(1)[:, None], boxes[:, 4:]], axis=1)

    passed = judged.keep(judged.take(CONFIDENCE, axis=1) >= math.ceil(search.threshold * CONFIDENCE_UNITS))
    ranked = passed.take(passed.take(SCORE, axis=1).best(passed.size()))
    return in_batches(average, suppress(ranked, is_duplicate, ranked.size()), _BATCH, judged[:0])
