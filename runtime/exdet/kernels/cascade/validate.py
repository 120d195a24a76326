"""Check the cascade's sections of a model whose header is valid."""

from exdet.abi import MAX_SIDE
from exdet.kernels.language import Bytes, as_type, kernel
from exdet.kernels.records import STUMPS, WINDOWS, header_of, section, within
from exdet.layout import CELL_UNITS, MAX_VOTE, PLANES, STUMP, STUMPS_PER_STAGE, WINDOW


@kernel
def cascade_is_valid(model: Bytes) -> bool:
    header = header_of(model)
    windows, stumps = as_type(section(model, WINDOWS), WINDOW), as_type(section(model, STUMPS), STUMP)
    first = 0
    for index in range(header.windows):
        window = windows[index]
        valid = (
            within(window.width, 2, 64)
            & within(window.height, 2, 64)
            & within(window.object_width, CELL_UNITS, CELL_UNITS * window.width)
            & within(window.object_height, CELL_UNITS, CELL_UNITS * window.height)
            & within(window.overhang_x, 0, window.width >> 1)
            & within(window.overhang_y, 0, window.height >> 1)
            & within(window.min_size, 1, MAX_SIDE)
            & within(window.cascade_stages, 1, min(128, header.cascade_stages - first))
        )
        if not valid:
            return False
        for number in range(first * STUMPS_PER_STAGE, (first + window.cascade_stages) * STUMPS_PER_STAGE):
            stump = stumps[number]
            valid &= (max(stump.plane_a, stump.plane_b) < PLANES) & (stump.vote <= MAX_VOTE)
            valid &= (max(stump.x_a, stump.x_b) < window.width) & (max(stump.y_a, stump.y_b) < window.height)
        if not valid:
            return False
        first += window.cascade_stages
    return first == header.cascade_stages
