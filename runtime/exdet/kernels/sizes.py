"""Carry a model's default sizes over to a frame of any resolution."""

import numpy as np

from exdet.abi import MAX_SIDE
from exdet.kernels.language import Bytes, as_type, kernel, quotient
from exdet.kernels.records import FRAME_SIDE, Request, header_of, tagged, tagged_items
from exdet.rules import LONGEST_FRAME


@kernel
def scaled_to_frame(model: Bytes, request: Request, size: int) -> int:
    """A size under 2**17, from the model's own frames to this one, by the root of their areas."""
    if not tagged_items(model, FRAME_SIDE):
        return size
    own, short, side = as_type(tagged(model, FRAME_SIDE), np.int32)[0], min(request.width, request.height), 0
    area = np.int64(short) * min(max(request.width, request.height), LONGEST_FRAME * short)
    for bit in range(15, -1, -1):
        larger = side + (1 << bit)
        side = larger if larger * larger <= area else side
    return quotient(size * side + (own >> 1), own)


@kernel
def default_min_size(model: Bytes, request: Request) -> int:
    return min(max(scaled_to_frame(model, request, header_of(model).min_size), 1), MAX_SIDE)
