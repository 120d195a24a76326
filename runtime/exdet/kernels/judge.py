"""Judge one proposal: describe it, score it against the exemplars, and regress its box."""

import numpy as np

from exdet.kernels.descriptor.describe import describe, grid_bytes
from exdet.kernels.exemplars import nearest_exemplar, run_stages
from exdet.kernels.language import Bytes, as_type, kernel, local
from exdet.kernels.patch import cut_patch, pose_of
from exdet.kernels.records import BOX_BIASES, BOX_WEIGHTS, CONFIDENCE, Box, Header, Plan, Proposal, header_of, section
from exdet.kernels.vectors import cast, fill, load, total
from exdet.layout import EVEN_ODDS, KNOT_SHIFT, PROPOSAL_WEIGHT_SHIFT, SCORE_LIMIT, SHARE_SHIFT
from exdet.rules import BOX_REACH, MAX_BOX_DELTA
from exdet.workspace import POSE


@kernel
def judge_scratch_bytes(model: Bytes) -> int:
    header = header_of(model)
    return 3 * grid_bytes(model) + 4 * (header.stages + 3 * header.classes + header.measures)


@kernel
def _regress_box(model: Bytes, descriptor: Bytes, mirrored: bool, box: Box) -> None:
    """Move each edge by a linear function of the descriptor."""
    header, weights = header_of(model), as_type(section(model, BOX_WEIGHTS), np.int8)
    size, biases, deltas = header.descriptor_bytes, as_type(section(model, BOX_BIASES), np.int32), local(np.int64, 4)
    for edge in range(4):
        sums = fill(0, np.int32, 16)
        for at in range(0, size, 16):
            sums += cast(
                cast(load(descriptor + at, 16), np.int16) * cast(load(weights + (edge * size + at), 16), np.int16),
                np.int32,
            )
        deltas[edge] = min(max((total(sums) + biases[edge]) >> header.box_shift, -MAX_BOX_DELTA), MAX_BOX_DELTA)
    if mirrored:
        deltas[0], deltas[2] = -deltas[2], -deltas[0]
    width, height = box.right - box.left, box.bottom - box.top
    box.left = min(max(box.left + (deltas[0] * width >> SHARE_SHIFT), -BOX_REACH), BOX_REACH - 1)
    box.top = min(max(box.top + (deltas[1] * height >> SHARE_SHIFT), -BOX_REACH), BOX_REACH - 1)
    box.right = max(min(box.right + (deltas[2] * width >> SHARE_SHIFT), BOX_REACH), box.left + 1)
    box.bottom = max(min(box.bottom + (deltas[3] * height >> SHARE_SHIFT), BOX_REACH), box.top + 1)


@kernel
def _limited(score: int) -> int:
    return min(max(score, -SCORE_LIMIT), SCORE_LIMIT - 1)


@kernel
def _confidence(model: Bytes, score: int) -> int:
    knots = as_type(section(model, CONFIDENCE), np.int32) + ((score + SCORE_LIMIT) >> KNOT_SHIFT)
    return knots[0] + ((knots[1] - knots[0]) * (score & ((1 << KNOT_SHIFT) - 1)) >> KNOT_SHIFT)


@kernel
def _prior(header: Header, space: Bytes, proposal: Proposal, class_id: int) -> int:
    """What the proposer adds to a class's score."""
    score = np.int64(space[proposal.classes_at + class_id]) - EVEN_ODDS if proposal.classes_at else proposal.score
    return score * header.proposal_weight >> PROPOSAL_WEIGHT_SHIFT


@kernel
def judge(model: Bytes, space: Bytes, plan: Plan, proposal: Proposal, box: Box, scratch: Bytes) -> None:
    """Fill `box` with the detection that a proposal becomes, or give it confidence 0.

    A promising one is scored again, through its regressed box and perhaps mirrored, and gets the mean of the two.
    One that could not reach the threshold, even if the stages added all that they may, is not looked at.
    """
    header, room, pose = header_of(model), grid_bytes(model), local(POSE, 1)[0]
    exemplar_distances = as_type(scratch + 3 * room, np.int32)
    scores = exemplar_distances + header.stages
    means = scores + header.classes
    box.left, box.top, box.right, box.bottom = proposal.left, proposal.top, proposal.right, proposal.bottom
    box.score = box.confidence = box.class_id = box.exemplar_id = 0
    ceiling = _limited((np.int64(proposal.score) * header.proposal_weight >> PROPOSAL_WEIGHT_SHIFT) + plan.stage_limit)
    if _confidence(model, ceiling) < plan.least_confidence:
        return
    for again in range(2):
        mirrored = again & header.rescore_mirrored > 0
        pose_of(header, box, mirrored, pose)
        cut_patch(header, space + plan.pyramid_at, pose, scratch + room, scratch)
        descriptor = describe(model, scratch, scratch + room)
        if not run_stages(model, descriptor, exemplar_distances, scores, means + header.classes):
            return
        _regress_box(model, descriptor, mirrored, box)
        best = -(1 << 62)
        for class_id in range(header.classes):
            means[class_id] = (means[class_id] + scores[class_id]) >> 1 if again else scores[class_id]
            score = means[class_id] + _prior(header, space, proposal, class_id)
            if score > best:
                best, box.class_id = score, class_id
        box.score = min(_limited(best), ceiling)
        if box.score < header.rescore_from:
            break
    box.confidence = _confidence(model, box.score)
    box.exemplar_id = nearest_exemplar(model, exemplar_distances, box)
