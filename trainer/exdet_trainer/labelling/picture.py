"""A picture that can be labelled."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

import numpy as np

from exdet.detector import Detector
from exdet_trainer.data import Photo
from exdet_trainer.data.labels.splits import innermost_split
from exdet_trainer.data.pictures.decoding import PREVIEW_SHRINK, read_picture, size_of
from exdet_trainer.labelling.labels import UNLABELLED, Box, Labels, edges_of, fitted, proposals_of

SPARE_RESOLUTION = 2  # a picture is decoded at no less than this many times the size at which a model sees it


@dataclass(frozen=True)
class Picture:
    name: PurePosixPath  # in the output folder, where it is copied with its first labels
    path: Path  # where it is now
    size: tuple[int, int]  # when upright
    thumbnail: bytes
    labels: Labels = UNLABELLED

    @cached_property
    def key(self) -> str:
        return key_of(self.name)

    @property
    def is_test(self) -> bool:
        return innermost_split(self.name.parent.parts) == "test"

    def read(self, least_side: float) -> np.ndarray:
        """As small as is cheap, while the root of its area is no less."""
        spare = np.sqrt(np.prod(self.size)) / least_side
        return read_picture(
            self.path, upright=True, shrink=int(2 ** np.log2(np.clip(spare, 1, PREVIEW_SHRINK)).astype(int))
        )

    def detected(self, detector: Detector, resolution: float, threshold: float) -> list[Box]:
        """By a model whose sizes follow the frame, and which sees it at this resolution."""
        image = self.read(SPARE_RESOLUTION * resolution)
        scale = np.tile(np.divide(self.size, size_of(image)), 2)
        found = proposals_of(detector(image, threshold=threshold))
        return fitted((box._replace(edges=tuple(box.edges * scale)) for box in found), self.size)

    def photo(self, class_names: Sequence[str], kind: type[Photo] = Photo) -> Photo:
        boxes = [box for box in self.labels.boxes if box.ignore or box.label in class_names]
        class_ids = [class_names.index(box.label) if box.label in class_names else 0 for box in boxes]
        ignore = np.array([box.ignore for box in boxes], bool)
        return kind(self.path, str(self.name), *self.size, edges_of(boxes), np.array(class_ids, np.int32), ignore)


def key_of(name: PurePosixPath) -> str:
    """What the page calls a picture. Names that could share a label file, on any disk, share a key."""
    return hashlib.sha256(os.fsencode(str(name.with_suffix("")).casefold())).hexdigest()[:16]
