"""Score windows with stumps on differences of cells, a register of windows at a time.

Each stage runs over a list of the blocks of windows that are still alive, so its stumps stay in registers.
"""

import numpy as np

from exdet.kernels.language import Bytes, Int8s, Int16s, Int32s, as_type, kernel, local
from exdet.kernels.records import CASCADE_STAGES, STUMPS, WINDOWS, CascadePlan, Scan, Stumps, header_of, section
from exdet.kernels.vectors import REGISTER_BYTES, cast, fill, greatest, load, ramp, store, where
from exdet.layout import CASCADE_STAGE, PLANES, STUMP, STUMPS_PER_STAGE, WINDOW
from exdet.workspace import LEVEL

REJECTED = -32768  # all the votes of a window cannot lift this to zero
_LIST_ITEMS = 2 * 128  # two offsets for each block; few enough blocks for their cells to stay in the cache
_STAGE_CELLS, _STAGE_LANES = 2 * STUMPS_PER_STAGE, STUMPS_PER_STAGE * REGISTER_BYTES


@kernel
def locate_stumps(model: Bytes, space: Bytes, plan: CascadePlan) -> None:
    """Work out where each stump's two cells lie from a window's corner."""
    stumps, offsets = as_type(section(model, STUMPS), STUMP), as_type(space + plan.offsets_at, np.int32)
    stride = plan.cell_stride
    for index in range(header_of(model).cascade_stages * STUMPS_PER_STAGE):
        stump = stumps[index]
        offsets[2 * index] = (stump.y_a * PLANES + stump.plane_a) * stride + stump.x_a
        offsets[2 * index + 1] = (stump.y_b * PLANES + stump.plane_b) * stride + stump.x_b


@kernel
def _pass_stage(
    stumps: Stumps, offsets: Int32s, threshold: int, cells: Int8s, scores: Int16s, blocks: Int32s, count: int
) -> int:
    """Add a stage's votes to the listed blocks. The list keeps those with a window left, and this is their number."""
    places, splits, votes = local(np.int64, _STAGE_CELLS), local(np.int8, _STAGE_LANES), local(np.uint8, _STAGE_LANES)
    for index in range(STUMPS_PER_STAGE):
        places[2 * index], places[2 * index + 1] = offsets[2 * index], offsets[2 * index + 1]
        store(splits + index * REGISTER_BYTES, fill(stumps[index].split, np.int8, REGISTER_BYTES))
        store(votes + index * REGISTER_BYTES, fill(stumps[index].vote, np.uint8, REGISTER_BYTES))
    kept = 0
    for block in range(count):
        corner_at, scores_at = blocks[2 * block], blocks[2 * block + 1]
        corner, won = cells + corner_at, fill(0, np.uint8, REGISTER_BYTES)
        for index in range(STUMPS_PER_STAGE):
            a, b = (
                load(corner + places[2 * index], REGISTER_BYTES),
                load(corner + places[2 * index + 1], REGISTER_BYTES),
            )
            at = index * REGISTER_BYTES
            won += where(a - b > load(splits + at, REGISTER_BYTES), load(votes + at, REGISTER_BYTES), 0)
        sums = load(scores + scores_at, REGISTER_BYTES) + cast(won, np.int16)
        store(scores + scores_at, where(sums >= threshold, sums, REJECTED))
        blocks[2 * kept], blocks[2 * kept + 1] = corner_at, scores_at
        kept += greatest(sums) >= threshold
    return kept


@kernel
def score_windows(model: Bytes, space: Bytes, plan: CascadePlan, scan: Scan, top: int, bottom: int) -> None:
    """Write the sum of votes for rows `top` to `bottom` of a scan's windows; it is negative for a rejected one."""
    first, columns = scan.first_stage, scan.columns
    last = first + as_type(section(model, WINDOWS), WINDOW)[scan.window_id].cascade_stages
    stages, stumps = as_type(section(model, CASCADE_STAGES), CASCADE_STAGE), as_type(section(model, STUMPS), STUMP)
    offsets, scores = as_type(space + plan.offsets_at, np.int32), as_type(space + scan.at, np.int16)
    cells = as_type(space + as_type(space + plan.levels_at, LEVEL)[scan.level].at, np.int8)
    blocks, x, y = local(np.int32, _LIST_ITEMS), 0, top
    while y < bottom:
        count = 0
        while y < bottom and 2 * count < _LIST_ITEMS:
            at, is_inside = y * scan.stride + x, ramp(np.int16, REGISTER_BYTES) < columns - x
            store(scores + at, where(is_inside, fill(0, np.int16, REGISTER_BYTES), REJECTED))
            blocks[2 * count], blocks[2 * count + 1] = (scan.top + y) * PLANES * plan.cell_stride + scan.left + x, at
            count += 1
            x, y = (x + REGISTER_BYTES, y) if x + REGISTER_BYTES < columns else (0, y + 1)
        for stage in range(first, last):
            threshold, index = min(max(stages[stage].reject_below, 0), 32767), stage * STUMPS_PER_STAGE
            count = _pass_stage(stumps + index, offsets + 2 * index, threshold, cells, scores, blocks, count)
            if count == 0:
                break
