"""One picture from a source, in the pixel format that the source delivers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from exdet.images import opencv

Planes = tuple[np.ndarray, ...]  # (bgr,), or full-range (y, u, v) with half-size chroma


@dataclass(frozen=True, eq=False)
class Frame:
    planes: Planes
    seconds: float  # on a clock that never jumps; in a file, the position
    number: int  # counted from 0

    @property
    def size(self) -> tuple[int, int]:
        height, width = self.planes[0].shape[:2]
        return width, height

    @property
    def order(self) -> str:
        return "bgr" if len(self.planes) == 1 else "yuv420"

    def crop(self, left: int, top: int, right: int, bottom: int) -> Any:
        """A view between even coordinates, in the form that a detector takes with this `order`."""
        first, *chroma = self.planes
        view = first[top:bottom, left:right]
        return (view, *(half[top // 2 : bottom // 2, left // 2 : right // 2] for half in chroma)) if chroma else view

    def bgr(self) -> np.ndarray:
        """A new BGR picture, for drawing and encoding."""
        if self.order == "bgr":
            return self.planes[0].copy()
        cv2 = opencv()
        y, u, v = self.planes
        # OpenCV's I420 conversion assumes limited range; its YCrCb is full range, as the camera's is.
        return cv2.cvtColor(cv2.merge([y, cv2.resize(v, self.size), cv2.resize(u, self.size)]), cv2.COLOR_YCrCb2BGR)


@dataclass(frozen=True)
class Orientation:
    """Turn clockwise by `rotate` degrees, then mirror if `flip` is "horizontal" or "vertical"."""

    rotate: int = 0
    flip: str = "none"

    def apply(self, planes: Planes) -> Planes:
        if self.rotate:
            cv2 = opencv()
            turn = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}[self.rotate]
            planes = tuple(cv2.rotate(plane, turn) for plane in planes)
        if self.flip != "none":
            planes = tuple(opencv().flip(plane, int(self.flip == "horizontal")) for plane in planes)
        return planes
