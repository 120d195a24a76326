"""What callers and the compiled kernels exchange."""

from enum import IntEnum

import numpy as np

MAX_SIDE = 32768
MAX_THREADS = 64
MAX_BOXES = 8192
MAX_PROPOSALS = 4 * MAX_BOXES
BOX_SHIFT = 4  # box edges are in sixteenths of a pixel
WAITING = 1  # from `exdet_work`: other threads hold all the tasks that are ready


class Pixels(IntEnum):
    BGR = 0
    RGB = 1
    BGRX = 2
    RGBX = 3
    GREY = 4
    YUV420 = 5


class Step(IntEnum):
    """A frame's steps, in order, as `exdet.h` names them. CELLS to CANDIDATES are the proposer's."""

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
    TOO_MANY_OBJECTS = -8


REQUEST_FIELDS = {
    "width": "in pixels",
    "height": "in pixels",
    "pixels": "the pixel format",
    "stride": "bytes from a row to the next; negative for a frame that is stored bottom up",
    "chroma_stride": "the same for the two colour planes of YUV420",
    "min_size": "the least object height to search for, in pixels; 0 for the model's own",
    "max_size": "the greatest; 0 for any",
    "threshold": "the least confidence to report; -1 for the model's own",
    "threads": "how many will work on the frame; 0 counts as 1",
}
BOX_FIELDS = {
    "left": "in sixteenths of a pixel, from 0",
    "top": "likewise",
    "right": "exclusive",
    "bottom": "exclusive",
    "score": "log-odds, in score units",
    "confidence": "from 0 to 1, in confidence units",
    "class_id": "an index into the model's class names",
    "exemplar_id": "the nearest of the model's exemplars",
}
REQUEST = np.dtype([(name, "<i4") for name in REQUEST_FIELDS])
BOX = np.dtype([(name, "<i4") for name in BOX_FIELDS])
