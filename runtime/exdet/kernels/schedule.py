"""Split a frame's steps into tasks that any number of threads take in turn.

No two tasks of a step write the same bytes, so the result does not depend on who takes which.
"""

import numpy as np

from exdet.abi import BOX, WAITING, Step
from exdet.kernels.candidates import pick_candidates
from exdet.kernels.cells import finish_level, pool_band
from exdet.kernels.focus import locate_stumps, score_windows
from exdet.kernels.language import Bytes, as_type, claim, increment_shared, kernel, quotient, read_shared
from exdet.kernels.merge import merge
from exdet.kernels.pyramid import build_band
from exdet.kernels.records import Plan, Request, header_of
from exdet.kernels.verify import verify
from exdet.workspace import LEVEL, PLAN, SCAN

# Cells take two rounds of tasks; every other step takes one.
_PYRAMID, _POOL, _FINISH, _FOCUS, _CANDIDATES, _EXEMPLARS, _MERGE = range(7)
_PATIENCE = 1 << 16  # idle turns, each a few nanoseconds; a longer wait means that a task's thread has lost its core


@kernel
def _parts(request: Request) -> int:
    """Into how many bands an octave or a scan is cut."""
    return 2 * request.threads if request.threads > 1 else 1


@kernel
def _task_count(request: Request, plan: Plan, phase: int) -> int:
    if phase == _PYRAMID:
        return quotient(request.height + plan.band_rows - 1, plan.band_rows) if plan.octaves else 0
    if phase == _POOL:
        return plan.octaves * _parts(request)
    if phase == _FINISH:
        return plan.levels + 1
    if phase == _FOCUS:
        return plan.scans * _parts(request)
    return plan.candidate_count if phase == _EXEMPLARS else 1


@kernel
def _run_task(
    model: Bytes,
    request: Request,
    frame: Bytes,
    cb: Bytes,
    cr: Bytes,
    space: Bytes,
    scratch: Bytes,
    phase: int,
    task: int,
) -> None:
    plan, parts = as_type(space, PLAN)[0], _parts(request)
    pyramid, whole = space + plan.pyramid_at, quotient(task, parts)
    part = task - whole * parts
    if phase == _PYRAMID:
        build_band(request, frame, cb, cr, pyramid, plan.octaves, task * plan.band_rows, (task + 1) * plan.band_rows)
    elif phase == _POOL:
        rows = max(quotient((request.height >> whole) + parts - 1, parts), 64)
        pool_band(space, plan, whole, part * rows, (part + 1) * rows, scratch)
    elif phase == _FINISH and task < plan.levels:
        finish_level(space, plan, as_type(space + plan.levels_at, LEVEL)[task])
    elif phase == _FINISH:
        locate_stumps(model, space, plan)
    elif phase == _FOCUS:
        scan = as_type(space + plan.scans_at, SCAN)[whole]
        score_windows(
            model, space, plan, scan, quotient(part * scan.rows, parts), quotient((part + 1) * scan.rows, parts)
        )
    elif phase == _CANDIDATES:
        pick_candidates(model, space, plan)
    elif phase == _EXEMPLARS:
        verify(model, pyramid, as_type(space + plan.candidates_at, BOX)[task], scratch)
    else:
        merge(header_of(model), request, space, plan)


@kernel
def work(
    model: Bytes, request: Request, frame: Bytes, cb: Bytes, cr: Bytes, space: Bytes, worker: int, last: int
) -> int:
    """Take tasks until the `Step` `last` is done: 0. A long wait for tasks that others are running gives `WAITING`."""
    plan, taken = as_type(space, PLAN)[0], as_type(space, np.int32)
    done, scratch, first = taken + 1, space + (plan.scratch_at + worker * plan.scratch_bytes), 0
    for phase in range(last + 1 + (last >= Step.CELLS.value)):
        end, idle = first + _task_count(request, plan, phase), 0
        while read_shared(done) < end:
            task = read_shared(taken)
            if task < end and claim(taken, task):
                _run_task(model, request, frame, cb, cr, space, scratch, phase, task - first)
                increment_shared(done)
            elif task >= end:
                idle += 1
                if idle == _PATIENCE:
                    return WAITING
        first = end
    return 0
