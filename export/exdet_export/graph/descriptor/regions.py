"""Descriptors with no learned part. Each gives float32 (count, REGION_BYTES, rows, columns)."""

import numpy as np

from exdet.layout import NO_DIRECTION, REGION_BYTES
from exdet_export.graph.descriptor.patch import Patches
from exdet_export.graph.tensor import Tensor, concat

_SOBEL = np.outer([1, 2, 1], [-1, 0, 1])


def mean_directions(patches: Patches, header: dict[str, int]) -> Tensor:
    gradients = _gradients(patches)
    across, down = gradients[:, :1], gradients[:, 1:]
    moments = _region_sums(concat([gradients * gradients, across * down], axis=1), 3, header)
    xx, yy, xy = (moments[:, index : index + 1].cast(np.int32) for index in range(3))  # the projections outgrow float32
    cosines, sines = np.rint(64 * _unit_vectors(REGION_BYTES)).T[..., None, None]
    code = ((xx - yy) * cosines + xy * (2 * sines) > 0).cast(np.float32) * (2 * NO_DIRECTION)
    has_direction = xx + yy >= header["edge_threshold"] * header["region_side"] ** 2
    return has_direction.op("Where", code, code.like(NO_DIRECTION), gives=code.dtype)


def pooled_channels(patches: Patches, header: dict[str, int]) -> Tensor:
    """The patch's own channels, eight narrow orientations, then the plain horizontal and vertical gradients."""
    gradients, directions = _gradients(patches), _unit_vectors(8)
    along = np.r_[32 * directions, 32 * np.eye(2)]
    aside = np.r_[64 * directions[:, ::-1] * [-1, 1], np.zeros((2, 2))]
    strength, stray = (abs(gradients.op("Conv", np.rint(axes)[..., None, None])) for axes in (along, aside))
    own = patches.packed()
    for axis, side in ((2, "patch_height"), (3, "patch_width")):
        own = own.take(np.arange(header[side]) >> 1, axis)
    sums = _region_sums(concat([own, (strength - stray).maximum(0) >> 3], axis=1), REGION_BYTES, header)
    return ((sums * (4096 // header["region_side"] ** 2)) >> 12).minimum(255)


def _gradients(patches: Patches) -> Tensor:
    return patches.luma.repeat_edges(1, 1, 1, 1).op("Conv", np.array([_SOBEL, _SOBEL.T])[:, None]) >> 2


def _unit_vectors(count: int) -> np.ndarray:
    """Spread evenly over half a turn."""
    angles = np.pi * np.arange(count) / count
    return np.c_[np.cos(angles), np.sin(angles)]


def _region_sums(planes: Tensor, depth: int, header: dict[str, int]) -> Tensor:
    side, step = header["region_side"], header["region_step"]
    return planes.op("Conv", np.ones((depth, 1, side, side)), group=depth, strides=[step, step])
