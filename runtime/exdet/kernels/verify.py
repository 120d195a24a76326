"""Judge one candidate: describe it, score it against the exemplars, and correct its box."""

import numpy as np

from exdet.kernels.describe import describe, grid_bytes
from exdet.kernels.exemplars import nearest_exemplar, run_stages
from exdet.kernels.language import Bytes, as_type, kernel, local
from exdet.kernels.patch import cut_patch, pose_of
from exdet.kernels.records import CONFIDENCE, REFINE_BIASES, REFINE_WEIGHTS, Box, header_of, section
from exdet.kernels.vectors import cast, fill, load, total
from exdet.layout import FOCUS_SHIFT, KNOT_SHIFT, SCORE_LIMIT, SHARE_SHIFT
from exdet.rules import BOX_REACH, MAX_CORRECTION
from exdet.workspace import POSE


@kernel
def verify_scratch_bytes(model: Bytes) -> int:
    header = header_of(model)
    return 3 * grid_bytes(model) + 4 * (header.stages + 3 * header.classes + header.measures)


@kernel
def _refine(model: Bytes, descriptor: Bytes, mirrored: bool, box: Box) -> None:
    """Move each edge by a linear function of the descriptor."""
    header, weights = header_of(model), as_type(section(model, REFINE_WEIGHTS), np.int8)
    size, biases, shares = header.descriptor_bytes, as_type(section(model, REFINE_BIASES), np.int32), local(np.int64, 4)
    for edge in range(4):
        sums = fill(0, np.int32, 16)
        for at in range(0, size, 16):
            sums += cast(
                cast(load(descriptor + at, 16), np.int16) * cast(load(weights + (edge * size + at), 16), np.int16),
                np.int32,
            )
        shares[edge] = min(max((total(sums) + biases[edge]) >> header.refine_shift, -MAX_CORRECTION), MAX_CORRECTION)
    if mirrored:
        shares[0], shares[2] = -shares[2], -shares[0]
    width, height = box.right - box.left, box.bottom - box.top
    box.left = min(max(box.left + (shares[0] * width >> SHARE_SHIFT), -BOX_REACH), BOX_REACH - 1)
    box.top = min(max(box.top + (shares[1] * height >> SHARE_SHIFT), -BOX_REACH), BOX_REACH - 1)
    box.right = max(min(box.right + (shares[2] * width >> SHARE_SHIFT), BOX_REACH), box.left + 1)
    box.bottom = max(min(box.bottom + (shares[3] * height >> SHARE_SHIFT), BOX_REACH), box.top + 1)


@kernel
def _confidence(model: Bytes, score: int) -> int:
    knots = as_type(section(model, CONFIDENCE), np.int32) + ((score + SCORE_LIMIT) >> KNOT_SHIFT)
    return knots[0] + ((knots[1] - knots[0]) * (score & ((1 << KNOT_SHIFT) - 1)) >> KNOT_SHIFT)


@kernel
def verify(model: Bytes, pyramid: Bytes, box: Box, scratch: Bytes) -> None:
    """Turn a candidate with its focus score into a detection, or give it confidence 0.

    A promising one gets a second look, through its corrected box and perhaps mirrored, and the mean of the two scores.
    """
    header, room, pose = header_of(model), grid_bytes(model), local(POSE, 1)[0]
    apart = as_type(scratch + 3 * room, np.int32)
    scores = apart + header.stages
    means = scores + header.classes
    prior = box.score * header.focus_weight >> FOCUS_SHIFT
    box.confidence = 0
    for look in range(2):
        mirrored = look & header.mirror_look > 0
        pose_of(header, box, mirrored, pose)
        cut_patch(header, pyramid, pose, scratch + room, scratch)
        descriptor = describe(model, scratch, scratch + room)
        if not run_stages(model, descriptor, apart, scores, means + header.classes):
            return
        _refine(model, descriptor, mirrored, box)
        box.class_id = 0
        for class_id in range(header.classes):
            means[class_id] = (means[class_id] + scores[class_id]) >> 1 if look else scores[class_id]
            if means[class_id] > means[box.class_id]:
                box.class_id = class_id
        box.score = min(max(means[box.class_id] + prior, -SCORE_LIMIT), SCORE_LIMIT - 1)
        if box.score < header.second_look:
            break
    box.confidence = _confidence(model, box.score)
    box.exemplar_id = nearest_exemplar(model, apart, box)
