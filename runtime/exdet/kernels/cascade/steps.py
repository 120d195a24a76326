"""The cascade's steps as tasks: from the pyramid, through cells and scored windows, to the proposals."""

from exdet.abi import Step
from exdet.kernels.cascade.cells import finish_level, pool_band
from exdet.kernels.cascade.peaks import pick_proposals
from exdet.kernels.cascade.stumps import locate_stumps, score_windows
from exdet.kernels.language import Bytes, as_type, kernel, quotient
from exdet.kernels.records import Plan, Request
from exdet.workspace import CASCADE_PLAN, LEVEL, SCAN


@kernel
def _bands(request: Request) -> int:
    """Into how many an octave or a scan is cut."""
    return 2 * request.threads if request.threads > 1 else 1


@kernel
def cascade_phases(step: int) -> int:
    """Cells are pooled, then padded."""
    return 2 if step == Step.CELLS.value else 1


@kernel
def cascade_tasks(request: Request, space: Bytes, frame_plan: Plan, step: int, phase: int) -> int:
    plan = as_type(space + frame_plan.proposer_at, CASCADE_PLAN)[0]
    if step == Step.CELLS.value:
        return plan.levels + 1 if phase else frame_plan.octaves * _bands(request)
    return plan.scans * _bands(request) if step == Step.FOCUS.value else 1


@kernel
def run_cascade_task(
    model: Bytes, request: Request, space: Bytes, frame_plan: Plan, scratch: Bytes, step: int, phase: int, task: int
) -> None:
    plan, bands = as_type(space + frame_plan.proposer_at, CASCADE_PLAN)[0], _bands(request)
    whole = quotient(task, bands)  # an octave or a scan
    band = task - whole * bands
    if step == Step.CELLS.value and not phase:
        rows = max(quotient((request.height >> whole) + bands - 1, bands), 64)
        pool_band(space, space + frame_plan.pyramid_at, plan, whole, band * rows, (band + 1) * rows, scratch)
    elif step == Step.CELLS.value and task < plan.levels:
        finish_level(space, plan, as_type(space + plan.levels_at, LEVEL)[task])
    elif step == Step.CELLS.value:
        locate_stumps(model, space, plan)
    elif step == Step.FOCUS.value:
        scan = as_type(space + plan.scans_at, SCAN)[whole]
        top, bottom = quotient(band * scan.rows, bands), quotient((band + 1) * scan.rows, bands)
        score_windows(model, space, plan, scan, top, bottom)
    else:
        pick_proposals(model, space, plan, frame_plan)
