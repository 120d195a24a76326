"""The Python interface to a model."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from exdet.abi import MAX_SIDE, MAX_THREADS
from exdet.detections import Detections
from exdet.errors import ExdetError
from exdet.frames import as_frame, orientation_of
from exdet.layout import CELL_UNITS, CONFIDENCE_UNITS
from exdet.model import Model, read_model
from exdet.pixels import turned_back
from exdet.rules import FINEST_STEP
from exdet.scanner import Scanner
from exdet.workspace import SMALLEST_CELL, ChannelsWorkspace, Workspace, edges_of


class Detector:
    """Finds objects in frames. Any number of threads may call one detector at once."""

    def __init__(self, model: Model) -> None:
        self.model, parts = model, model.parts
        self.class_names = model.class_names
        self.min_size = min(part.header["min_size"] for part in parts)  # in frames like its photos; see `for_frames`
        self.finest_size = min(map(_finest_size, parts))  # shorter objects are out of reach, whatever is asked for
        self._follows_frames = any(len(part["frame_side"]) for part in parts)
        self.threshold = model.header["threshold"] / CONFIDENCE_UNITS
        self._idle: list[Scanner] = []

    def __call__(
        self,
        frame: Any,
        min_size: float | None = None,
        max_size: float | None = None,
        threshold: float | None = None,
        *,
        order: str = "bgr",
        threads: int = 1,
    ) -> Detections:
        """Detect in a Pillow image or an array: (height, width), or (height, width, 3 or 4) in `order` "bgr" or "rgb".

        With `order="yuv420"`, `frame` is the tuple of its planes. `min_size` and `max_size` bound the object heights
        searched, in pixels. `threshold` drops final boxes of less confidence, and never changes the others.
        `threads` never changes the result.
        """
        checked, search = as_frame(frame, order), self.search(min_size, max_size, threshold, threads)
        try:
            scanner = self._idle.pop()
        except IndexError:
            scanner = Scanner()
        scanner.begin(self.model, checked, *search)
        scanner.work()
        found = as_detections(scanner.boxes(), self.class_names)
        self._idle.append(scanner)
        orientation = orientation_of(frame)
        return found if orientation == 1 else replace(found, xyxy=turned_back(found.xyxy, frame.size, orientation))

    def for_frames(self, width: int, height: int) -> "Detector":
        """One that searches any picture at the sizes that this one uses in such a frame, as a part of it needs."""
        if not self._follows_frames:
            return self
        return Detector(Model.join([_for_frames(part, width, height) for part in self.model.parts]))

    def search(
        self, min_size: float | None, max_size: float | None, threshold: float | None, threads: int = 1
    ) -> tuple[int, int, int, int]:
        """A call's options, checked, as the integers that `Scanner.begin` takes."""
        low = 0 if min_size is None else round(_checked("min_size", min_size, 1, MAX_SIDE))
        high = 0 if max_size is None else round(min(_checked("max_size", max_size, 1, math.inf), MAX_SIDE))
        least = low or (1 if self._follows_frames else self.min_size)  # or it depends on the frame
        if 0 < high < least:
            raise ExdetError(f"max_size {max_size} is under min_size {least}; raise the one or lower the other")
        cut = -1 if threshold is None else math.ceil(_checked("threshold", threshold, 0, 1) * CONFIDENCE_UNITS)
        return low, high, cut, int(_checked("threads", threads, 1, MAX_THREADS))

    def save(self, path: str | os.PathLike[str]) -> None:
        self.model.save(path)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (self.model.content.tobytes(),)


def _for_frames(part: Model, width: int, height: int) -> Model:
    if not len(part["frame_side"]):
        return part
    scanner, windows, channels = Scanner(), part["windows"].copy(), part["channels"].copy()
    scanner.begin(part, as_frame(np.empty((height, width), np.uint8), "bgr"))
    min_size = int(Workspace(scanner.space).plan["min_size"])
    windows["min_size"] = np.clip(windows["min_size"] * min_size // part.header["min_size"], 1, MAX_SIDE)
    if len(channels):
        channels["step"] = ChannelsWorkspace(scanner.space).channels["step"]
    sections = {**part.sections, "windows": windows, "channels": channels, "frame_side": np.empty(0)}
    return Model.assemble({**part.header, "min_size": min_size}, sections, part.about)


def _finest_size(model: Model) -> int:
    if len(model["channels"]):
        return math.ceil(model.header["min_size"] * FINEST_STEP / model["channels"]["step"][0])
    return math.ceil(0.875 * SMALLEST_CELL * int(model["windows"]["object_height"].min()) / CELL_UNITS)


def _from_bytes(content: bytes) -> Detector:
    return Detector(Model(content))


def _checked(name: str, value: Any, low: float, high: float) -> float:
    is_number = isinstance(value, Real)
    if not (is_number and low <= value <= high):
        raise ExdetError(f"{name} is {value!r}; it must be a number from {low} to {high}")
    return value


def as_detections(boxes: np.ndarray, class_names: Sequence[str]) -> Detections:
    """From `abi.BOX` records."""
    return Detections(
        edges_of(boxes),
        boxes["confidence"].astype(np.float32) / np.float32(CONFIDENCE_UNITS),
        boxes["class_id"].copy(),
        boxes["exemplar_id"].copy(),
        class_names,
    )


def load(model: str | os.PathLike[str]) -> Detector:
    """Load an `.exd` file, or a built-in model by name, such as "person"."""
    return Detector(read_model(model))
