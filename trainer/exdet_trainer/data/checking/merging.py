"""One set of boxes for each picture, however many files label it."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from exdet_trainer.data.checking.inspection import Inspection
from exdet_trainer.data.labels.records import Box
from exdet_trainer.data.wording import class_key
from exdet_trainer.geometry import areas, intersection

SAME_OBJECT = 0.5  # the IoU from which two files' boxes are of one object, as in evaluation
MARGIN = np.array([-1, -1, 1, 1])  # formats disagree by a pixel about where a box starts, which matters to a small one
BLOCK = 128  # boxes that are compared with the others at a time, which keeps memory linear


def merged(inspections: list[Inspection]) -> Iterator[Inspection]:
    by_picture = defaultdict(list)
    for each in inspections:
        by_picture[each.record.path, each.record.frame].append(each)
    for claims in by_picture.values():
        if picture := _merge(claims):
            yield picture


def _merge(claims: list[Inspection]) -> Inspection | None:
    if any(each.boxes and not each.record.model_labelled for each in claims):
        claims = [each for each in claims if not each.record.model_labelled]
    claims.sort(key=lambda each: (not each.boxes, each.record.superseded))
    first = claims[0]
    if not first.boxes:  # it is background only if every file says so
        return first if all(each.usable for each in claims) else None
    by_file: dict[object, list[Inspection]] = defaultdict(list)
    for each in (each for each in claims if each.preview == first.preview):  # not if labelled another way up
        by_file[each.record.label_path].append(each)
    boxes: list[Box] = []
    for own in by_file.values():
        new = [box for each in own for box in each.boxes]
        if own[0].record.superseded and boxes:
            boxes += [Box(None, box.corners, ignore=True) for box in _unmatched(new, boxes)]
        else:
            boxes += _new_in_their_class(new, boxes, inside=False)
    # A skeleton inside its object's box adds nothing; one without a box stands for an object all the same.
    marks = [mark for own in by_file.values() for each in own for mark in each.marks]
    first.boxes, first.marks = boxes, _new_in_their_class(marks, boxes, inside=True)
    return first


def _new_in_their_class(boxes: list[Box], known: list[Box], *, inside: bool) -> list[Box]:
    if not boxes or not known:
        return boxes
    classes: dict[str, tuple[list[Box], list[Box]]] = defaultdict(lambda: ([], []))
    for side, group in enumerate((boxes, known)):
        for box in group:
            classes[class_key(box.label)][side].append(box)
    new = {box for own, others in classes.values() for box in _unmatched(own, others, inside=inside)}
    return [box for box in boxes if box in new]


def _unmatched(boxes: list[Box], known: list[Box], *, inside: bool = False) -> list[Box]:
    """The boxes that are not of a known object: by their IoU, or by the share of each that lies inside one."""
    exact = {box.corners for box in known}
    boxes = [box for box in boxes if box.corners not in exact]
    if not boxes or not known:
        return boxes
    ours, theirs = (np.array([box.corners for box in group]) + MARGIN for group in (boxes, known))
    matched = np.zeros(len(ours), bool)
    # Neighbours from left to right are taken together, so that each block meets only the boxes in its own strip.
    for block in np.array_split(np.argsort(ours[:, 0]), len(ours) // BLOCK + 1):
        own = ours[block, None]
        near = theirs[(theirs[:, 2] > own[..., 0].min()) & (theirs[:, 0] < own[..., 2].max())]
        both = intersection(own, near)
        matched[block] = (both >= SAME_OBJECT * (areas(own) if inside else areas(own) + areas(near) - both)).any(1)
    return [box for box, is_known in zip(boxes, matched, strict=True) if not is_known]
