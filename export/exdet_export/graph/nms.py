"""Non-maximum suppression with box voting: leave one box for each object."""

import numpy as np

from exdet.abi import BOX_SHIFT
from exdet.model import Model
from exdet.rules import SAME_BOX_IOU, VOTE_SHIFT
from exdet_export.graph.control import in_batches
from exdet_export.graph.judge import CLASS, CONFIDENCE, SCORE
from exdet_export.graph.plan import Search
from exdet_export.graph.ranking import Pairs, suppress
from exdet_export.graph.tensor import Tensor, concat

_BATCH = 64


def final_boxes(judged: Tensor, model: Model, search: Search) -> Tensor:
    """The final rows, best first, from those of `judge`. Clipping may leave one with no area."""
    header, frame = model.header, np.array([search.width, search.height] * 2) << BOX_SHIFT

    def is_duplicate(pairs: Pairs) -> Tensor:
        alike = pairs.containment_exceeds(header["nms_containment"]) | pairs.iou_exceeds(header["nms_iou"])
        return (pairs.agree_in(CLASS) & alike) | pairs.iou_exceeds(max(SAME_BOX_IOU, header["nms_iou"]))

    def average(boxes: Tensor) -> Tensor:
        pairs = Pairs(boxes, judged)
        agree = pairs.agree_in(CLASS) & pairs.iou_exceeds(SAME_BOX_IOU)
        return averaged(boxes, agree, judged[:, :4].clip(0, frame), judged.take([CONFIDENCE], axis=1) >> VOTE_SHIFT)

    passed = judged.keep(judged.take(CONFIDENCE, axis=1) >= search.least_confidence)
    ranked = passed.take(passed.take(SCORE, axis=1).best(passed.size()))
    kept = suppress(ranked, is_duplicate, ranked.size())
    if len(model["stage_limit"]):
        return concat([kept[:, :4].clip(0, frame), kept[:, 4:]], axis=1)
    return in_batches(average, kept, _BATCH, judged[:0])


def averaged(boxes: Tensor, agree: Tensor, edges: Tensor, weights: Tensor) -> Tensor:
    """Move each box to the mean of the `edges` that agree with it, each counting one more than its weight."""
    agree, votes = agree.cast(np.int64), weights + 1
    return concat([(agree @ (votes * edges)) // (agree @ votes), boxes[:, 4:]], axis=1)
