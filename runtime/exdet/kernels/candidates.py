"""Pick the windows that go on to the exemplar stages: peaks of the focus score, best first, no two alike."""

import numpy as np

from exdet.abi import BOX, BOX_SHIFT
from exdet.kernels.language import Bytes, Int16s, Int64s, as_type, kernel
from exdet.kernels.ranking import make_heap, overlaps, pop_greatest
from exdet.kernels.records import GATES, VIEWS, Box, Plan, Scan, header_of, section
from exdet.kernels.vectors import greatest, load
from exdet.layout import CELL_UNITS, GATE, VIEW
from exdet.rules import PEAKS_PER_CANDIDATE
from exdet.workspace import LEVEL, SCAN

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
def _find_peaks(model: Bytes, space: Bytes, plan: Plan, keys: Int64s) -> int:
    views, gates, count = as_type(section(model, VIEWS), VIEW), as_type(section(model, GATES), GATE), 0
    for index in range(plan.scans):
        scan = as_type(space + plan.scans_at, SCAN)[index]
        scores = as_type(space + scan.at, np.int16)
        zero = np.int16(gates[scan.first_gate + views[scan.view_id].gates - 1].zero)
        for y in range(scan.rows):
            row = scores + y * scan.stride
            for block in range(0, scan.columns, 8):
                if greatest(load(row + block, 8)) >= 0:
                    for x in range(block, block + 8):
                        if row[x] >= 0 and _is_peak(scores, scan, x, y):
                            keys[count] = (row[x] - zero) << _PLACE_BITS | _PLACE_MASK ^ (index << 28 | y << 14 | x)
                            count += 1
    return count


@kernel
def _place(model: Bytes, space: Bytes, plan: Plan, key: int, box: Box) -> None:
    place = ~key & _PLACE_MASK
    scan = as_type(space + plan.scans_at, SCAN)[place >> 28]
    view, level = as_type(section(model, VIEWS), VIEW)[scan.view_id], as_type(space + plan.levels_at, LEVEL)[scan.level]
    cell = level.cell << level.octave
    x, y = (place & 16383) - view.overhang_x, (place >> 14 & 16383) - view.overhang_y
    box.left = (x * CELL_UNITS + ((view.width * CELL_UNITS - view.object_width) >> 1)) * cell
    box.top = (y * CELL_UNITS + ((view.height * CELL_UNITS - view.object_height) >> 1)) * cell
    box.right, box.bottom = box.left + view.object_width * cell, box.top + view.object_height * cell
    box.score = key >> _PLACE_BITS
    box.class_id, box.exemplar_id = place >> 28, place & 0xFFFFFFF  # until it is judged: its scan and place, for mining


@kernel
def pick_candidates(model: Bytes, space: Bytes, plan: Plan) -> None:
    keys, candidates = as_type(space + plan.hits_at, np.int64), as_type(space + plan.candidates_at, BOX)
    peaks, share, count = _find_peaks(model, space, plan, keys), header_of(model).candidate_overlap, 0
    make_heap(keys, peaks)
    for taken in range(min(peaks, PEAKS_PER_CANDIDATE * plan.candidate_limit)):
        box = candidates[count]
        _place(model, space, plan, pop_greatest(keys, peaks - taken), box)
        for earlier in range(count):
            if overlaps(box, candidates[earlier], share):
                break
        else:
            count += 1
            if count == plan.candidate_limit:
                break
    plan.candidate_count = count
