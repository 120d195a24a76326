"""Choose a frame's scales and lay out its workspace."""

import numpy as np

from exdet.abi import BOX, MAX_CANDIDATES, MAX_SIDE, MAX_THREADS, Failure, Pixels
from exdet.kernels.cells import cells_scratch_bytes
from exdet.kernels.language import Bytes, Int64s, as_type, kernel, local, quotient
from exdet.kernels.records import VIEWS, Header, Request, View, header_of, rounded_up, section
from exdet.kernels.validate import within
from exdet.kernels.verify import verify_scratch_bytes
from exdet.layout import CELL_UNITS, PLANES, STUMPS_PER_GATE, VIEW
from exdet.rules import WINDOWS_PER_CANDIDATE
from exdet.workspace import LEVEL, MAX_LEVELS, MAX_OCTAVES, PLAN, PLANE, SCAN, SMALLEST_CELL

_PLAN, _LEVEL, _SCAN, _PLANE, _BOX = (record.itemsize for record in (PLAN, LEVEL, SCAN, PLANE, BOX))
_MAX_WORKSPACE = (1 << 31) - 1  # offsets are int32


@kernel
def _reserve(used: Int64s, size: int) -> int:
    at = used[0]
    used[0] = rounded_up(at + size, 64)
    return at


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
def _is_scanned(header: Header, view: View, request: Request, cell: int, columns: int, rows: int) -> bool:
    """Whether a view is wanted on cells of this many frame pixels. Levels serve heights within an eighth of theirs."""
    wanted = request.min_size if request.min_size else header.min_size
    lowest = max(wanted, quotient(view.min_size * min(wanted, header.min_size), header.min_size))
    height = view.object_height * cell
    return (
        (request.height >= wanted)
        & (9 * height > 8 * CELL_UNITS * lowest)
        & (request.max_size == 0 or 7 * height <= 8 * CELL_UNITS * request.max_size)
        & (4 * CELL_UNITS * columns >= 3 * view.object_width)
        & (4 * CELL_UNITS * rows >= 3 * view.object_height)
        & (columns + 2 * view.overhang_x >= view.width)
        & (rows + 2 * view.overhang_y >= view.height)
    )


@kernel
def _plan_pyramid(request: Request, octaves: int, pyramid: Bytes, writing: bool) -> int:
    used = local(np.int64, 1)
    used[0] = 0
    _reserve(used, 3 * (MAX_OCTAVES + 1) * _PLANE)
    planes = as_type(pyramid, PLANE)
    for index in range(3 * (MAX_OCTAVES + 1) if writing else 0):
        planes[index].width = 0  # marks the octaves that are not built
    for octave in range(octaves):
        for channel in range(3):
            shrink = octave + (channel > 0)
            width, height = (request.width & -2) >> shrink, (request.height & -2) >> shrink
            stride = rounded_up(width, 32) + 32  # vectors overrun, and each side repeats its edge pixel
            at = _reserve(used, 64 + stride * height) + 32
            if writing:
                plane = planes[3 * octave + channel]
                plane.at, plane.width, plane.height, plane.stride = at, width, height, stride
    return used[0]


@kernel
def make_plan(model: Bytes, request: Request, space: Bytes, writing: bool) -> int:
    """The workspace's size, or a `Failure`. With `writing`, `space` must be that large, and gets the plan."""
    header, views = header_of(model), as_type(section(model, VIEWS), VIEW)
    plan = as_type(space, PLAN)[0] if writing else local(PLAN, 1)[0]
    used = local(np.int64, 1)
    used[0] = 0
    _reserve(used, _PLAN)
    plan.levels_at = _reserve(used, MAX_LEVELS * _LEVEL)
    plan.scans_at = _reserve(used, MAX_LEVELS * header.views * _SCAN)
    plan.offsets_at = _reserve(used, header.gates * STUMPS_PER_GATE * 8)
    plan.next_task = plan.done_tasks = plan.octaves = plan.levels = plan.scans = plan.cell_stride = 0
    plan.pad_x = plan.pad_y = plan.candidate_count = plan.box_count = 0
    for index in range(header.views):
        plan.pad_x, plan.pad_y = max(plan.pad_x, views[index].overhang_x), max(plan.pad_y, views[index].overhang_y)

    windows = peaks = 0
    for rung in range(-1, MAX_LEVELS - 1):  # cells of 3, then 4, 5, 6 and 7 pixels of each octave
        octave, cell = (rung >> 2, 4 + (rung & 3)) if rung >= 0 else (0, SMALLEST_CELL)
        columns, rows = quotient(request.width >> octave & -2, cell), quotient(request.height >> octave & -2, cell)
        first_scan, first_gate = plan.scans, 0
        for index in range(header.views):
            view = views[index]
            if _is_scanned(header, view, request, cell << octave, columns, rows):
                scan = as_type(space + plan.scans_at, SCAN)[plan.scans] if writing else local(SCAN, 1)[0]
                scan.level, scan.view_id, scan.first_gate = plan.levels, index, first_gate
                scan.left, scan.top = plan.pad_x - view.overhang_x, plan.pad_y - view.overhang_y
                scan.columns = columns + 2 * view.overhang_x - view.width + 1
                scan.rows = rows + 2 * view.overhang_y - view.height + 1
                scan.stride = rounded_up(scan.columns, 32)
                scan.at = _reserve(used, 2 * scan.stride * scan.rows)
                windows += scan.columns * scan.rows
                peaks += ((scan.columns + 1) >> 1) * ((scan.rows + 1) >> 1)
                plan.scans += 1
            first_gate += view.gates
        if plan.scans > first_scan:
            # One stride for all levels, so that a stump's offsets are worked out once a frame.
            plan.cell_stride = max(plan.cell_stride, rounded_up(columns + 2 * plan.pad_x + 32, 32))
            at = _reserve(used, (rows + 2 * plan.pad_y) * PLANES * plan.cell_stride + 64)
            if writing:
                level = as_type(space + plan.levels_at, LEVEL)[plan.levels]
                level.octave, level.cell, level.columns, level.rows, level.at = octave, cell, columns, rows, at
            plan.levels += 1
            plan.octaves = octave + 1

    plan.band_rows = max(32, 1 << plan.octaves)  # a band of the frame then holds whole rows of every plane
    plan.pyramid_at = used[0]
    _reserve(used, _plan_pyramid(request, plan.octaves, space + (used[0] if writing else 0), writing))
    plan.pyramid_bytes = used[0] - plan.pyramid_at
    plan.candidate_limit = min(64 + quotient(min(windows, 1 << 30), WINDOWS_PER_CANDIDATE), MAX_CANDIDATES)
    plan.hits_at = _reserve(used, 8 * max(peaks, plan.candidate_limit))
    plan.candidates_at = _reserve(used, plan.candidate_limit * _BOX)
    plan.boxes_at = _reserve(used, plan.candidate_limit * _BOX)
    plan.scratch_bytes = rounded_up(max(cells_scratch_bytes(request.width), verify_scratch_bytes(model)), 64)
    plan.scratch_at = _reserve(used, plan.scratch_bytes * max(request.threads, 1))
    return used[0] if used[0] <= _MAX_WORKSPACE else Failure.INVALID_REQUEST.value
