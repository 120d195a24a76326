"""Detections as a LabelMe folder, to correct or to train on."""

import filecmp
import glob
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from exdet.detections import Detections
from exdet.files import require_replaceable, write_atomically, writing
from exdet.images import JPEG_SUFFIXES, write_image
from exdet.labelme import MODEL_LABELLED, Rectangle, labelme_file
from exdet.results.inputs import Input, require_apart
from exdet.seals import is_sealed, sealed
from exdet.tracking.video import TrackedFrame

# JPEG files are copied. The rest are saved as the model saw them, in a format that every labelling program opens.
_LOSSY_SUFFIXES = {".heic", ".heif", ".hif", ".avif", ".webp"}


class Labels:
    def __init__(self, folder: Path, inputs: Sequence[Input], *, force: bool) -> None:
        """Refuses at once what it could not write. Corrected labels are no longer ours to replace."""
        self._force = force
        self._stems = _distinct_stems(folder, inputs)
        # Frames that an earlier run saved among the inputs are about to be saved again.
        clips = {_clip_of(self._frame(each, 0)) for each in inputs if each.is_video}
        self.inputs = [each for each in inputs if each.is_video or not clips or _clip_of(each.path) not in clips]
        copies = {each: copy for each in self.inputs if not each.is_video and (copy := self._copy(each))}
        require_apart(copies.values(), self.inputs)
        for each in self.inputs:
            if each.is_video:
                first = self._frame(each, 0)
                for path in first.parent.glob(f"{glob.escape(self._stems[each].name)}-*.json"):
                    if _clip_of(path) == _clip_of(first):
                        self._require_ours(path, "labels")
            else:
                self._require_ours(self._labels(each), "labels")
        for each, copy in copies.items():
            require_replaceable(copy, partial(_is_copy, each.path), force=force)

    def save_picture(self, source: Input, image: np.ndarray, found: Detections) -> None:
        copy = self._copy(source)
        if copy and source.path.suffix.lower() in JPEG_SUFFIXES:
            with writing(copy):
                write_atomically(copy, source.path.read_bytes())
        elif copy:
            write_image(copy, image, "copy")
        _write_labels(self._labels(source), copy or source.path, image, found)

    def save_frame(self, source: Input, frame: TrackedFrame) -> None:
        picture = self._frame(source, frame.number)
        self._require_ours(picture, "copy")
        write_image(picture, frame.image, "copy")
        _write_labels(picture.with_suffix(".json"), picture, frame.image, frame.found)

    def _require_ours(self, path: Path, kind: str) -> None:
        require_replaceable(path, lambda path: is_sealed(path, kind), force=self._force)

    def _labels(self, source: Input) -> Path:
        return Path(f"{self._stems[source]}.json")

    def _copy(self, source: Input) -> Path | None:
        """None for a picture that is in its place already."""
        stem, suffix = self._stems[source], source.path.suffix
        if stem.parent.exists() and stem.parent.samefile(source.path.parent):
            return None
        if suffix.lower() not in (".jpg", ".jpeg"):
            suffix = ".jpg" if suffix.lower() in JPEG_SUFFIXES | _LOSSY_SUFFIXES else ".png"
        return Path(f"{stem}{suffix}")

    def _frame(self, source: Input, number: int) -> Path:
        """No folder is named after the video: that of test.mp4 would be read as a test split."""
        stem = self._stems[source]
        return stem.parent / "frames" / f"{stem.name}-{number:06d}.jpg"


def _clip_of(path: Path) -> tuple[Path, str] | None:
    """The folder and the video's name, if the file is named as a saved frame is."""
    named = re.fullmatch(r"(.*)-\d{6,}", path.stem)
    return (path.parent.resolve(), named[1]) if named else None


def _distinct_stems(folder: Path, inputs: Sequence[Input]) -> dict[Input, Path]:
    """a.jpg and a.png cannot both have a.json, even in another letter case, which some disks do not tell apart."""
    stems, taken = {}, set()
    for each in inputs:
        stem = folder / each.name.with_suffix("")
        while (each.is_video, str(stem).casefold()) in taken:
            stem = Path(f"{stem}-{each.name.suffix[1:]}")
        taken.add((each.is_video, str(stem).casefold()))
        stems[each] = stem
    return stems


def _is_copy(original: Path, path: Path) -> bool:
    return is_sealed(path, "copy") or filecmp.cmp(path, original, shallow=False)


def _write_labels(path: Path, picture: Path, image: np.ndarray, found: Detections) -> None:
    rectangles = map(Rectangle, found.labels, found.xyxy.tolist(), found.confidence.tolist())
    content = labelme_file(picture.name, (image.shape[1], image.shape[0]), rectangles, MODEL_LABELLED)
    write_atomically(path, sealed(content, "labels"))
