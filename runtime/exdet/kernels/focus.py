"""The focus of attention: a cascade of stumps on differences of cells, 32 windows at a time."""

import numpy as np

from exdet.kernels.language import Bytes, as_type, kernel
from exdet.kernels.records import GATES, STUMPS, VIEWS, Plan, Scan, header_of, section
from exdet.kernels.vectors import any_lane, cast, fill, load, ramp, store, where
from exdet.layout import GATE, PLANES, STUMP, STUMPS_PER_GATE, VIEW
from exdet.workspace import LEVEL

REJECTED = -32768  # all the votes of a view cannot lift this to zero


@kernel
def locate_stumps(model: Bytes, space: Bytes, plan: Plan) -> None:
    """Work out where each stump's two cells lie from a window's corner."""
    stumps, offsets = as_type(section(model, STUMPS), STUMP), as_type(space + plan.offsets_at, np.uint32)
    stride = plan.cell_stride
    for index in range(header_of(model).gates * STUMPS_PER_GATE):
        stump = stumps[index]
        offsets[2 * index] = (stump.y_a * PLANES + stump.plane_a) * stride + stump.x_a
        offsets[2 * index + 1] = (stump.y_b * PLANES + stump.plane_b) * stride + stump.x_b


@kernel
def score_windows(model: Bytes, space: Bytes, plan: Plan, scan: Scan, top: int, bottom: int) -> None:
    """Write the sum of votes for rows `top` to `bottom` of a scan's windows; it is negative for a rejected one."""
    count, columns = as_type(section(model, VIEWS), VIEW)[scan.view_id].gates, scan.columns
    gates = as_type(section(model, GATES), GATE) + scan.first_gate
    stumps = as_type(section(model, STUMPS), STUMP) + scan.first_gate * STUMPS_PER_GATE
    offsets = as_type(space + plan.offsets_at, np.uint32) + 2 * scan.first_gate * STUMPS_PER_GATE
    cells = as_type(space + as_type(space + plan.levels_at, LEVEL)[scan.level].at, np.int8)
    for y in range(top, bottom):
        row = cells + ((scan.top + y) * PLANES * plan.cell_stride + scan.left)
        results = as_type(space + scan.at, np.int16) + y * scan.stride
        for x in range(0, columns, 32):
            corner = row + x
            scores = where(ramp(np.int16, 32) < columns - x, fill(0, np.int16, 32), REJECTED)
            for gate in range(count):
                votes = fill(0, np.uint8, 32)
                for step in range(STUMPS_PER_GATE):
                    index = gate * STUMPS_PER_GATE + step
                    difference = load(corner + offsets[2 * index], 32) - load(corner + offsets[2 * index + 1], 32)
                    votes += where(difference > stumps[index].split, fill(stumps[index].vote, np.uint8, 32), 0)
                scores += cast(votes, np.int16)
                alive = scores >= min(max(gates[gate].floor, 0), 32767)
                scores = where(alive, scores, REJECTED)
                if not any_lane(alive):
                    break
            store(results + x, scores)
