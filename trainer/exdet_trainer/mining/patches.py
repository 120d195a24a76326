"""Cut and describe patches with the runtime's own kernels."""

import numpy as np

from exdet.layout import PATCH_DEPTH
from exdet.model import Model
from exdet.workspace import POSE, POSE_SHIFT
from exdet_trainer.geometry import centres, sizes
from exdet_trainer.kernels import kernels


def cut_patches(model: Model, pyramids: np.ndarray, offsets: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """(poses, height / 2, width / 2, PATCH_DEPTH), each from the pyramid at its offset."""
    shape = len(poses), model.header["patch_height"] // 2, model.header["patch_width"] // 2, PATCH_DEPTH
    patches, offsets = np.empty(shape, np.uint8), np.ascontiguousarray(offsets, np.int64)
    kernels().cut_patches(model.content, pyramids, offsets, poses, len(poses), scratch_for(model), patches)
    return patches


def describe(model: Model, patches: np.ndarray) -> np.ndarray:
    descriptors = np.empty((len(patches), model.header["descriptor_bytes"]), np.uint8)
    kernels().describe_patches(model.content, patches, len(patches), scratch_for(model), descriptors)
    return descriptors


def scratch_for(model: Model) -> np.ndarray:
    return np.empty(kernels().scratch_bytes(model.content), np.uint8)


def poses_of(
    model: Model, boxes: np.ndarray, angles: np.ndarray | float = 0, mirrored: np.ndarray | bool = False
) -> np.ndarray:
    header = model.header
    inner = [
        header["patch_width"] - 2 * header["patch_margin_x"],
        header["patch_height"] - 2 * header["patch_margin_y"],
    ]
    across, down = (sizes(boxes) / inner).T
    across = np.where(mirrored, -across, across)
    cos, sin = np.cos(angles), np.sin(angles)
    columns = [*centres(boxes).T, across * cos, across * sin, -down * sin, down * cos]
    return np.rint(np.stack(columns, axis=1) * (1 << POSE_SHIFT)).astype(np.int32).view(POSE)[:, 0]
