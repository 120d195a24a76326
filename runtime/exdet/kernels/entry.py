"""The compiled library's functions. Each returns a negative `Failure`, or what its docstring says."""

from exdet.abi import Failure, Step
from exdet.kernels.language import Bytes, address_of, kernel
from exdet.kernels.parts import merge_parts
from exdet.kernels.plan import make_plan, request_is_valid
from exdet.kernels.records import Boxes, Requests, header_of
from exdet.kernels.schedule import work
from exdet.kernels.validate import check_structure, checksum_is_right
from exdet.layout import VERSION


@kernel
def _workspace_size(model: Bytes, model_size: int, request: Requests) -> int:
    failure = check_structure(model, model_size, False)
    if failure:
        return failure
    return make_plan(model, request[0], model, False) if request_is_valid(request[0]) else Failure.INVALID_REQUEST.value


@kernel
def _begin(model: Bytes, model_size: int, request: Requests, workspace: Bytes, workspace_size: int) -> int:
    needed = _workspace_size(model, model_size, request)
    if needed < 0:
        return needed
    if workspace_size < needed:
        return Failure.SHORT_WORKSPACE.value
    if address_of(workspace) & 3:  # ARM's atomic instructions would fault
        return Failure.INVALID_REQUEST.value
    make_plan(model, request[0], workspace, True)
    return 0


def exdet_check_model(model: Bytes, model_size: int) -> int:
    """0 for a sound model. Only this tests the checksum and the weights; the others test what memory safety needs."""
    failure = check_structure(model, model_size, True)
    is_read = failure != Failure.NOT_A_MODEL.value and failure != Failure.WRONG_LENGTH.value
    if is_read and header_of(model).version <= VERSION and not checksum_is_right(model):
        return Failure.WRONG_CHECKSUM.value
    return failure


def exdet_workspace_size(model: Bytes, model_size: int, request: Requests) -> int:
    """The bytes of workspace that this request needs, at an address that is a multiple of 4; 64 is fastest."""
    return _workspace_size(model, model_size, request)


def exdet_detect(
    model: Bytes,
    model_size: int,
    request: Requests,
    frame: Bytes,
    cb: Bytes,
    cr: Bytes,
    workspace: Bytes,
    workspace_size: int,
    boxes: Boxes,
    capacity: int,
) -> int:
    """Detect on the calling thread: the number of boxes written, best first. Only YUV420 frames use `cb` and `cr`."""
    failure = _begin(model, model_size, request, workspace, workspace_size)
    if failure:
        return failure
    work(model, request[0], frame, cb, cr, workspace, 0, Step.MERGE.value)
    return merge_parts(workspace, boxes, capacity)


def exdet_begin(model: Bytes, model_size: int, request: Requests, workspace: Bytes, workspace_size: int) -> int:
    """Plan a frame for `exdet_work`: 0."""
    return _begin(model, model_size, request, workspace, workspace_size)


def exdet_work(
    model: Bytes, request: Requests, frame: Bytes, cb: Bytes, cr: Bytes, workspace: Bytes, worker: int, last_step: int
) -> int:
    """Work on a planned frame until `last_step` is done: 0. Each thread passes its own `worker`, counted from 0.

    WAITING means that the others hold all the tasks that are ready: give up the core for a moment, and call again.
    """
    if not (0 <= worker < max(request[0].threads, 1) and 0 <= last_step <= Step.MERGE.value):
        return Failure.INVALID_REQUEST.value
    return work(model, request[0], frame, cb, cr, workspace, worker, last_step)


def exdet_collect(workspace: Bytes, boxes: Boxes, capacity: int) -> int:
    """After the last step: the number of boxes written, best first."""
    return merge_parts(workspace, boxes, capacity)


EXPORTS = (exdet_check_model, exdet_workspace_size, exdet_detect, exdet_begin, exdet_work, exdet_collect)
