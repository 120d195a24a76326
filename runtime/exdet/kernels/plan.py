"""Lay out a frame's workspace."""

import numpy as np

from exdet.abi import BOX, MAX_PROPOSALS, MAX_SIDE, MAX_THREADS, Failure, Pixels
from exdet.kernels.cascade.plan import plan_cascade
from exdet.kernels.channels.plan import plan_channels
from exdet.kernels.judge import judge_scratch_bytes
from exdet.kernels.language import Bytes, as_type, kernel, local
from exdet.kernels.parts import next_part
from exdet.kernels.records import (
    CHANNELS,
    CROWD_SCORE,
    STAGE_LIMIT,
    Request,
    header_of,
    reserve,
    rounded_up,
    tagged,
    tagged_items,
    within,
)
from exdet.kernels.sizes import default_min_size
from exdet.rules import NEVER_REACHED
from exdet.workspace import MAX_OCTAVES, PLAN, PLANE, PROPOSAL

_PLAN, _PLANE, _PROPOSAL, _BOX = (record.itemsize for record in (PLAN, PLANE, PROPOSAL, BOX))


@kernel
def _score_or_never(model: Bytes, tag: int) -> int:
    return as_type(tagged(model, tag), np.int32)[0] if tagged_items(model, tag) else NEVER_REACHED


_MAX_WORKSPACE = (1 << 31) - 1  # offsets are int32


@kernel
def request_is_valid(request: Request) -> bool:
    pixel_bytes = 3 if request.pixels < Pixels.BGRX.value else 4 if request.pixels < Pixels.GREY.value else 1
    return (
        within(request.width, 0, MAX_SIDE)
        & within(request.height, 0, MAX_SIDE)
        & within(request.pixels, 0, Pixels.YUV420.value)
        & (abs(request.stride) >= request.width * pixel_bytes)
        & (request.pixels != Pixels.YUV420.value or abs(request.chroma_stride) >= request.width >> 1)
        & (min(request.min_size, request.max_size) >= 0)
        & within(request.threads, 0, MAX_THREADS)
    )


@kernel
def _plan_pyramid(request: Request, octaves: int, pyramid: Bytes, writing: bool) -> int:
    used = local(np.int64, 1)
    used[0] = 0
    reserve(used, 3 * (MAX_OCTAVES + 1) * _PLANE)
    planes = as_type(pyramid, PLANE)
    for index in range(3 * (MAX_OCTAVES + 1) if writing else 0):
        planes[index].width = 0  # marks the octaves that are not built
    for octave in range(octaves):
        for channel in range(3):
            shrink = octave + (channel > 0)
            width, height = (request.width & -2) >> shrink, (request.height & -2) >> shrink
            stride = rounded_up(width, 32) + 32  # vectors overrun, and each side repeats its edge pixel
            at = reserve(used, 64 + stride * height) + 32
            if writing:
                plane = planes[3 * octave + channel]
                plane.at, plane.width, plane.height, plane.stride = at, width, height, stride
    return used[0]


@kernel
def _plan_part(model: Bytes, request: Request, space: Bytes, writing: bool) -> int:
    plan, used = as_type(space, PLAN)[0] if writing else local(PLAN, 1)[0], local(np.int64, 1)
    used[0] = 0
    reserve(used, _PLAN)
    plan.next_task = plan.done_tasks = plan.proposal_count = plan.overflows = plan.box_count = 0
    plan.min_size = request.min_size if request.min_size else default_min_size(model, request)
    if tagged_items(model, CHANNELS):
        proposer_scratch = plan_channels(model, request, space, plan, used, writing)
    else:
        proposer_scratch = plan_cascade(model, request, space, plan, used, writing)
    plan.crowd_score, plan.stage_limit = _score_or_never(model, CROWD_SCORE), _score_or_never(model, STAGE_LIMIT)
    plan.least_confidence = max(request.threshold if request.threshold >= 0 else header_of(model).threshold, 1)

    plan.band_rows = max(32, 1 << plan.octaves)  # a band of the frame then holds whole rows of every plane
    plan.pyramid_at = used[0]
    reserve(used, _plan_pyramid(request, plan.octaves, space + (used[0] if writing else 0), writing))
    plan.pyramid_bytes = used[0] - plan.pyramid_at
    most = min(plan.peaks, MAX_PROPOSALS) + 1  # a proposer writes a box before it is admitted
    plan.proposals_at = reserve(used, most * _PROPOSAL)
    plan.judged_at = reserve(used, most * _BOX)
    plan.keys_at = reserve(used, most * 8)
    plan.boxes_at = reserve(used, most * _BOX)
    plan.scratch_bytes = rounded_up(max(proposer_scratch, judge_scratch_bytes(model)), 64)
    plan.scratch_at = reserve(used, plan.scratch_bytes * max(request.threads, 1))
    return used[0]


@kernel
def make_plan(model: Bytes, request: Request, space: Bytes, writing: bool) -> int:
    """The workspace's size, or a `Failure`. With `writing`, `space` must be that large, and gets the plan."""
    at = used = classes = exemplars = 0
    while True:
        header, own = header_of(model + at), space + (used if writing else 0)
        size, at = _plan_part(model + at, request, own, writing), next_part(model, at)
        if writing:
            plan = as_type(own, PLAN)[0]
            plan.next_plan, plan.threshold = size if at else 0, header.threshold
            plan.first_class, plan.first_exemplar = classes, exemplars
        used, classes, exemplars = used + size, classes + header.classes, exemplars + header.stages
        if not at:
            return used if used <= _MAX_WORKSPACE else Failure.INVALID_REQUEST.value
