"""One picture's boxes, how far they can be trusted, and their LabelMe file."""

import json
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from exdet.detections import Detections
from exdet.errors import ExdetError
from exdet.labelme import MODEL_LABELLED, Rectangle, labelme_file
from exdet_trainer.geometry import iou

SAME_BOX = 0.8  # the IoU from which two tabs have drawn one object


class Status(StrEnum):
    NEW = "new"  # it has no file yet
    DRAFT = "draft"  # begun, so some objects may lack a box
    UNREVIEWED = "unreviewed"  # labelled elsewhere
    MODEL_LABELLED = "model-labelled"
    CONFIRMED = "confirmed"
    SKIPPED = "skipped"


TO_REVIEW = Status.UNREVIEWED, Status.MODEL_LABELLED
LEARNED = *TO_REVIEW, Status.CONFIRMED
# A file has the first status whose flags it has. Training passes over a draft because it is flagged as skipped.
FLAGS = {
    Status.DRAFT: {"skipped": True, "draft": True},
    Status.SKIPPED: {"skipped": True},
    Status.MODEL_LABELLED: MODEL_LABELLED,
    Status.CONFIRMED: {"confirmed": True},
    Status.UNREVIEWED: {},
}


class Box(NamedTuple):
    label: str
    edges: tuple[float, ...]  # left, top, right, bottom
    score: float | None = None
    ignore: bool = False
    proposed: bool = False  # by the page's model, and not yet accepted


class Labels(NamedTuple):
    status: Status = Status.NEW
    boxes: tuple[Box, ...] = ()

    @classmethod
    def of(cls, status: Status, boxes: Iterable[Box]) -> "Labels":
        """Whatever is learned from holds no proposal."""
        if status is Status.CONFIRMED:
            boxes = (box._replace(score=None) for box in boxes)
        if status in LEARNED:
            return cls(status, tuple(box for box in boxes if not box.proposed))
        return cls(status, tuple(box._replace(proposed=box.score is not None) for box in boxes))

    def encoded(self, picture_name: str, size: tuple[int, int]) -> bytes:
        rectangles = (Rectangle(box.label, box.edges, box.score, box.ignore) for box in self.boxes)
        return labelme_file(picture_name, size, rectangles, FLAGS[self.status])


UNLABELLED = Labels()


def read_labels(path: Path) -> Labels:
    """Only from a file that `Labels.encoded` could replace with nothing lost."""
    try:
        content = json.loads(path.read_bytes())
        flags = {name for name, is_set in (content.get("flags") or {}).items() if is_set}
        boxes = [_box(shape) for shape in content["shapes"]]
        if flags.difference(*FLAGS.values()):
            raise ValueError
    except OSError as error:
        raise ExdetError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise ExdetError(
            f"{path} is not a LabelMe file of plain rectangles, so saving would lose some of it: give its folder as a"
            " SOURCE, and another after -o"
        ) from error
    return Labels.of(next(status for status, own in FLAGS.items() if own.keys() <= flags), boxes)


def _box(shape: dict) -> Box:
    corners = np.array(shape["points"], float).reshape(-1, 2)
    flags = {name for name, is_set in (shape.get("flags") or {}).items() if is_set}
    has_more = flags - {"ignore"} or shape.get("group_id") is not None or shape.get("description")
    if shape["shape_type"] != "rectangle" or has_more or shape.get("attributes") or not np.isfinite(corners).all():
        raise ValueError
    edges, score = (*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()), shape.get("score")
    ignore = bool(flags or shape.get("difficult"))
    return Box(str(shape["label"]), edges, None if score is None else float(score), ignore)


def fitted(boxes: Iterable[Box], size: tuple[int, int]) -> list[Box]:
    """As their file will hold them: inside the picture, to a tenth of a pixel, and with some area."""
    clipped = (
        box._replace(
            edges=tuple(round(float(min(max(at, 0), side)), 1) for at, side in zip(box.edges, size * 2, strict=True)),
            score=None if box.score is None else round(box.score, 4),
        )
        for box in boxes
    )
    return [box for box in clipped if box.edges[0] < box.edges[2] and box.edges[1] < box.edges[3]]


def merged(before: Sequence[Box], after: Sequence[Box], saved: Sequence[Box]) -> list[Box]:
    """What is saved, with the change from `before` to `after`, so that one tab never undoes another's work."""
    old, kept, mine = ({box._replace(score=None): box for box in each} for each in (before, saved, after))
    added = [box for key, box in mine.items() if key not in old and not box.proposed]
    theirs = [box for key, box in kept.items() if key not in old and key not in mine]
    return [
        *(box for key, box in mine.items() if key in kept or key not in old),
        *(box for box in theirs if overlaps([box], [own for own in added if own.label == box.label])[0] < SAME_BOX),
    ]


def overlaps(boxes: Sequence[Box], others: Sequence[Box]) -> np.ndarray:
    """Each box's best IoU with any of the others."""
    return iou(edges_of(boxes)[:, None], edges_of(others)).max(axis=1, initial=0)


def edges_of(boxes: Sequence[Box]) -> np.ndarray:
    return np.array([box.edges for box in boxes], np.float32).reshape(-1, 4)


def proposals_of(found: Detections) -> list[Box]:
    rows = zip(found.labels, found.xyxy.tolist(), found.confidence.tolist(), strict=True)
    return [Box(label, tuple(edges), score, proposed=True) for label, edges, score in rows]
