"""Comparing a picture with its labels: whether it decodes, whether it has their size, and which boxes make sense."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from exdet.errors import ExdetError
from exdet_trainer.data.labels.folder import exists
from exdet_trainer.data.labels.picture_names import is_picture
from exdet_trainer.data.labels.records import Box, Record
from exdet_trainer.data.labels.shapes import Corners, rotated
from exdet_trainer.data.labels.values import LabelError
from exdet_trainer.data.pictures.decoding import Preview, preview_picture
from exdet_trainer.data.pictures.video import preview_frame
from exdet_trainer.data.wording import quoted

SMALLEST_SIDE = 2  # pixels; a smaller box is a stray click
LARGEST_SIDE = 4  # times the picture's; an object that the edge cuts may be larger than the picture, but not so much
OVERSHOOT = 0.02  # of a picture's side, by which a hand-drawn box that is meant to end at its edge may pass it
SAME_SHAPE = 0.01  # the difference in aspect ratio that rounding makes when a picture is resized
Size = tuple[float, float]


@dataclass(slots=True, eq=False)
class Inspection:
    """What is true of a record's picture."""

    record: Record
    upright: bool
    preview: Preview | None = None  # None if the picture cannot be used
    boxes: list[Box] = field(default_factory=list)  # the sound ones, in pixels
    marks: list[Box] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def size(self) -> tuple[int, int]:
        assert self.preview
        return self.preview.size

    @property
    def usable(self) -> bool:
        """A photo that lost all its boxes still shows the objects, so it must not pass for background."""
        return self.preview is not None and (bool(self.boxes) or self.record.is_background)

    def leave_out(self, cause: str) -> None:
        self.preview = None
        self.problems.append(cause.replace(str(self.record.path), "it") + " (photo left out)")


def preview(record: Record, upright: bool) -> Preview | str:
    """Or why there is none."""
    try:
        if not exists(record.path):
            return "it is not an ordinary file"
        if record.frame is not None:
            return preview_frame(record.path, record.frame)
        if not is_picture(record.path):
            return "it is a video, and the labels give no frame number"
        return preview_picture(record.path, upright=upright)
    except ExdetError as error:
        return str(error)


def fits(corners: Corners, size: Size) -> bool:
    (left, top, right, bottom), across, down = corners, size[0] * OVERSHOOT + 1, size[1] * OVERSHOOT + 1
    return -across <= left <= right <= size[0] + across and -down <= top <= bottom <= size[1] + down


def within(boxes: Iterable[Box], size: Size) -> bool:
    """Whether no box in pixels ends beyond this size."""
    ends = (box.corners[2:] for box in boxes if not box.normalised)
    return all(fits((0, 0, max(right, 0), max(bottom, 0)), size) for right, bottom in ends)


def check_boxes(inspection: Inspection, exif: str) -> None:
    record = inspection.record
    inspection.problems[:0] = [f"in {record.source}, {fault}" for fault in record.faults]
    if not inspection.preview:
        return
    try:
        scale = _scale(inspection, exif)
    except LabelError as error:
        inspection.leave_out(str(error))
        return
    size = inspection.size
    for box in (_in_pixels(box, scale, size) for box in record.boxes):
        if flaw := _flaw(box.corners, size):
            label = f"{quoted(box.label)} " if box.label else ""
            edges = ", ".join(f"{edge:g}" for edge in box.corners)
            inspection.problems.append(f"the {label}box ({edges}) {flaw} (box left out)")
        else:
            inspection.boxes.append(box)
    marks = (_in_pixels(mark, scale, size) for mark in record.marks)
    inspection.marks = [mark for mark in marks if not _flaw(mark.corners, size)]
    if record.marks and not record.boxes:
        inspection.leave_out(f"in {record.source}, it has only points, lines or tags; draw boxes")


def _in_pixels(box: Box, scale: Size, size: Size) -> Box:
    (left, top, right, bottom), (across, down) = box.corners, size if box.normalised else scale
    corners = left * across, top * down, right * across, bottom * down
    return Box(box.label, rotated(corners, box.degrees, corners[:2]), box.ignore, box.category_id)


def _scale(inspection: Inspection, exif: str) -> Size:
    """What turns the record's pixels into the picture's."""
    record, (width, height), stated = inspection.record, inspection.size, inspection.record.size
    swapped = stated == (height, width)
    if stated is None or stated == (width, height) or not record.boxes or (swapped and record.size_may_be_swapped):
        return 1, 1
    mismatch = f"it is {width}x{height}, but {record.source} says {stated[0]:g}x{stated[1]:g}"
    # Boxes that overflow the stated size, and not the picture, show that only the stated size is wrong.
    misstated = not within(record.boxes, stated) and within(record.boxes, (width, height))
    if swapped and exif == "auto" and not misstated:
        raise LabelError(f"{mismatch}; turn it back, or pass --exif apply to use the boxes as they are")
    if all(box.normalised for box in record.boxes):
        return 1, 1
    if swapped or misstated:
        inspection.problems.append(f"{mismatch} (boxes used as written; see whether they fit with `exdet check`)")
        return 1, 1
    across, down = width / stated[0], height / stated[1]
    if abs(across / down - 1) > SAME_SHAPE + 1 / min(width, height):
        raise LabelError(f"{mismatch}, so it may have been cropped; use the original, or correct the stated size")
    inspection.problems.append(f"{mismatch} (boxes scaled to fit)")
    return across, down


def _flaw(corners: Corners, size: tuple[int, int]) -> str | None:
    left, top, right, bottom = corners
    if right < left or bottom < top:
        return "ends before it starts"
    if min(right - left, bottom - top) < SMALLEST_SIDE - 1e-3:
        return f"is under {SMALLEST_SIDE} pixels wide or tall"
    if right <= 0 or bottom <= 0 or left >= size[0] or top >= size[1]:
        return f"lies outside the {size[0]}x{size[1]} picture"
    if right - left > LARGEST_SIDE * size[0] or bottom - top > LARGEST_SIDE * size[1]:
        return f"is far larger than the {size[0]}x{size[1]} picture"
    return None
