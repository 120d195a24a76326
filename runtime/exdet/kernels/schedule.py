"""Split a frame's steps into tasks that any number of threads take in turn.

A step has one or more phases, each of which waits for the last. No two tasks of a phase write the same bytes, so the
result does not depend on who takes which.
"""

import numpy as np

from exdet.abi import BOX, WAITING, Step
from exdet.kernels.cascade.steps import cascade_phases, cascade_tasks, run_cascade_task
from exdet.kernels.channels.steps import channel_phases, channel_tasks, run_channel_task
from exdet.kernels.judge import judge
from exdet.kernels.language import Bytes, as_type, claim, increment_shared, kernel, quotient, read_shared
from exdet.kernels.nms import suppress
from exdet.kernels.parts import next_part
from exdet.kernels.pyramid import build_band
from exdet.kernels.records import Plan, Request, header_of
from exdet.workspace import PLAN, PROPOSAL

_PATIENCE = 1 << 16  # idle turns, each a few nanoseconds; a longer wait means that a task's thread has lost its core


@kernel
def _is_proposers(step: int) -> bool:
    return Step.PYRAMID.value < step < Step.EXEMPLARS.value


@kernel
def _has_cascade(model: Bytes) -> bool:
    return header_of(model).windows > 0


@kernel
def _phase_count(model: Bytes, step: int) -> int:
    if not _is_proposers(step):
        return 1
    return cascade_phases(step) if _has_cascade(model) else channel_phases(model, step)


@kernel
def _task_count(model: Bytes, request: Request, space: Bytes, plan: Plan, step: int, phase: int) -> int:
    if step == Step.PYRAMID.value:
        return quotient(request.height + plan.band_rows - 1, plan.band_rows) if plan.octaves else 0
    if _is_proposers(step) and _has_cascade(model):
        return cascade_tasks(request, space, plan, step, phase)
    if _is_proposers(step):
        return channel_tasks(request, space, plan, step, phase)
    if plan.overflows:
        return 0
    return plan.proposal_count if step == Step.EXEMPLARS.value else 1


@kernel
def _run_task(
    model: Bytes,
    request: Request,
    frame: Bytes,
    cb: Bytes,
    cr: Bytes,
    space: Bytes,
    scratch: Bytes,
    step: int,
    phase: int,
    task: int,
) -> None:
    plan = as_type(space, PLAN)[0]
    pyramid = space + plan.pyramid_at
    if step == Step.PYRAMID.value:
        build_band(request, frame, cb, cr, pyramid, plan.octaves, task * plan.band_rows, (task + 1) * plan.band_rows)
    elif _is_proposers(step) and _has_cascade(model):
        run_cascade_task(model, request, space, plan, scratch, step, phase, task)
    elif _is_proposers(step):
        run_channel_task(model, request, space, plan, scratch, step, phase, task)
    elif step == Step.EXEMPLARS.value:
        proposals, judged = as_type(space + plan.proposals_at, PROPOSAL), as_type(space + plan.judged_at, BOX)
        judge(model, space, plan, proposals[task], judged[task], scratch)
    else:
        suppress(header_of(model), request, space, plan)


@kernel
def _work_on_part(
    model: Bytes, request: Request, frame: Bytes, cb: Bytes, cr: Bytes, space: Bytes, worker: int, last: int
) -> int:
    plan, taken = as_type(space, PLAN)[0], as_type(space, np.int32)
    done, scratch, first = taken + 1, space + (plan.scratch_at + worker * plan.scratch_bytes), 0
    for step in range(last + 1):
        for phase in range(_phase_count(model, step)):
            end, idle = first + _task_count(model, request, space, plan, step, phase), 0
            while read_shared(done) < end:
                task = read_shared(taken)
                if task < end and claim(taken, task):
                    _run_task(model, request, frame, cb, cr, space, scratch, step, phase, task - first)
                    increment_shared(done)
                elif task >= end:
                    idle += 1
                    if idle == _PATIENCE:
                        return WAITING
            first = end
    return 0


@kernel
def work(
    model: Bytes, request: Request, frame: Bytes, cb: Bytes, cr: Bytes, space: Bytes, worker: int, last: int
) -> int:
    """Take tasks until the `Step` `last` is done: 0. A long wait for tasks that others are running gives `WAITING`."""
    at = 0
    while True:
        result = _work_on_part(model + at, request, frame, cb, cr, space, worker, last)
        at, space = next_part(model, at), space + as_type(space, PLAN)[0].next_plan
        if result or not at:
            return result
