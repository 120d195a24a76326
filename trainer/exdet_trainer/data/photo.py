"""One picture and its boxes. Pixels stay on disk until they are asked for."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from exdet.rules import LONGEST_FRAME
from exdet_trainer.data.pictures.decoding import read_picture, shrunk
from exdet_trainer.data.pictures.video import read_frame


@dataclass(frozen=True, eq=False, slots=True)
class Photo:
    """A photo with no boxes is safe background; a positive crop has one box, the whole picture."""

    path: Path
    name: str  # printable and relative, for messages and models
    width: int  # as `read()` returns it
    height: int
    boxes: np.ndarray  # (n, 4) float32: left, top, right, bottom; 0-based, far edge exclusive, not clipped
    class_ids: np.ndarray  # (n,) int32, into the data set's class_names
    ignore: np.ndarray  # (n,) bool: neither a target nor background
    image_id: int | str | None = None  # as a COCO file gives it
    frame: int | None = None  # the index in a video, from 0
    upright: bool = True  # whether EXIF rotation is applied
    thumbnail: bytes = field(default=b"", repr=False)  # for finding near-duplicates
    model_labelled: bool = False  # whether a model drew the boxes, and nobody has confirmed them

    @property
    def side(self) -> float:
        """That of a square with its area, as the runtime reckons it when it scales a model's sizes."""
        short, long = sorted((self.width, self.height))
        return (short * min(long, LONGEST_FRAME * short)) ** 0.5

    def read(self, shrink: int = 1) -> np.ndarray:
        """A new uint8 BGR array, with sides divided by `shrink` (1, 2, 4 or 8) and rounded up. Thread-safe."""
        if self.frame is None:
            return read_picture(self.path, upright=self.upright, shrink=shrink)
        return shrunk(read_frame(self.path, self.frame), shrink)
