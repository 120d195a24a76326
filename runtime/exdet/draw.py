"""Boxes and captions on a picture."""

from collections.abc import Sequence

import numpy as np

from exdet.detections import Detections
from exdet.images import opencv

COLOURS = [(80, 220, 60), (255, 170, 40), (40, 170, 255), (220, 110, 240), (60, 230, 240), (230, 230, 70)]  # BGR


def draw_box(image: np.ndarray, xyxy: Sequence[float], caption: str, colour: tuple[int, int, int]) -> None:
    """Draw in place on a BGR picture, with lines and letters sized to it."""
    cv2 = opencv()
    left, top, right, bottom = (round(float(edge)) for edge in xyxy)
    zoom = max(1.0, max(image.shape[:2]) / 900)
    cv2.rectangle(image, (left, top), (right, bottom), colour, round(2 * zoom))
    if caption:
        font, size, weight = cv2.FONT_HERSHEY_SIMPLEX, 0.45 * zoom, round(zoom)
        (width, height), below = cv2.getTextSize(caption, font, size, weight)
        left, base = max(left, 0), max(top, height + below + 2)
        cv2.rectangle(image, (left, base - height - below - 2), (left + width + 4, base), colour, cv2.FILLED)
        cv2.putText(image, caption, (left + 2, base - below), font, size, (0, 0, 0), weight, cv2.LINE_AA)


def annotated(image: np.ndarray, found: Detections, class_names: Sequence[str]) -> np.ndarray:
    """A copy of a BGR picture with its detections, the best on top."""
    image = image.copy()
    for xyxy, confidence, class_id in zip(found.xyxy[::-1], found.confidence[::-1], found.class_id[::-1], strict=True):
        draw_box(image, xyxy, f"{class_names[class_id]} {confidence:.2f}", COLOURS[class_id % len(COLOURS)])
    return image
