"""What label files say, before it is compared with the pictures. Every reader returns these."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from exdet_trainer.data.labels.shapes import Corners, union
from exdet_trainer.data.labels.values import MALFORMED, LabelError, explained

LONGEST_LABEL = 200
LARGEST_NORMALISED = 2  # a coordinate may pass the picture's edge at 1, and no usable box in pixels ends below 2


class Box(NamedTuple):
    label: str | None  # empty if it was given none; None marks a region that every class ignores
    corners: Corners
    ignore: bool = False
    category_id: int | str | None = None
    normalised: bool = False  # whether the corners run from 0 to 1, not in pixels
    degrees: float = 0  # a rotation about the top left corner, which can only be applied in pixels


@dataclass(slots=True, eq=False)
class Record:
    """The labels of one picture."""

    names: tuple[str, ...]  # what the picture may be called, the likeliest first; `a.*` is `a` with any ending
    boxes: list[Box] = field(default_factory=list)
    marks: list[Box] = field(default_factory=list)  # around points, lines and skeletons, which do not bound an object
    faults: list[str] = field(default_factory=list)
    size: tuple[float, float] | None = None  # the width and height that the labels state
    size_may_be_swapped: bool = False  # whether that size was measured without EXIF rotation, unlike the boxes
    upright: bool = True  # whether the labelling tool applies EXIF rotation
    layouts: tuple[str, ...] = ()  # where scripts confuse them: the one that was read, then others that may be meant
    frame: int | None = None  # used if the picture is a video
    seconds: float | None = None  # likewise, by tools that count time and not frames
    image_id: int | str | None = None
    subset: str | None = None  # the split that the file itself states
    confirmed: bool = True  # False if the tool lists a picture without boxes whether or not anyone looked at it
    model_labelled: bool = False
    skipped: bool = False  # whether the user asked for the picture to be left out
    # Filled in once the picture has been found:
    format: str = ""
    label_path: Path = Path()
    source: str = ""  # the label file's name in messages
    path: Path = Path()
    name: str = ""
    split: str | None = None
    guessed: bool = False  # whether the picture was found only by a name that another picture may share
    superseded: bool = False  # whether the picture's labels are read from another format
    _groups: dict[tuple[str, str], int] = field(default_factory=dict)

    @property
    def is_background(self) -> bool:
        """A picture with a label that could not be used still shows an object."""
        return not (self.boxes or self.marks or self.faults)

    def add(self, label: object, corners: Corners, *, group: object = None, **details: Any) -> None:
        """Shapes of one class and `group` are parts of one object. `details` are further fields of the Box."""
        box = Box(_class_name(label), corners, **details)
        at = len(self.boxes)
        if group is not None:
            at = self._groups.setdefault((str(box.label), str(group)), at)
        if at < len(self.boxes):
            self.boxes[at] = box._replace(corners=union(self.boxes[at].corners, corners))
        else:
            self.boxes.append(box)

    def add_ignored_region(self, corners: Corners) -> None:
        self.boxes.append(Box(None, corners, ignore=True))

    def add_mark(self, label: object, corners: Corners, *, normalised: bool = False) -> None:
        self.marks.append(Box(_class_name(label), corners, ignore=True, normalised=normalised))

    @contextmanager
    def reading(self, place: str) -> Iterator[None]:
        """Note a malformed box as a fault, so that the others are still read."""
        try:
            yield
        except MALFORMED as error:
            self.faults.append(f"{place} was left out: {explained(error)}")


def detect_normalised(records: Collection[Record]) -> Collection[Record]:
    """For formats that are written both in pixels and from 0 to 1."""
    small = [max(map(abs, box.corners)) < LARGEST_NORMALISED for record in records for box in record.boxes]
    if 2 * sum(small) > len(small):  # not all: a mistyped number, or a row of totals, must not decide for the rest
        for record in records:
            record.boxes = [box._replace(normalised=True) for box in record.boxes]
    return records


def _class_name(label: object) -> str:
    name = "" if label is None else " ".join(str(label).replace("\0", "").split())
    if len(name) > LONGEST_LABEL or isinstance(label, list | dict):
        raise LabelError(f"its class is not a name of at most {LONGEST_LABEL} letters")
    return name
