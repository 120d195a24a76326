"""Copies of the inputs with their detections: a folder of them, or one picture or video."""

import filecmp
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

import numpy as np

from exdet.detections import Detections
from exdet.draw import COLOURS, annotate
from exdet.errors import ExdetError
from exdet.files import require_replaceable
from exdet.images import IMAGE_SUFFIXES, VIDEO_SUFFIXES, WRITTEN_SUFFIXES, read_image, write_image
from exdet.outputs import is_drawing, is_unsealed_drawing
from exdet.results.inputs import Input, require_apart
from exdet.tracking.video import TrackedFrame
from exdet.video_writer import CODECS, video_writer


class Drawings:
    def __init__(self, destination: str, inputs: Sequence[Input], *, force: bool) -> None:
        """Refuses at once what it could not write."""
        self._place, self._force = Path(destination), force
        names_a_file = self._place.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES
        self._is_file = names_a_file and not destination.endswith(("/", os.sep))
        if self._is_file:
            _require_fitting(self._place, inputs)
        require_apart(map(self._path, inputs), inputs)
        for each in inputs:
            if self._is_file or not each.is_video:
                self._require_ours(self._path(each), each.path)

    def save_picture(self, source: Input, image: np.ndarray, found: Detections) -> None:
        write_image(self._path(source), annotate(image, found))

    def save_frame(self, source: Input, frame: TrackedFrame) -> np.ndarray:
        """From any thread. The drawing that it returns is for `video`."""
        drawn = frame.annotated()
        if not self._is_file:
            path = self._path(source) / f"{frame.number:06d}.jpg"
            self._require_ours(path, frame.image)
            write_image(path, drawn)
        return drawn

    def video(self, rate: float) -> AbstractContextManager[Callable[[np.ndarray], None] | None]:
        return video_writer(self._place, rate, "drawing") if self._is_file else nullcontext()

    def _path(self, source: Input) -> Path:
        path = self._place if self._is_file else self._place / source.name
        keeps_its_name = self._is_file or source.is_video or path.suffix.lower() in WRITTEN_SUFFIXES
        return path if keeps_its_name else path.with_name(f"{path.name}.jpg")

    def _require_ours(self, path: Path, original: Path | np.ndarray) -> None:
        def is_own(path: Path) -> bool:
            if is_drawing(path):
                return True
            if isinstance(original, np.ndarray):
                return is_unsealed_drawing(path, original, COLOURS)
            with suppress(ExdetError):
                is_backup = filecmp.cmp(path, original, shallow=False)
                return not is_backup and is_unsealed_drawing(path, read_image(original), COLOURS)
            return False

        require_replaceable(path, is_own, force=self._force)


def _require_fitting(path: Path, inputs: Sequence[Input]) -> None:
    if len(inputs) > 1:
        raise ExdetError(f"{path} can show one input, and there are {len(inputs)}; give --draw a folder")
    kind, suffixes = ("video", CODECS) if inputs[0].is_video else ("picture", WRITTEN_SUFFIXES)
    if path.suffix.lower() not in suffixes:
        choices = ".mp4, .webm, .mkv or .avi" if inputs[0].is_video else ".jpg, .png, .webp or .tif"
        raise ExdetError(f"cannot draw a {kind} as {path}; end the name in {choices}, or give a folder")
