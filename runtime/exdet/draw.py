"""Boxes and captions on a picture, with lines and letters sized to it."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from exdet.detections import Detections
from exdet.errors import ExdetError
from exdet.frames import as_frame, is_pillow_image
from exdet.images import from_pillow, opencv
from exdet.lettering import lettering

Colour = tuple[int, int, int]  # BGR

COLOURS = [(80, 220, 60), (255, 170, 40), (40, 170, 255), (220, 110, 240), (60, 230, 240), (230, 230, 70)]
CAPTION_SHARE = 0.032  # of a picture's size, so that captions look alike when pictures are fitted to a screen
LEAST_CAPTION = 16  # pixels


def annotate(frame: Any, found: Detections, *, order: str = "bgr") -> Any:
    """A copy of a frame with its detections: a colour array in the same `order`, or a Pillow image for one."""
    if is_pillow_image(frame):
        from PIL import Image

        picture = Image.fromarray(annotate(from_pillow(frame), found)[..., ::-1])
        picture.info = {key: value for key, value in frame.info.items() if key == "exif"}
        return picture
    if order == "yuv420":
        raise ExdetError("annotate takes a 'bgr' or 'rgb' frame; convert a yuv420 one first")
    checked, cv2 = as_frame(frame, order), opencv()
    conversion = {"GREY": "GRAY2BGR", "RGB": "RGB2BGR", "BGRX": "BGRA2BGR", "RGBX": "RGBA2BGR"}.get(checked.pixels.name)
    image = checked.planes[0]
    image = cv2.cvtColor(image, getattr(cv2, f"COLOR_{conversion}")) if conversion else image.copy()
    draw_detections(image, found)
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if order == "rgb" else image


def draw_detections(image: np.ndarray, found: Detections) -> None:
    """In place on a BGR picture. A tracked object has its id and its own colour; others their class's."""
    ids = [0] * len(found) if found.track_id is None else found.track_id.tolist()
    columns = found.xyxy.tolist(), found.labels, found.confidence.tolist(), found.class_id.tolist(), ids
    marks = [
        (box, f"{label} #{track_id}" if track_id else f"{label} {confidence:.2f}", colour_of(track_id or class_id))
        for box, label, confidence, class_id, track_id in zip(*columns, strict=True)
    ]
    for box, _, colour in reversed(marks):  # the best on top, and no line across a caption
        draw_box(image, box, "", colour)
    for box, caption, colour in reversed(marks):
        _caption_box(image, box, caption, colour)


def colour_of(number: int) -> Colour:
    return COLOURS[number % len(COLOURS)]


def draw_box(image: np.ndarray, xyxy: Sequence[float], caption: str, colour: Colour) -> None:
    """In place on a BGR picture."""
    left, top, right, bottom = (round(float(edge)) for edge in xyxy)
    opencv().rectangle(image, (left, top), (right, bottom), colour, line_width(image))
    if caption:
        _caption_box(image, xyxy, caption, colour)


def _caption_box(image: np.ndarray, xyxy: Sequence[float], caption: str, colour: Colour) -> None:
    left, top, right, bottom = map(float, xyxy)
    # Smaller objects get somewhat smaller letters, or a crowd would be all captions.
    usual = caption_height(image)
    height = round(min(usual, max(LEAST_CAPTION, 0.65 * usual, min(right - left, bottom - top) / 3)))
    draw_caption(image, (left - line_width(image) // 2, top - height), caption, colour, height)


def draw_caption(image: np.ndarray, corner: Sequence[float], text: str, colour: Colour, height: int) -> None:
    """Black on colour, with its top left at `corner`, but moved and shrunk as far as keeps it in the picture."""
    rows, columns = image.shape[:2]
    tile = _tile(text, height, tuple(colour))
    if tile.shape[1] > columns:
        tile = _tile(text, max(height * columns // tile.shape[1], LEAST_CAPTION * 2 // 3), tuple(colour))
    left = max(min(round(corner[0]), columns - tile.shape[1]), 0)
    top = max(min(round(corner[1]), rows - tile.shape[0]), 0)
    image[top : top + tile.shape[0], left : left + tile.shape[1]] = tile[:rows, :columns]


def caption_height(image: np.ndarray) -> int:
    rows, columns = image.shape[:2]
    return max(LEAST_CAPTION, round(CAPTION_SHARE * math.sqrt(rows * columns)))


def line_width(image: np.ndarray) -> int:
    return max(2, round(caption_height(image) / 10))


@lru_cache(maxsize=512)
def _tile(text: str, height: int, colour: Colour) -> np.ndarray:
    ink = np.pad(lettering(text, height), ((0, 0), (height // 6, height // 6)))
    return ((255 - ink[..., None].astype(np.uint16)) * np.array(colour, np.uint16) // 255).astype(np.uint8)
