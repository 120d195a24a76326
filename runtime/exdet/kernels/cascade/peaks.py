"""Turn scored windows into proposals: the peaks, best first, no two alike."""

import numpy as np

from exdet.abi import BOX_SHIFT
from exdet.kernels.language import Bytes, Int16s, Int64s, as_type, kernel
from exdet.kernels.proposals import admit, is_open
from exdet.kernels.ranking import make_heap, pop_greatest
from exdet.kernels.records import CASCADE_STAGES, WINDOWS, CascadePlan, Place, Plan, Proposal, Scan, header_of, section
from exdet.kernels.vectors import greatest, load
from exdet.layout import CASCADE_STAGE, CELL_UNITS, WINDOW
from exdet.workspace import LEVEL, PLACE, PROPOSAL, SCAN

_PLACE_BITS = 40  # a peak's key is its score, then its scan, row and column inverted, so that the earliest wins a tie
_PLACE_MASK = (1 << _PLACE_BITS) - 1

assert CELL_UNITS == 1 << BOX_SHIFT


@kernel
def _is_peak(scores: Int16s, scan: Scan, x: int, y: int) -> bool:
    """No neighbour is higher, and no earlier one is as high."""
    score = scores[y * scan.stride + x]
    for row in range(max(y - 1, 0), min(y + 2, scan.rows)):
        for column in range(max(x - 1, 0), min(x + 2, scan.columns)):
            if scores[row * scan.stride + column] + (row < y or (row == y and column < x)) > score:
                return False
    return True


@kernel
def _find_peaks(model: Bytes, space: Bytes, plan: CascadePlan, keys: Int64s) -> int:
    windows, stages, count = (
        as_type(section(model, WINDOWS), WINDOW),
        as_type(section(model, CASCADE_STAGES), CASCADE_STAGE),
        0,
    )
    for index in range(plan.scans):
        scan = as_type(space + plan.scans_at, SCAN)[index]
        scores = as_type(space + scan.at, np.int16)
        even_odds = np.int16(stages[scan.first_stage + windows[scan.window_id].cascade_stages - 1].even_odds)
        for y in range(scan.rows):
            row = scores + y * scan.stride
            for block in range(0, scan.columns, 8):
                if greatest(load(row + block, 8)) >= 0:
                    for x in range(block, block + 8):
                        if row[x] >= 0 and _is_peak(scores, scan, x, y):
                            keys[count] = (row[x] - even_odds) << _PLACE_BITS | _PLACE_MASK ^ (
                                index << 28 | y << 14 | x
                            )
                            count += 1
    return count


@kernel
def _unpack(model: Bytes, space: Bytes, plan: CascadePlan, key: int, place: Place, box: Proposal) -> None:
    place.scan, place.row, place.column = (~key & _PLACE_MASK) >> 28, ~key >> 14 & 16383, ~key & 16383
    scan = as_type(space + plan.scans_at, SCAN)[place.scan]
    window = as_type(section(model, WINDOWS), WINDOW)[scan.window_id]
    level = as_type(space + plan.levels_at, LEVEL)[scan.level]
    cell = level.cell << level.octave
    x, y = place.column - window.overhang_x, place.row - window.overhang_y
    box.left = (x * CELL_UNITS + ((window.width * CELL_UNITS - window.object_width) >> 1)) * cell
    box.top = (y * CELL_UNITS + ((window.height * CELL_UNITS - window.object_height) >> 1)) * cell
    box.right, box.bottom = box.left + window.object_width * cell, box.top + window.object_height * cell
    box.score, box.classes_at = key >> _PLACE_BITS, 0


@kernel
def pick_proposals(model: Bytes, space: Bytes, plan: CascadePlan, frame_plan: Plan) -> None:
    keys, places = as_type(space + plan.peaks_at, np.int64), as_type(space + plan.places_at, PLACE)
    proposals, peaks = as_type(space + frame_plan.proposals_at, PROPOSAL), _find_peaks(model, space, plan, keys)
    make_heap(keys, peaks)
    for taken in range(peaks):
        key, count = pop_greatest(keys, peaks - taken), frame_plan.proposal_count
        if not is_open(frame_plan, taken, key >> _PLACE_BITS):
            break
        _unpack(model, space, plan, key, places[count], proposals[count])
        admit(header_of(model), space, frame_plan, taken)
