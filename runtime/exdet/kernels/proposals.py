"""Which of a proposer's boxes, offered best first, are judged.

A limit on their number bounds the time of a cluttered frame. Past it only likely objects are taken, one box each, so
that a crowd is found whole.
"""

from exdet.abi import MAX_PROPOSALS
from exdet.kernels.language import Bytes, as_type, kernel
from exdet.kernels.ranking import edges, iou_exceeds
from exdet.kernels.records import Header, Plan
from exdet.layout import SHARE_SHIFT
from exdet.workspace import PROPOSAL


@kernel
def _is_past_limit(plan: Plan, offered: int) -> bool:
    return plan.proposal_count >= plan.proposal_limit or offered >= plan.peak_limit


@kernel
def is_open(plan: Plan, offered: int, score: int) -> bool:
    """Whether a box of this score may still be taken, after so many were offered."""
    return not plan.overflows and (score >= plan.crowd_score or not _is_past_limit(plan, offered))


@kernel
def admit(header: Header, space: Bytes, plan: Plan, offered: int) -> None:
    """Keep the box that was written after the proposals, unless it repeats one of them."""
    proposals, count, iou = as_type(space + plan.proposals_at, PROPOSAL), plan.proposal_count, header.proposal_iou
    if _is_past_limit(plan, offered):
        iou = min(iou, header.nms_iou, (1 << SHARE_SHIFT) - 1)
    for earlier in range(count):
        if iou_exceeds(edges(proposals[count]), edges(proposals[earlier]), iou):
            return
    plan.overflows = count == MAX_PROPOSALS
    plan.proposal_count = min(count + 1, MAX_PROPOSALS)
