"""A model's parts: itself, and the whole models that it holds for classes that were added. Each has its own plan."""

import numpy as np

from exdet.abi import BOX, MAX_BOXES, Failure
from exdet.kernels.language import Bytes, as_type, kernel, local
from exdet.kernels.records import PARTS, TAG_BYTES, Boxes, header_of, tag_offset, tagged_items
from exdet.layout import MAX_PARTS
from exdet.workspace import PLAN


@kernel
def next_part(model: Bytes, at: int) -> int:
    """The offset of the part after the one at this offset, or 0 after the last. The first is at 0."""
    start = tag_offset(model, PARTS) + TAG_BYTES
    after = at + header_of(model + at).length if at else start
    return after if after < start + tagged_items(model, PARTS) else 0


@kernel
def merge_parts(space: Bytes, boxes: Boxes, capacity: int) -> int:
    """Write the boxes of all parts, the most confident first and the earlier part's in a tie: their number."""
    taken, count = local(np.int32, MAX_PARTS), 0
    for part in range(MAX_PARTS):
        taken[part] = 0
    while True:
        best, best_at, confidence, at = -1, 0, 0, 0
        for part in range(MAX_PARTS):
            plan = as_type(space + at, PLAN)[0]
            if plan.overflows:
                return Failure.TOO_MANY_OBJECTS.value
            own = as_type(space + (at + plan.boxes_at), BOX)
            if taken[part] < plan.box_count and own[taken[part]].confidence > confidence:
                best, best_at, confidence = part, at, own[taken[part]].confidence
            if not plan.next_plan:
                break
            at += plan.next_plan
        plan = as_type(space + best_at, PLAN)[0]
        if best < 0 or (count == MAX_BOXES and confidence < plan.threshold):  # only doubtful ones may be left out
            return max(min(count, capacity), 0)
        if count == MAX_BOXES:
            return Failure.TOO_MANY_OBJECTS.value
        if count < capacity:
            boxes[count] = as_type(space + (best_at + plan.boxes_at), BOX)[taken[best]]
            boxes[count].class_id += plan.first_class
            boxes[count].exemplar_id += plan.first_exemplar
        taken[best] += 1
        count += 1
