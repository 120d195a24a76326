"""What callers and the compiled kernels exchange."""

from enum import IntEnum

import numpy as np

MAX_SIDE = 32768
MAX_THREADS = 64
MAX_CANDIDATES = 8192
BOX_SHIFT = 4  # box edges are in sixteenths of a pixel


class Pixels(IntEnum):
    BGR = 0
    RGB = 1
    BGRX = 2
    RGBX = 3
    GREY = 4
    YUV420 = 5


class Step(IntEnum):
    """A frame's steps, in order."""

    PYRAMID = 0
    CELLS = 1
    FOCUS = 2
    CANDIDATES = 3
    EXEMPLARS = 4
    MERGE = 5


class Failure(IntEnum):
    NOT_A_MODEL = -1
    NEWER_MODEL = -2
    WRONG_LENGTH = -3
    WRONG_CHECKSUM = -4
    INVALID_MODEL = -5
    INVALID_REQUEST = -6
    SHORT_WORKSPACE = -7


# A size of 0 or a negative threshold asks for the model's default.
REQUEST = np.dtype(
    [
        (name, "<i4")
        for name in (
            "width",
            "height",
            "pixels",
            "stride",
            "chroma_stride",
            "min_size",
            "max_size",
            "threshold",
            "threads",
        )
    ]
)
BOX = np.dtype(
    [(name, "<i4") for name in ("left", "top", "right", "bottom", "score", "confidence", "class_id", "exemplar_id")]
)
