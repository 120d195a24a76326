"""Read what a model makes of a picture, short of its final boxes."""

import threading

import numpy as np

from exdet.abi import Step
from exdet.frames import as_frame
from exdet.model import Model
from exdet.scanner import Scanner
from exdet.workspace import Workspace
from exdet_trainer.mining.patches import cut_patches, describe, poses_of

_THREAD = threading.local()


def run_until(step: Step, model: Model, pixels: np.ndarray) -> Workspace:
    """The calling thread's workspace after that step. The thread's next call overwrites it."""
    if not hasattr(_THREAD, "scanner"):
        _THREAD.scanner = Scanner()
    _THREAD.scanner.begin(model, as_frame(pixels, "bgr"), threshold=0)
    _THREAD.scanner.work(step)
    return Workspace(_THREAD.scanner.space)


def descriptors_in(
    workspace: Workspace, model: Model, boxes: np.ndarray, mirrored: np.ndarray | bool = False
) -> np.ndarray:
    """Of boxes in the workspace's picture, which must have been large enough to search."""
    assert workspace.plan["octaves"] or not len(boxes)
    poses = poses_of(model, boxes, 0, mirrored)
    return describe(model, cut_patches(model, workspace.pyramid, np.zeros(len(boxes)), poses))
