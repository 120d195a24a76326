"""Leave one box for each object."""

import numpy as np

from exdet.abi import BOX, BOX_SHIFT, MAX_CANDIDATES
from exdet.kernels.language import Bytes, as_type, kernel, local, quotient
from exdet.kernels.ranking import area, make_heap, overlaps, pop_greatest, shared_area
from exdet.kernels.records import Box, Boxes, Header, Plan, Request
from exdet.layout import SHARE_SHIFT
from exdet.rules import SAME_BOX, VOTE_SHIFT


@kernel
def _is_repeat(header: Header, box: Box, better: Box) -> bool:
    shared = shared_area(box, better)
    if shared == 0:
        return False
    if box.class_id != better.class_id:
        return overlaps(box, better, max(SAME_BOX, header.merge_overlap))
    covered = shared << SHARE_SHIFT > header.merge_cover * min(area(box), area(better))
    return covered or overlaps(box, better, header.merge_overlap)


@kernel
def _mean(weighted: int, votes: int) -> int:
    """`weighted // votes`, in two steps that each fit 32 bits; `weighted` is positive and `votes` under 2**22."""
    high = quotient(weighted >> 10, votes)
    return (high << 10) + quotient(weighted - (high * votes << 10), votes)


@kernel
def _settle(box: Box, candidates: Boxes, count: int, request: Request) -> None:
    """Move a box to the weighted mean of those that agree with it, each clipped to the frame."""
    sums, votes = local(np.int64, 4), 0
    sums[0] = sums[1] = sums[2] = sums[3] = 0
    width, height = request.width << BOX_SHIFT, request.height << BOX_SHIFT
    for index in range(count):
        other = candidates[index]
        if other.confidence and other.class_id == box.class_id and overlaps(box, other, SAME_BOX):
            vote = 1 + (other.confidence >> VOTE_SHIFT)
            sums[0] += vote * min(max(other.left, 0), width)
            sums[1] += vote * min(max(other.top, 0), height)
            sums[2] += vote * min(max(other.right, 0), width)
            sums[3] += vote * min(max(other.bottom, 0), height)
            votes += vote
    box.left, box.top = _mean(sums[0], votes), _mean(sums[1], votes)
    box.right, box.bottom = _mean(sums[2], votes), _mean(sums[3], votes)


@kernel
def merge(header: Header, request: Request, space: Bytes, plan: Plan) -> None:
    candidates, boxes = as_type(space + plan.candidates_at, BOX), as_type(space + plan.boxes_at, BOX)
    threshold = max(request.threshold if request.threshold >= 0 else header.threshold, 1)
    keys, passed = as_type(space + plan.hits_at, np.int64), 0
    for index in range(plan.candidate_count):
        if candidates[index].confidence >= threshold:  # a box only ever gives way to a better one
            keys[passed] = candidates[index].score * MAX_CANDIDATES + (MAX_CANDIDATES - 1 - index)
            passed += 1
    make_heap(keys, passed)
    kept = 0
    for taken in range(passed):
        boxes[kept] = candidates[~pop_greatest(keys, passed - taken) & (MAX_CANDIDATES - 1)]
        for earlier in range(kept):
            if _is_repeat(header, boxes[kept], boxes[earlier]):
                break
        else:
            kept += 1
    for index in range(kept):
        _settle(boxes[index], candidates, plan.candidate_count, request)
        if area(boxes[index]) > 0:
            boxes[plan.box_count] = boxes[index]
            plan.box_count += 1
