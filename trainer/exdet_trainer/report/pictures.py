"""Small pictures that the page carries within itself."""

import base64
from dataclasses import dataclass

import cv2
import numpy as np

from exdet_trainer.data import Photo
from exdet_trainer.geometry import around, centres, sizes
from exdet_trainer.report.mistakes import Mistake, WrongPhoto

SIDE, PHOTO_SIDE = 176, 480  # a picture's longer side, in pixels
NEIGHBOURS, MOST_MARKS = 8, 150  # boxes of each style, round a mistake and on a whole photo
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


def cut_out(photo: Photo, area: np.ndarray, side: int = SIDE) -> tuple[np.ndarray, float]:
    """That part of a photo, grey beyond its edges, and the zoom that it is shown at."""
    zoom = side / float(sizes(area).max())
    shrink = next(shrink for shrink in (8, 4, 2, 1) if shrink == 1 or zoom * shrink <= 1.5)
    scale, size = zoom * shrink, np.maximum(np.rint(zoom * sizes(area)), 1).astype(int).tolist()
    left, top = (scale - 1) / 2 - zoom * area[:2]
    move = np.array([[scale, 0, left], [0, scale, top]])
    return cv2.warpAffine(photo.read(shrink), move, size, flags=cv2.INTER_CUBIC, borderValue=_GREY), zoom


def mistake_picture(mistake: Mistake, wrong: WrongPhoto) -> Picture:
    """With its surroundings and the boxes nearest to it."""
    area = around(centres(mistake.box), np.full(2, CONTEXT * max(sizes(mistake.box).max(), 8)))
    image, zoom = cut_out(mistake.photo, area)
    is_miss, labels = mistake in wrong.misses, mistake.photo.boxes[~mistake.photo.ignore]
    others = {"label": labels, "alarm": np.reshape([each.box for each in wrong.false_alarms if is_miss], (-1, 4))}
    boxes = [
        (style, box)
        for style, own in others.items()
        for box in own[np.argsort(np.abs(own - mistake.box).sum(axis=1))[:NEIGHBOURS]]
        if not (is_miss and style == "label" and (box == mistake.box).all())
    ]
    boxes.append(("miss" if is_miss else "alarm", mistake.box))
    return Picture(image, [(style, zoom * (box - np.tile(area[:2], 2))) for style, box in boxes])


def photo_picture(wrong: WrongPhoto) -> Picture:
    """The whole photo, with its labelled boxes and its mistakes."""
    photo = wrong.photo
    image, zoom = cut_out(photo, np.array([0, 0, photo.width, photo.height]), PHOTO_SIDE)
    missed = {each.box.tobytes() for each in wrong.misses}
    boxes = {
        "label": [box for box in photo.boxes[~photo.ignore] if box.tobytes() not in missed],
        "miss": [each.box for each in wrong.misses],
        "alarm": [each.box for each in wrong.false_alarms],
    }
    return Picture(image, [(style, zoom * box) for style, own in boxes.items() for box in own[:MOST_MARKS]])
