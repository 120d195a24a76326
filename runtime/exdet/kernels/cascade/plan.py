"""Choose the scales that the cascade scans, and lay out its part of the workspace."""

from exdet.abi import MAX_PROPOSALS
from exdet.kernels.cascade.cells import cells_scratch_bytes
from exdet.kernels.language import Bytes, Int64s, as_type, kernel, local, quotient
from exdet.kernels.records import WINDOWS, Header, Plan, Request, Window, header_of, reserve, rounded_up, section
from exdet.kernels.sizes import default_min_size
from exdet.layout import CELL_UNITS, PLANES, STUMPS_PER_STAGE, WINDOW
from exdet.rules import PEAKS_PER_PROPOSAL, SOFT_PROPOSALS, WINDOWS_PER_PROPOSAL
from exdet.workspace import CASCADE_PLAN, LEVEL, MAX_LEVELS, PLACE, SCAN, SMALLEST_CELL

_CASCADE_PLAN, _LEVEL, _SCAN, _PLACE = (record.itemsize for record in (CASCADE_PLAN, LEVEL, SCAN, PLACE))


@kernel
def _is_scanned(
    header: Header, window: Window, request: Request, default: int, cell: int, columns: int, rows: int
) -> bool:
    """Whether it is wanted on cells of this many frame pixels. Levels serve heights within an eighth of theirs."""
    wanted = request.min_size if request.min_size else default
    lowest = max(wanted, quotient(window.min_size * min(wanted, default), header.min_size))
    height = window.object_height * cell
    return (
        (request.height >= wanted)
        & (9 * height > 8 * CELL_UNITS * lowest)
        & (request.max_size == 0 or 7 * height <= 8 * CELL_UNITS * request.max_size)
        & (4 * CELL_UNITS * columns >= 3 * window.object_width)
        & (4 * CELL_UNITS * rows >= 3 * window.object_height)
        & (columns + 2 * window.overhang_x >= window.width)
        & (rows + 2 * window.overhang_y >= window.height)
    )


@kernel
def plan_cascade(model: Bytes, request: Request, space: Bytes, frame_plan: Plan, used: Int64s, writing: bool) -> int:
    """Set the frame's `proposer_at`, `octaves` and limits. The result is the scratch that a thread needs."""
    header, windows = header_of(model), as_type(section(model, WINDOWS), WINDOW)
    frame_plan.proposer_at = reserve(used, _CASCADE_PLAN)
    plan = as_type(space + frame_plan.proposer_at, CASCADE_PLAN)[0] if writing else local(CASCADE_PLAN, 1)[0]
    plan.levels_at = reserve(used, MAX_LEVELS * _LEVEL)
    plan.scans_at = reserve(used, MAX_LEVELS * header.windows * _SCAN)
    plan.offsets_at = reserve(used, header.cascade_stages * STUMPS_PER_STAGE * 8)
    frame_plan.octaves = plan.levels = plan.scans = plan.cell_stride = plan.pad_x = plan.pad_y = 0
    for index in range(header.windows):
        plan.pad_x, plan.pad_y = max(plan.pad_x, windows[index].overhang_x), max(plan.pad_y, windows[index].overhang_y)

    positions, peaks, default = 0, 0, default_min_size(model, request)
    for step in range(-1, MAX_LEVELS - 1):  # cells of 3, then 4, 5, 6 and 7 pixels of each octave
        octave, cell = (step >> 2, 4 + (step & 3)) if step >= 0 else (0, SMALLEST_CELL)
        columns, rows = quotient(request.width >> octave & -2, cell), quotient(request.height >> octave & -2, cell)
        first_scan, first_stage = plan.scans, 0
        for index in range(header.windows):
            window = windows[index]
            if _is_scanned(header, window, request, default, cell << octave, columns, rows):
                scan = as_type(space + plan.scans_at, SCAN)[plan.scans] if writing else local(SCAN, 1)[0]
                scan.level, scan.window_id, scan.first_stage = plan.levels, index, first_stage
                scan.left, scan.top = plan.pad_x - window.overhang_x, plan.pad_y - window.overhang_y
                scan.columns = columns + 2 * window.overhang_x - window.width + 1
                scan.rows = rows + 2 * window.overhang_y - window.height + 1
                scan.stride = rounded_up(scan.columns, 32)
                scan.at = reserve(used, 2 * scan.stride * scan.rows)
                positions += scan.columns * scan.rows
                peaks += ((scan.columns + 1) >> 1) * ((scan.rows + 1) >> 1)
                plan.scans += 1
            first_stage += window.cascade_stages
        if plan.scans > first_scan:
            # One stride for all levels, so that a stump's offsets are worked out once a frame.
            plan.cell_stride = max(plan.cell_stride, rounded_up(columns + 2 * plan.pad_x + 32, 32))
            at = reserve(used, (rows + 2 * plan.pad_y) * PLANES * plan.cell_stride + 64)
            if writing:
                level = as_type(space + plan.levels_at, LEVEL)[plan.levels]
                level.octave, level.cell, level.columns, level.rows, level.at = octave, cell, columns, rows, at
            plan.levels += 1
            frame_plan.octaves = octave + 1

    frame_plan.proposal_limit = min(64 + quotient(min(positions, 1 << 30), WINDOWS_PER_PROPOSAL), SOFT_PROPOSALS)
    frame_plan.peaks, frame_plan.peak_limit = min(peaks, 1 << 30), PEAKS_PER_PROPOSAL * frame_plan.proposal_limit
    plan.peaks_at = reserve(used, 8 * peaks)
    plan.places_at = reserve(used, (min(peaks, MAX_PROPOSALS) + 1) * _PLACE)
    return cells_scratch_bytes(request.width)
