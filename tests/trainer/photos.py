"""Labelled photos for tests that need no pixels."""

from pathlib import Path

import numpy as np

from exdet_trainer.data import Photo


def photo(boxes, class_ids, path=Path("unread.png"), size=(5000, 3500)):
    boxes = np.array(boxes, np.float32).reshape(-1, 4)
    return Photo(path, path.name, *size, boxes, np.array(class_ids, np.int32), np.zeros(len(boxes), bool))


def photos_of(*kinds):
    """Each kind is a count, a width, a height and a class."""
    return [photo([0, 0, w, h], [class_id]) for count, w, h, class_id in kinds for _ in range(count)]
