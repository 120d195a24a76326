"""Turn the dense head's cells into proposals."""

import numpy as np

from exdet.abi import BOX_SHIFT
from exdet.kernels.language import Bytes, Int64s, as_type, kernel, local, quotient
from exdet.kernels.nms import mean
from exdet.kernels.proposals import admit, is_open
from exdet.kernels.ranking import edges, iou_exceeds, make_heap, pop_greatest
from exdet.kernels.records import (
    CHANNEL_LAYERS,
    CHANNELS,
    ChannelsPlan,
    Plan,
    Pose,
    Proposal,
    Request,
    Tensor,
    header_of,
    tagged,
    tagged_items,
)
from exdet.layout import BOX_OUTPUTS, EVEN_ODDS, LEARNED_CHANNELS, MAX_ACTIVATION
from exdet.rules import EDGE_DISTANCES, EDGE_SHIFT, HEIGHT_SLACK, LEAD_SHIFT, LEAST_VOTER, NEARNESS_WEIGHT, SAME_BOX_IOU
from exdet.workspace import POSE_SHIFT, PROPOSAL, TENSOR

_PLACE_BITS = 40  # a cell's key is its score, then its tensor and its number inverted, so that the earliest wins a tie
_CELL_BITS = 28
_DISTANCES = np.array(EDGE_DISTANCES, np.int32)


@kernel
def _list_cells(space: Bytes, level: Tensor, index: int, classes: int, least: int, keys: Int64s) -> int:
    count = 0
    for y in range(level.rows):
        scores = space + (level.at + y * level.row_bytes + BOX_OUTPUTS)
        for x in range(level.columns):
            best = np.int64(scores[0])
            for class_id in range(1, classes):
                best = max(best, np.int64(scores[class_id]))
            if best - EVEN_ODDS >= least:
                place = index << _CELL_BITS | y * level.columns + x
                keys[count] = (best - EVEN_ODDS) << _PLACE_BITS | ((1 << _PLACE_BITS) - 1) ^ place
                count += 1
            scores += level.depth
    return count


@kernel
def _edge(cell: int, distance: int, stride: int, positions: int, middle: int, step: int) -> int:
    """In sixteenths of the frame's pixels, and within it. A position is two pixels of the input."""
    from_middle = (((2 * cell + 1) * stride - positions) << EDGE_SHIFT) + 2 * stride * distance
    return min(max(middle + (from_middle * step >> EDGE_SHIFT), 0), 2 * middle) >> (POSE_SHIFT - BOX_SHIFT)


@kernel
def _unpack(space: Bytes, plan: ChannelsPlan, pose: Pose, key: int, box: Proposal) -> None:
    tensors, place = as_type(space + plan.tensors_at, TENSOR), ~key & ((1 << _PLACE_BITS) - 1)
    level, cell = tensors[place >> _CELL_BITS], place & ((1 << _CELL_BITS) - 1)
    y = quotient(cell, level.columns)
    x, stride, columns, rows = cell - y * level.columns, level.stride, tensors[0].columns, tensors[0].rows
    at = level.at + y * level.row_bytes + x * level.depth
    box.left = _edge(x, -_DISTANCES[space[at]], stride, columns, pose.x, plan.step)
    box.top = _edge(y, -_DISTANCES[space[at + 1]], stride, rows, pose.y, plan.step)
    box.right = _edge(x, _DISTANCES[space[at + 2]], stride, columns, pose.x, plan.step)
    box.bottom = _edge(y, _DISTANCES[space[at + 3]], stride, rows, pose.y, plan.step)
    box.score, box.classes_at = key >> _PLACE_BITS, at + BOX_OUTPUTS


@kernel
def _has_wanted_size(box: Proposal, min_size: int, max_size: int) -> bool:
    height = (box.bottom - box.top) << (8 - BOX_SHIFT)  # in 256ths of a pixel, as the slack is in 256ths
    is_tall_enough = height >= min_size * (256 - HEIGHT_SLACK)
    return box.right > box.left and is_tall_enough and (max_size == 0 or height <= max_size * (256 + HEIGHT_SLACK))


@kernel
def _list_voters(request: Request, space: Bytes, plan: ChannelsPlan, pose: Pose, min_size: int, cells: int) -> int:
    keys, voters, count = as_type(space + plan.keys_at, np.int64), as_type(space + plan.voters_at, PROPOSAL), 0
    for index in range(cells):
        if keys[index] >> _PLACE_BITS >= LEAST_VOTER:
            _unpack(space, plan, pose, keys[index], voters[count])
            count += _has_wanted_size(voters[count], min_size, request.max_size)
    return count


@kernel
def _vote(space: Bytes, plan: ChannelsPlan, count: int, box: Proposal) -> None:
    """About ten cells see each object. An edge moves to their mean, in which the sure and the near ones count most."""
    voters, sums, votes = as_type(space + plan.voters_at, PROPOSAL), local(np.int64, 4), local(np.int64, 4)
    for side in range(4):
        sums[side] = votes[side] = 0
    for index in range(count):
        voter = voters[index]
        if iou_exceeds(edges(box), edges(voter), SAME_BOX_IOU):
            distances = space + (voter.classes_at - BOX_OUTPUTS)
            for side in range(4):
                nearness = np.int64(distances[side ^ 2]) - np.int64(distances[side])
                lead = min(max(voter.score - LEAST_VOTER + NEARNESS_WEIGHT * nearness, 0), MAX_ACTIVATION)
                vote = 1 + (lead * lead >> LEAD_SHIFT)
                sums[side] += vote * as_type(edges(voter), np.int32)[side]
                votes[side] += vote
    box.left, box.top = mean(sums[0], votes[0]), mean(sums[1], votes[1])
    box.right, box.bottom = mean(sums[2], votes[2]), mean(sums[3], votes[3])


@kernel
def pick_proposals(
    model: Bytes, request: Request, space: Bytes, plan: ChannelsPlan, frame_plan: Plan, pose: Pose
) -> None:
    own, last = as_type(tagged(model, CHANNELS), LEARNED_CHANNELS)[0], tagged_items(model, CHANNEL_LAYERS)
    keys, tensors, cells = as_type(space + plan.keys_at, np.int64), as_type(space + plan.tensors_at, TENSOR), 0
    for index in range(last + 1 - own.levels, last + 1):
        cells += _list_cells(space, tensors[index], index, header_of(model).classes, own.propose_from, keys + cells)
    voters = _list_voters(request, space, plan, pose, frame_plan.min_size, cells)
    make_heap(keys, cells)
    proposals, sized = as_type(space + frame_plan.proposals_at, PROPOSAL), 0
    for taken in range(cells):
        key = pop_greatest(keys, cells - taken)
        if not is_open(frame_plan, sized, key >> _PLACE_BITS):
            break
        box = proposals[frame_plan.proposal_count]
        _unpack(space, plan, pose, key, box)
        if _has_wanted_size(box, frame_plan.min_size, request.max_size):
            admit(header_of(model), space, frame_plan, sized)
            sized += 1
    for index in range(frame_plan.proposal_count):
        if proposals[index].score >= LEAST_VOTER:
            _vote(space, plan, voters, proposals[index])
