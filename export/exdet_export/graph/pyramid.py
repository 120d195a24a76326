"""Turn a frame into YCbCr 4:2:0 pictures, each half the size of the last."""

from typing import NamedTuple

import numpy as np

from exdet_export.graph.plan import Plan
from exdet_export.graph.tensor import Tensor, concat


class Octave(NamedTuple):
    luma: Tensor  # float32 (1, 1, height, width)
    colour: Tensor  # float32 (1, 2, height / 2, width / 2)


def build_pyramid(frame: Tensor, plan: Plan) -> list[Octave]:
    width, height = plan.plane_size(0)
    planes = frame[:height, :width].transpose(2, 0, 1)[None].cast(np.float32)
    luma = ((planes.like([[29, 150, 77]]) @ planes.reshape(3, -1) + 128) >> 8).reshape(1, 1, height, width)
    half_luma = _halved(luma)
    differences = concat([_halved(planes[:, :1]), _halved(planes[:, 2:])], axis=1) - half_luma
    octaves = [Octave(luma, ((differences * np.reshape([72, 91], (2, 1, 1)) + 64) >> 7) + 128)]
    for octave in range(1, plan.octaves):
        octaves.append(Octave(_halved(octaves[-1].luma) if octave > 1 else half_luma, _halved(octaves[-1].colour)))
    return octaves


def _halved(planes: Tensor) -> Tensor:
    rows = planes.op("AveragePool", kernel_shape=[2, 1], strides=[2, 1]).op("Ceil")
    return rows.op("AveragePool", kernel_shape=[1, 2], strides=[1, 2]).op("Floor")
