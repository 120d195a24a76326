"""Turn the dense head's cells into proposals."""

import numpy as np

from exdet.abi import BOX_SHIFT
from exdet.layout import BOX_OUTPUTS, EVEN_ODDS, MAX_ACTIVATION
from exdet.model import Model
from exdet.rules import EDGE_DISTANCES, EDGE_SHIFT, HEIGHT_SLACK, LEAD_SHIFT, LEAST_VOTER, NEARNESS_WEIGHT, SAME_BOX_IOU
from exdet.workspace import POSE_SHIFT, ChannelsWorkspace
from exdet_export.graph.control import in_batches
from exdet_export.graph.nms import averaged
from exdet_export.graph.plan import Plan
from exdet_export.graph.proposals import admitted
from exdet_export.graph.ranking import Pairs
from exdet_export.graph.tensor import Tensor, concat

_BATCH = 64


def pick_proposals(
    levels: list[Tensor], middle: np.ndarray, workspace: ChannelsWorkspace, model: Model, plan: Plan
) -> Tensor:
    width, last = BOX_OUTPUTS + model.header["classes"], len(model["channel_layers"])
    outputs = concat([level[:, :width].reshape(width, -1) for level in levels], axis=1).transpose(1, 0)
    is_listed = outputs[:, BOX_OUTPUTS:].max(1) >= int(model["channels"]["propose_from"][0]) + EVEN_ODDS
    outputs = outputs.keep(is_listed).cast(np.int64)
    every = np.concatenate([_cells(workspace, index) for index in range(last + 1 - len(levels), last + 1)])
    cells = outputs.widened(every.astype(np.int32)).keep(is_listed)

    distances = outputs.like(EDGE_DISTANCES).take(outputs[:, :BOX_OUTPUTS]) * [-2, -2, 2, 2]
    from_middle = cells.take([0, 1, 0, 1], axis=1) * (1 << EDGE_SHIFT) + distances * cells[:, 2:]
    edges = ((from_middle * int(workspace.channels["step"])) >> EDGE_SHIFT) + np.tile(middle, 2)
    edges = edges.clip(0, 2 * np.tile(middle, 2)) >> (POSE_SHIFT - BOX_SHIFT)
    scores = outputs[:, BOX_OUTPUTS:] - EVEN_ODDS
    best = scores.cast(np.int32).max(1).cast(np.int64)

    sides = (edges[:, 2:] - edges[:, :2]) * (1 << (8 - BOX_SHIFT))
    is_wanted = (sides.take(0, axis=1) > 0) & (sides.take(1, axis=1) >= plan.min_size * (256 - HEIGHT_SLACK))
    if plan.max_size:
        is_wanted = is_wanted & ~(sides.take(1, axis=1) > plan.max_size * (256 + HEIGHT_SLACK))
    offers = concat([edges, best[:, None], scores], axis=1).keep(is_wanted)
    nearness = (outputs.take([2, 3, 0, 1], axis=1) - outputs[:, :BOX_OUTPUTS]).keep(is_wanted)
    return _voted(admitted(offers, best.keep(is_wanted), model, plan), offers, nearness)


def _voted(proposals: Tensor, offers: Tensor, nearness: Tensor) -> Tensor:
    """The proposals are best first, so those that get votes come before the others."""
    is_voter, gets_votes = offers.take(4, axis=1) >= LEAST_VOTER, proposals.take(4, axis=1) >= LEAST_VOTER
    voters = offers.keep(is_voter)
    lead = (voters[:, 4:5] - LEAST_VOTER + nearness.keep(is_voter) * NEARNESS_WEIGHT).clip(0, MAX_ACTIVATION)

    def average(boxes: Tensor) -> Tensor:
        agree = Pairs(boxes, voters).iou_exceeds(SAME_BOX_IOU)
        return averaged(boxes, agree, voters[:, :4], (lead * lead) >> LEAD_SHIFT)

    return concat([in_batches(average, proposals.keep(gets_votes), _BATCH, proposals[:0]), proposals.keep(~gets_votes)])


def _cells(workspace: ChannelsWorkspace, index: int) -> np.ndarray:
    """A level's centres, in pixels from the input's middle, and its stride in positions."""
    stride, inputs = workspace.stride(index), workspace.tensor(0).shape[1::-1]
    places = np.indices(workspace.tensor(index).shape[:2])[::-1].reshape(2, -1).T
    return np.c_[(2 * places + 1) * stride - inputs, np.full(len(places), stride)]
