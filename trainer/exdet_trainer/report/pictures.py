"""Small pictures that the page carries within itself."""

import base64
from dataclasses import dataclass

import cv2
import numpy as np

from exdet_trainer.data import Photo
from exdet_trainer.geometry import around, centres, sizes
from exdet_trainer.report.mistakes import Mistake

SIDE = 176  # a picture's longer side, in pixels
CONTEXT = 1.8  # a mistake's picture is this many times as large as its box
_GREY = (128, 128, 128)


@dataclass(frozen=True, eq=False)
class Picture:
    image: np.ndarray
    marks: list[tuple[str, np.ndarray]]  # a style's name, and a box in the image's pixels

    @property
    def address(self) -> str:
        jpeg = cv2.imencode(".jpg", self.image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
        return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()


def cut_out(photo: Photo, area: np.ndarray) -> tuple[np.ndarray, float]:
    """That part of a photo, grey beyond its edges, and the zoom that it is shown at."""
    zoom = SIDE / float(sizes(area).max())
    shrink = next(shrink for shrink in (8, 4, 2, 1) if shrink == 1 or zoom * shrink <= 1.5)
    scale, size = zoom * shrink, np.maximum(np.rint(zoom * sizes(area)), 1).astype(int).tolist()
    left, top = (scale - 1) / 2 - zoom * area[:2]
    move = np.array([[scale, 0, left], [0, scale, top]])
    return cv2.warpAffine(photo.read(shrink), move, size, flags=cv2.INTER_CUBIC, borderValue=_GREY), zoom


def mistake_picture(mistake: Mistake, style: str) -> Picture:
    """With its surroundings and the labelled boxes nearest to it."""
    area = around(centres(mistake.box), np.full(2, CONTEXT * max(sizes(mistake.box).max(), 8)))
    image, zoom = cut_out(mistake.photo, area)
    labels = mistake.photo.boxes[np.argsort(np.abs(mistake.photo.boxes - mistake.box).sum(axis=1))[:8]]
    boxes = [*(("label", box) for box in labels if (box != mistake.box).any()), (style, mistake.box)]
    return Picture(image, [(name, zoom * (box - np.tile(area[:2], 2))) for name, box in boxes])
