"""A detector of red rectangles, and scenes for it. Run as a script, it is `exdet` with that detector."""

import sys

import cv2
import numpy as np

import exdet
from exdet.cli import main

SIZE = (320, 240)


class RedDetector:
    """Confidence is the rectangle's redness. Like a real detector, it also reports the part of one that a crop cuts.

    The model called "blue" finds blue ones instead.
    """

    threshold, min_size = 0.5, 40

    def __init__(self, name="person"):
        self.class_names, self._channel = [name], 0 if name == "blue" else 2
        self.pixels = 0

    def for_frames(self, width, height):
        return self

    def __call__(self, frame, min_size=None, max_size=None, threshold=None, *, order="bgr", threads=1):
        min_size, threshold = min_size or self.min_size, self.threshold if threshold is None else threshold
        if order == "yuv420":
            redness = cv2.subtract(frame[2], 128).repeat(2, 0).repeat(2, 1) * np.uint8(2)
        else:
            redness = cv2.subtract(frame[..., self._channel], frame[..., 1])
        self.pixels += redness.size
        rows = []
        for x, y, w, h, _ in cv2.connectedComponentsWithStats((redness > 70).view(np.uint8))[2][1:]:
            confidence = np.median(redness[y : y + h, x : x + w]) / 255
            if min_size <= h <= (max_size or h) and confidence >= threshold:
                rows.append((x, y, x + w, y + h, confidence))
        table, ids = np.array(rows, np.float32).reshape(-1, 5), np.zeros(len(rows), np.int32)
        return exdet.Detections(table[:, :4], table[:, 4], ids, ids)


def scene(*boxes, redness=255, size=SIZE):
    """A grey picture with red rectangles, given as left, top, right, bottom."""
    image = np.full((size[1], size[0], 3), 110, np.uint8)
    for left, top, right, bottom in boxes:
        image[top:bottom, max(left, 0) : right] = (0, 0, redness)
    return image


def walk(empty=10):
    """One figure crosses from left to right in 30 frames, and then the scene is empty."""
    return [scene((x, 100, x + 24, 160)) for x in range(20, 290, 9)] + [scene()] * empty


if __name__ == "__main__":
    exdet.load = RedDetector
    sys.exit(main())
