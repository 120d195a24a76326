"""One training image with its labels."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class LabelledImage:
    pixels: np.ndarray  # uint8, BGR or grey
    boxes: np.ndarray  # (n, 4) in those pixels
    class_ids: np.ndarray
    ignore: np.ndarray
    origins: np.ndarray  # (n, 2): each box's photo and its row there
    is_complete: bool  # known to hold no unlabelled object
