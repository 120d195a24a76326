"""The records that the kernels keep in a workspace. Offsets count bytes from its start."""

import numpy as np

MAX_OCTAVES = 10
SMALLEST_CELL = 3
MAX_LEVELS = 4 * MAX_OCTAVES + 1
POSE_SHIFT = 12


def _record(names: str) -> np.dtype:
    return np.dtype([(name, "<i4") for name in names.split()])


# The workspace starts with the plan.
PLAN = _record(
    "next_task done_tasks octaves levels scans pad_x pad_y cell_stride band_rows"
    " candidate_limit candidate_count box_count"
    " levels_at scans_at offsets_at pyramid_at pyramid_bytes hits_at candidates_at boxes_at"
    " scratch_at scratch_bytes"
)
# The pyramid starts with three planes an octave: brightness, then two of colour at half its size.
# Their offsets count from the pyramid's start, so a copy of it stands alone.
PLANE = _record("at width height stride")
LEVEL = _record("octave cell columns rows at")  # a grid of cells, each `cell` pixels of its octave square
SCAN = _record("level view_id first_gate left top columns rows stride at")  # one view's windows on one level
# Where to cut a patch: its centre, and the steps to its next column and row, in 4096ths of a pixel.
POSE = _record("x y right_x right_y down_x down_y")
