"""Tests of whether a file is exdet's own output of some kind, by its content, for `files.require_replaceable`."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np

from exdet.errors import ExdetError
from exdet.images import encode_image, opencv, read_image
from exdet.layout import CONFIDENCE_UNITS, MAGIC
from exdet.seals import is_sealed


def is_model(path: Path) -> bool:
    return _head(path).startswith(MAGIC)


def is_checkpoint(path: Path) -> bool:
    return "identity.npy" in _members(path)


def is_report(path: Path) -> bool:
    return re.match(rb"\s*<!doctype html>(?s:.*?)<title>[^<]*: exdet report</title>", _head(path)) is not None


def is_graph(path: Path) -> bool:
    """An ONNX file starts with its format's version, and then its producer."""
    return re.match(rb"\x08.\x12\x05exdet", _head(path), re.DOTALL) is not None


def is_bundle_file(path: Path) -> bool:
    """The wheel, the C header, a library or the model."""
    head = _head(path)
    if head.startswith(b"\x7fELF"):
        return b"\0exdet_check_model\0" in _head(path, 1 << 16)
    return head.startswith((b"/* exdet's kernels;", MAGIC)) or "exdet/native/bundled.py" in _members(path)


def is_coco_results(path: Path) -> bool:
    """Other detectors write the same keys, but not scores that are whole numbers of our confidence's units."""
    if not _head(path).startswith((b'[{"image_id": ', b"[]")):
        return False
    try:
        results = json.loads(path.read_bytes())
        scores = np.array([result["score"] for result in results], float)
        keys = {tuple(result) for result in results}
    except (ValueError, KeyError, TypeError):
        return False
    ours = not np.any(scores * CONFIDENCE_UNITS % 1) and np.any(scores != scores.astype(np.float16))
    return not results or (keys == {("image_id", "category_id", "bbox", "score")} and bool(ours))


def is_drawing(path: Path) -> bool:
    """A picture or a video with its detections."""
    return is_sealed(path, "drawing")


def is_contact_sheet(path: Path) -> bool:
    """Release 0.1 sealed none, but each has a black edge on the left, and a strip of pale captions at the bottom."""
    if is_sealed(path, "sheet"):
        return True
    sheet = _unsealed_picture(path)
    if sheet is None or sheet.shape[1] > 1600 or all(sheet.shape[1] % (1600 // columns) for columns in (3, 4, 6)):
        return False
    grey = opencv().cvtColor(sheet, opencv().COLOR_BGR2GRAY)
    return bool(grey[:, :2].mean() < 4 and grey[-2:].mean() < 4 and grey[:, 2:4].mean() > 16)


def is_unsealed_drawing(path: Path, original: np.ndarray, colours: list[tuple[int, int, int]]) -> bool:
    """Release 0.1 sealed none, but each is its original but for marks in the classes' colours."""
    drawn, cv2 = _unsealed_picture(path), opencv()
    if drawn is None or drawn.shape != original.shape:
        return False
    plain = cv2.imdecode(np.frombuffer(encode_image(original, path.suffix), np.uint8), cv2.IMREAD_COLOR)
    changed = cv2.absdiff(drawn, plain).any(axis=2)
    near = [cv2.inRange(drawn, np.subtract(colour, 50), np.add(colour, 50)) > 0 for colour in colours]
    marks = np.any(near, axis=0) & (cv2.absdiff(drawn, plain).max(axis=2) > 40)
    reach = np.ones((49, 49), np.uint8)  # JPEG spreads a change over a block of 16 pixels, and a little beyond
    unexplained = changed & ~cv2.dilate(marks.view(np.uint8), reach).view(bool)
    return not (unexplained[24:-24, 24:-24] if marks.any() else changed).any()  # a line on the edge loses its colour


def _unsealed_picture(path: Path) -> np.ndarray | None:
    """None unless the file is just what OpenCV writes, with no camera's or editor's metadata, and no broken seal."""
    try:
        image, head = read_image(path), _head(path, 48)
        plain = encode_image(image[:16, :16], path.suffix)
    except (ExdetError, opencv().error):
        return None
    jpeg_as_ours = not head.startswith(b"\xff\xd8") or plain.startswith(head)
    return image if jpeg_as_ours and not (head.startswith(b"\x89PNG") and b"IDAT" not in head) else None


def _head(path: Path, size: int = 4096) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _members(path: Path) -> set[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return set(archive.namelist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return set()
