"""Cut proposals out of the pyramid at a fixed size, with their contrast evened out."""

from typing import NamedTuple

import numpy as np

from exdet.abi import BOX_SHIFT
from exdet.layout import MAX_ACTIVATION
from exdet.rules import COLOUR_GAIN, FRAME_GAIN, LEAST_SPREAD, PATCH_CENTRE, PATCH_SPREAD
from exdet.workspace import POSE_SHIFT
from exdet_export.graph.plan import Plan
from exdet_export.graph.pyramid import Octave
from exdet_export.graph.tensor import Tensor, concat, unstack

# Of a patch's two steps together, in the pixels of the octave that it is cut from.
_LONGEST_STEP = 7 << (POSE_SHIFT - 1)


class Patches(NamedTuple):
    luma: Tensor  # float32 (count, 1, height, width)
    colour: Tensor  # float32 (count, 2, height / 2, width / 2)

    def packed(self) -> Tensor:
        """(count, PATCH_DEPTH, height / 2, width / 2), as the runtime keeps them."""
        return concat([self.luma.op("SpaceToDepth", blocksize=2), self.colour], axis=1)


class Cutter:
    """Holds the whole pyramid as one vector, so that one look-up serves proposals from every octave."""

    def __init__(self, pyramid: list[Octave], plan: Plan, header: dict[str, int]) -> None:
        self._pixels = concat([planes.reshape(-1) for octave in pyramid for planes in octave])
        sizes = np.array([plan.plane_size(octave + half) for octave in range(plan.octaves) for half in (0, 1, 1)])
        starts = np.cumsum(sizes.prod(axis=1)) - sizes.prod(axis=1)
        self._planes = np.c_[starts, sizes].reshape(plan.octaves, 3, 3)  # by octave and channel: start, width, height
        self._size = np.array([header["patch_width"], header["patch_height"]])
        self._inner = self._size - 2 * np.array([header["patch_margin_x"], header["patch_margin_y"]])

    def cut(self, edges: Tensor, mirrored: bool) -> Patches:
        near, far, up = edges[:, :2], edges[:, 2:], 1 << (POSE_SHIFT - BOX_SHIFT)
        luma, colour = self._cut((near + far) * (up // 2), (far - near) * up // self._inner, self._size, mirrored)
        offsets = luma - self._mean(luma).cast(np.float32)
        gain = (edges.like(32 * PATCH_SPREAD) // (self._mean(abs(offsets)) + LEAST_SPREAD)).maximum(1)
        return Patches(_stretched(offsets, gain.cast(np.float32)), colour)

    def cut_frame(self, middle: np.ndarray, step: int, size: np.ndarray) -> Patches:
        """One patch at a fixed contrast. Its middle and its step are in 4096ths of a pixel."""
        luma, colour = self._cut(self._pixels.graph.constant([middle]), self._pixels.graph.constant([[step] * 2]), size)
        return Patches(_stretched(luma - 128, FRAME_GAIN), colour)

    def _cut(self, centres: Tensor, steps: Tensor, size: np.ndarray, mirrored: bool = False) -> tuple[Tensor, Tensor]:
        """Plain brightness, and finished colour."""
        scales = 1 << np.arange(len(self._planes))
        too_fine = steps.sum(1)[:, None] >= _LONGEST_STEP * scales
        octaves = too_fine.cast(np.int64).sum(1).minimum(len(scales) - 1)
        scale = octaves.like(scales).take(octaves)[:, None]
        luma_plane, *colour_planes = unstack(octaves.like(self._planes).take(octaves), 3, axis=1)
        steps, half_centres = (steps * [-1, 1] if mirrored else steps) // scale, centres // (scale * 2)
        colour = concat([self._resample(plane, half_centres, steps, size // 2) for plane in colour_planes], 1)
        return self._resample(luma_plane, centres // scale, steps, size), _stretched(colour - 128, COLOUR_GAIN)

    def _resample(self, planes: Tensor, centres: Tensor, steps: Tensor, size: np.ndarray) -> Tensor:
        """Bilinear samples, (count, 1, height, width). Centres and steps are in each proposal's own plane."""
        start, width, height = (field[:, None] for field in unstack(planes, 3, axis=1))
        firsts = centres - (1 << (POSE_SHIFT - 1)) - ((steps * (size - 1)) >> 1)
        xs = firsts[:, :1] + steps[:, :1] * np.arange(size[0])
        ys = firsts[:, 1:] + steps[:, 1:] * np.arange(size[1])
        left, right, across = _neighbours(xs.clip(0, (width - 1) * (1 << POSE_SHIFT)), width)
        upper, lower, down = _neighbours(ys.clip(0, (height - 1) * (1 << POSE_SHIFT) - 1), height)
        ends, across = [x.cast(np.int32)[:, None, None] for x in (left, right)], across[:, None, None]
        lines = []
        for y in (upper, lower):
            row = (start + y * width).cast(np.int32)[:, None, :, None]
            first, second = (self._pixels.look_up(row + x) for x in ends)
            lines.append(first + (second - first) * across)
        return (lines[0] + (lines[1] - lines[0]) * down[:, None, :, None] + 0.5).op("Floor")

    def _mean(self, values: Tensor) -> Tensor:
        return (values.reshape(0, -1).sum(1).cast(np.int64) // self._size.prod())[:, None, None, None]


def _neighbours(places: Tensor, size: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The pixels on either side of each place, and how far it lies between them, in whole sixteenths."""
    sixteenths = places >> (POSE_SHIFT - 4)
    before = sixteenths >> 4
    return before, (before + 1).minimum(size - 1), (sixteenths % 16).cast(np.float32) * (1 / 16)


def _stretched(offsets: Tensor, gain: Tensor | int) -> Tensor:
    return (((offsets * gain + 16) >> 5) + PATCH_CENTRE).clip(0, MAX_ACTIVATION)
