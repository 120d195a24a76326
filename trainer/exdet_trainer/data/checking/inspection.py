"""Comparing a picture with its labels: whether it decodes, which way up it was labelled, which boxes make sense."""

from dataclasses import dataclass, field

from exdet.errors import ExdetError
from exdet_trainer.data.labels.folder import exists
from exdet_trainer.data.labels.records import Box, Corners, LabelError, Record
from exdet_trainer.data.pictures.decoding import preview, shrunk, size_of, thumbnail_of
from exdet_trainer.data.pictures.video import is_video, read_frame
from exdet_trainer.data.wording import quoted

EXIF_CHOICES = ("auto", "apply", "ignore")
SMALLEST_SIDE = 2  # pixels; a smaller box is a stray click


@dataclass(slots=True)
class Inspection:
    """What is true of a record's picture."""

    record: Record
    usable: bool = False
    size: tuple[int, int] = (0, 0)
    upright: bool = True
    thumbnail: bytes = b""
    boxes: list[Box] = field(default_factory=list)  # the sound ones, in pixels
    problems: list[str] = field(default_factory=list)


def inspect(record: Record, exif: str) -> Inspection:
    result = Inspection(record, problems=[f"in {record.source}, {fault}" for fault in record.faults])
    try:
        _look(result, exif)
        across, down = _scale(result, exif)
    except (ExdetError, LabelError) as error:
        result.problems.append(str(error).replace(str(record.path), "it") + " (photo left out)")
        return result
    for box in record.boxes:
        left, top, right, bottom = box.corners
        corners = left * across, top * down, right * across, bottom * down
        if flaw := _flaw(corners, result.size):
            label = f"{quoted(box.label)} " if box.label else ""
            edges = ", ".join(f"{edge:g}" for edge in corners)
            result.problems.append(f"the {label}box ({edges}) {flaw} (box left out)")
        else:
            result.boxes.append(box._replace(corners=corners))
    # A photo that lost all its boxes still shows the objects, so it must not pass for background.
    result.usable = bool(result.boxes) or not (record.boxes or record.faults)
    return result


def _look(result: Inspection, exif: str) -> None:
    record = result.record
    if not exists(record.path):
        raise LabelError("it is not an ordinary file")
    if is_video(record.path):
        if record.frame is None:
            raise LabelError("it is a video, and the labels give no frame number")
        frame = read_frame(record.path, record.frame)
        result.size, result.thumbnail = size_of(frame), thumbnail_of(shrunk(frame, 8))
        return
    result.upright = record.upright if exif == "auto" else exif == "apply"
    result.size, result.thumbnail = preview(record.path, upright=result.upright)
    if exif == "auto" and result.size != record.size == result.size[::-1]:
        result.upright = not result.upright
        result.size, result.thumbnail = preview(record.path, upright=result.upright)


def _scale(result: Inspection, exif: str) -> tuple[float, float]:
    """What turns the record's coordinates into pixels."""
    (width, height), stated = result.size, result.record.size
    if result.record.fractions:
        return width, height
    if stated is None or stated == result.size or not result.record.boxes:
        return 1, 1
    mismatch = f"it is {width}x{height}, but {result.record.source} says {stated[0]:g}x{stated[1]:g}"
    across, down = width / stated[0], height / stated[1]
    if abs(across / down - 1) < 0.01:
        result.problems.append(f"{mismatch} (boxes scaled to fit)")
        return across, down
    # Boxes that overflow the stated size show that only its two numbers were swapped.
    within = all(box.corners[2] <= stated[0] + 1 and box.corners[3] <= stated[1] + 1 for box in result.record.boxes)
    if exif == "auto" and stated == (height, width) and within:
        raise LabelError(f"{mismatch}; turn it back, or pass --exif apply to use the boxes as they are")
    result.problems.append(f"{mismatch} (boxes used as written; see whether they fit with `exdet check`)")
    return 1, 1


def _flaw(corners: Corners, size: tuple[int, int]) -> str | None:
    left, top, right, bottom = corners
    if right < left or bottom < top:
        return "ends before it starts"
    if min(right - left, bottom - top) < SMALLEST_SIDE - 1e-3:
        return f"is under {SMALLEST_SIDE} pixels wide or tall"
    if right <= 0 or bottom <= 0 or left >= size[0] or top >= size[1]:
        return f"lies outside the {size[0]}x{size[1]} picture"
    if right - left > 4 * size[0] or bottom - top > 4 * size[1]:
        return f"is far larger than the {size[0]}x{size[1]} picture"
    return None
