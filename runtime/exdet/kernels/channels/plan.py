"""Choose the size at which the learned channels see a frame, and lay out their part of the workspace."""

import numpy as np

from exdet.kernels.language import Bytes, Int64s, as_type, kernel, local, quotient
from exdet.kernels.network.layers import factor_words, weight_count
from exdet.kernels.network.outputs import place_tensor
from exdet.kernels.patch import resampling_bytes
from exdet.kernels.records import CHANNEL_LAYERS, CHANNELS, Plan, Request, reserve, tagged, tagged_items
from exdet.kernels.sizes import default_min_size, scaled_to_frame
from exdet.layout import LAYER, LEARNED_CHANNELS, MAX_CHANNEL_LAYERS, PATCH_DEPTH
from exdet.rules import AMPLE_HEIGHT, CELLS_PER_PROPOSAL, COARSEST_STEP, FINEST_STEP
from exdet.workspace import CHANNELS_PLAN, MAX_OCTAVES, POSE_SHIFT, PROPOSAL, TENSOR

INPUT_BAND = 16  # rows of positions that are resampled at a time
_CHANNELS_PLAN, _TENSOR, _TENSORS = CHANNELS_PLAN.itemsize, TENSOR.itemsize, MAX_CHANNEL_LAYERS + 1
_PROPOSAL = PROPOSAL.itemsize
_SMALLEST_OCTAVE = 16  # pixels a side
_SLACK = 128  # vectors overrun
_MOST_POSITIONS = 1 << 24
_TOO_LARGE = 1 << 40


@kernel
def _step(model: Bytes, request: Request, wanted: int) -> int:
    """From one pixel of the input to the next, in 4096ths of the frame's.

    Smaller objects enlarge the frame in proportion. Larger ones shrink it only once they have pixels to spare.
    """
    usual = scaled_to_frame(model, request, as_type(tagged(model, CHANNELS), LEARNED_CHANNELS)[0].step)
    usual, default = min(usual, COARSEST_STEP), default_min_size(model, request)
    if wanted < default:
        return max(usual * quotient(wanted << 16, default) >> 16, FINEST_STEP)
    return min(max(usual, quotient(wanted << POSE_SHIFT, AMPLE_HEIGHT), FINEST_STEP), COARSEST_STEP)


@kernel
def _place_tensors(model: Bytes, tensors_room: Bytes, columns: int, rows: int, used: Int64s, writing: bool) -> int:
    """A tensor takes the first buffer that no later layer reads. The result is the number of cells in the head."""
    tensors, layers = as_type(tensors_room, TENSOR), as_type(tagged(model, CHANNEL_LAYERS), LAYER)
    count, levels = tagged_items(model, CHANNEL_LAYERS), as_type(tagged(model, CHANNELS), LEARNED_CHANNELS)[0].levels
    # Bytes, because Windows wants a call to its C library for a stack frame of more than a page.
    last_reader, buffer_of, busy_until = local(np.int8, _TENSORS), local(np.int8, _TENSORS), local(np.int8, _TENSORS)
    borders, halvings, room = local(np.int8, _TENSORS), local(np.int8, _TENSORS), local(np.int64, _TENSORS)
    for index in range(count + 1):
        borders[index], last_reader[index], busy_until[index], room[index] = 0, index, -1, 0
    for index in range(count):
        layer = layers[index]
        source = index - layer.back
        borders[source], last_reader[source] = max(borders[source], layer.padding), index + 1
        if layer.skip:
            last_reader[layer.skip] = index + 1
    tensor = tensors[0] if writing else local(TENSOR, 1)[0]
    room[0] = place_tensor(tensor, 0, columns, rows, PATCH_DEPTH, 0) + _SLACK
    tensor.stride, halvings[0], buffer_of[0], busy_until[0] = 1, 0, 0, last_reader[0]
    weights = factors = cells = 0
    for index in range(1, count + 1):
        layer, tensor, buffer = layers[index - 1], tensors[index] if writing else tensor, 0
        source = index - 1 - layer.back
        halvings[index] = halved = halvings[source] + layer.stride - 1
        # The first layer drops a row and a column. The others are centred, so their strides round up.
        width, height = ((columns - 2) >> halved) + 1, ((rows - 2) >> halved) + 1
        size = place_tensor(tensor, 0, width, height, layer.outputs, borders[index])
        tensor.stride, tensor.weights_at, tensor.factors_at = 1 << halved, weights, factors
        weights += weight_count(layer, layers[source - 1].outputs if source else PATCH_DEPTH)
        factors += factor_words(layer)
        while busy_until[buffer] >= index:
            buffer += 1
        is_head = index > count - levels
        buffer_of[index], busy_until[buffer] = buffer, count if is_head else last_reader[index]
        room[buffer], cells = max(room[buffer], size), cells + is_head * width * height
    for buffer in range(count + 1):
        room[buffer] = reserve(used, room[buffer])
    for index in range(count + 1 if writing else 0):
        tensors[index].at += room[buffer_of[index]]
    return cells


@kernel
def plan_channels(model: Bytes, request: Request, space: Bytes, frame_plan: Plan, used: Int64s, writing: bool) -> int:
    """Set the frame's `proposer_at`, `octaves` and limits. The result is the scratch that a thread needs."""
    frame_plan.proposer_at = reserve(used, _CHANNELS_PLAN)
    plan = as_type(space + frame_plan.proposer_at, CHANNELS_PLAN)[0] if writing else local(CHANNELS_PLAN, 1)[0]
    plan.step = _step(model, request, frame_plan.min_size)
    width, height = request.width & -2, request.height & -2
    columns = quotient((width << (POSE_SHIFT - 1)) + (plan.step >> 1), plan.step)
    rows = quotient((height << (POSE_SHIFT - 1)) + (plan.step >> 1), plan.step)
    frame_plan.octaves = frame_plan.proposal_limit = frame_plan.peak_limit = frame_plan.peaks = 0
    if min(columns, rows, width, height) < 2 or request.height < frame_plan.min_size:
        return 0
    if columns * rows > _MOST_POSITIONS:
        reserve(used, _TOO_LARGE)
        return 0
    frame_plan.octaves = 1
    while frame_plan.octaves < MAX_OCTAVES and min(width, height) >> frame_plan.octaves >= _SMALLEST_OCTAVE:
        frame_plan.octaves += 1
    plan.tensors_at = reserve(used, _TENSORS * _TENSOR)
    frame_plan.peaks = _place_tensors(model, space + plan.tensors_at, columns, rows, used, writing)
    frame_plan.proposal_limit = as_type(tagged(model, CHANNELS), LEARNED_CHANNELS)[0].proposals
    frame_plan.peak_limit = CELLS_PER_PROPOSAL * frame_plan.proposal_limit
    plan.keys_at = reserve(used, 8 * frame_plan.peaks)
    plan.voters_at = reserve(used, _PROPOSAL * frame_plan.peaks)
    return resampling_bytes(2 * columns, 2 * INPUT_BAND)
