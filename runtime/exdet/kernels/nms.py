"""Non-maximum suppression with box voting: leave one box for each object."""

import numpy as np

from exdet.abi import BOX, BOX_SHIFT, MAX_BOXES, MAX_PROPOSALS
from exdet.kernels.language import Bytes, as_type, kernel, local, quotient
from exdet.kernels.ranking import area, edges, intersection, iou_exceeds, make_heap, pop_greatest
from exdet.kernels.records import Box, Boxes, Header, Plan, Request
from exdet.layout import SHARE_SHIFT
from exdet.rules import NEVER_REACHED, SAME_BOX_IOU, VOTE_SHIFT


@kernel
def _is_duplicate(header: Header, box: Box, better: Box) -> bool:
    a, b = edges(box), edges(better)
    common = intersection(a, b)
    if common == 0:
        return False
    if box.class_id != better.class_id:
        return iou_exceeds(a, b, max(SAME_BOX_IOU, header.nms_iou))
    is_contained = common << SHARE_SHIFT > header.nms_containment * min(area(a), area(b))
    return is_contained or iou_exceeds(a, b, header.nms_iou)


@kernel
def mean(weighted: int, votes: int) -> int:
    """`weighted // votes`, in two steps that each fit 32 bits; `weighted` is positive and `votes` under 2**22."""
    high = quotient(weighted >> 10, votes)
    return (high << 10) + quotient(weighted - (high * votes << 10), votes)


@kernel
def _average(box: Box, judged: Boxes, count: int, request: Request) -> None:
    """Move a box to the weighted mean of those that agree with it, each clipped to the frame."""
    sums, votes = local(np.int64, 4), 0
    sums[0] = sums[1] = sums[2] = sums[3] = 0
    width, height = request.width << BOX_SHIFT, request.height << BOX_SHIFT
    for index in range(count):
        other = judged[index]
        if other.confidence and other.class_id == box.class_id and iou_exceeds(edges(box), edges(other), SAME_BOX_IOU):
            vote = 1 + (other.confidence >> VOTE_SHIFT)
            sums[0] += vote * min(max(other.left, 0), width)
            sums[1] += vote * min(max(other.top, 0), height)
            sums[2] += vote * min(max(other.right, 0), width)
            sums[3] += vote * min(max(other.bottom, 0), height)
            votes += vote
    box.left, box.top = mean(sums[0], votes), mean(sums[1], votes)
    box.right, box.bottom = mean(sums[2], votes), mean(sums[3], votes)


@kernel
def suppress(header: Header, request: Request, space: Bytes, plan: Plan) -> None:
    judged, boxes = as_type(space + plan.judged_at, BOX), as_type(space + plan.boxes_at, BOX)
    keys, passed = as_type(space + plan.keys_at, np.int64), 0
    for index in range(plan.proposal_count):
        if judged[index].confidence >= plan.least_confidence:  # a box only ever gives way to a better one
            keys[passed] = judged[index].score * MAX_PROPOSALS + (MAX_PROPOSALS - 1 - index)
            passed += 1
    make_heap(keys, passed)
    kept = 0
    for taken in range(passed):
        boxes[kept] = judged[~pop_greatest(keys, passed - taken) & (MAX_PROPOSALS - 1)]
        for earlier in range(kept):
            if _is_duplicate(header, boxes[kept], boxes[earlier]):
                break
        else:
            kept += 1
    for index in range(kept):
        if plan.stage_limit == NEVER_REACHED:
            _average(boxes[index], judged, plan.proposal_count, request)
        else:  # which others were judged depends on the threshold, and a box must not
            _average(boxes[index], boxes + index, 1, request)
        if area(edges(boxes[index])) > 0:
            if plan.box_count == MAX_BOXES:  # only doubtful ones may be left out in silence
                plan.overflows = boxes[index].confidence >= header.threshold
                break
            boxes[plan.box_count] = boxes[index]
            plan.box_count += 1
