"""The learned channels' steps as tasks: resample the frame, run each layer in bands of rows, and read the head."""

import numpy as np

from exdet.abi import Step
from exdet.kernels.channels.head import pick_proposals
from exdet.kernels.channels.plan import INPUT_BAND
from exdet.kernels.language import Bytes, as_type, kernel, local, quotient
from exdet.kernels.network.layers import run_layer
from exdet.kernels.patch import cut_rows
from exdet.kernels.records import (
    CHANNEL_FACTORS,
    CHANNEL_LAYERS,
    CHANNEL_WEIGHTS,
    CHANNELS,
    Plan,
    Request,
    tagged,
    tagged_items,
)
from exdet.layout import LAYER, LEARNED_CHANNELS
from exdet.workspace import CHANNELS_PLAN, POSE, POSE_SHIFT, TENSOR


@kernel
def channel_phases(model: Bytes, step: int) -> int:
    """One for each tensor: those of the channels, then those of the head."""
    levels = as_type(tagged(model, CHANNELS), LEARNED_CHANNELS)[0].levels
    if step == Step.CELLS.value:
        return 1 + tagged_items(model, CHANNEL_LAYERS) - levels
    return levels if step == Step.FOCUS.value else 1


@kernel
def channel_tasks(request: Request, space: Bytes, frame_plan: Plan, step: int, phase: int) -> int:
    if not frame_plan.octaves or step == Step.CANDIDATES.value:
        return min(frame_plan.octaves, 1)
    if step == Step.CELLS.value and phase == 0:
        tensors = as_type(space + as_type(space + frame_plan.proposer_at, CHANNELS_PLAN)[0].tensors_at, TENSOR)
        return quotient(tensors[0].rows + INPUT_BAND - 1, INPUT_BAND)
    return max(request.threads, 1)


@kernel
def run_channel_task(
    model: Bytes, request: Request, space: Bytes, frame_plan: Plan, scratch: Bytes, step: int, phase: int, task: int
) -> None:
    plan, pose = as_type(space + frame_plan.proposer_at, CHANNELS_PLAN)[0], local(POSE, 1)[0]
    pose.x, pose.y = (request.width & -2) << (POSE_SHIFT - 1), (request.height & -2) << (POSE_SHIFT - 1)
    pose.right_x, pose.right_y, pose.down_x, pose.down_y = plan.step, 0, 0, plan.step
    if step == Step.CANDIDATES.value:
        pick_proposals(model, request, space, plan, frame_plan, pose)
        return
    index = phase + (channel_phases(model, Step.CELLS.value) if step == Step.FOCUS.value else 0)
    tensors, bands = as_type(space + plan.tensors_at, TENSOR), max(request.threads, 1)
    target = tensors[index]
    if index == 0:
        top, out = task * INPUT_BAND, space + (target.at + task * INPUT_BAND * target.row_bytes)
        bottom = min(top + INPUT_BAND, target.rows)
        cut_rows(space + frame_plan.pyramid_at, pose, target.columns, target.rows, top, bottom, scratch, out)
        return
    layer = as_type(tagged(model, CHANNEL_LAYERS), LAYER)[index - 1]
    weights = as_type(tagged(model, CHANNEL_WEIGHTS), np.int8) + target.weights_at
    factors = as_type(tagged(model, CHANNEL_FACTORS), np.int16) + target.factors_at
    top, bottom = quotient(task * target.rows, bands), quotient((task + 1) * target.rows, bands)
    run_layer(layer, weights, factors, space, tensors[index - 1 - layer.back], tensors[layer.skip], target, top, bottom)
