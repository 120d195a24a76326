"""Whether the labels were drawn with EXIF rotation applied. A tool treats all photos alike, so they all decide."""

from enum import Enum, auto

from exdet_trainer.data.checking.inspection import Inspection, preview, within
from exdet_trainer.data.pictures.decoding import SIDEWAYS, Preview

EXIF_CHOICES = ("auto", "apply", "ignore")


class Evidence(Enum):
    AS_ASSUMED = auto()
    SIZE_SWAPPED = auto()  # the boxes fit the picture as assumed, and overflow the stated size
    OPPOSITE_BY_SIZE = auto()
    OPPOSITE_BY_BOXES = auto()


def settle_orientation(inspections: list[Inspection]) -> None:
    """For the photos of one format. Those that show nothing, such as upside-down ones, follow the others."""
    evidence = {each: _evidence(each) for each in inspections if each.preview and each.record.frame is None}
    seen = set(evidence.values()) - {None}
    if Evidence.SIZE_SWAPPED in seen and Evidence.OPPOSITE_BY_BOXES not in seen:
        for each in (each for each in evidence if _is_sideways(each)):
            each.record.size_may_be_swapped = True
        return
    opposite = {Evidence.OPPOSITE_BY_SIZE, Evidence.OPPOSITE_BY_BOXES}
    # A stated size may also be swapped because the picture was turned later, which says nothing about the others.
    unanimous = seen <= opposite and any(evidence[each] and _is_sideways(each) for each in evidence)
    for each, own in evidence.items():
        if own in opposite or (unanimous and each.preview and each.preview.orientation != 1):
            other = preview(each.record, not each.upright)
            if isinstance(other, Preview) and other != each.preview:
                each.upright, each.preview = not each.upright, other


def _is_sideways(inspection: Inspection) -> bool:
    return inspection.preview is not None and inspection.preview.orientation in SIDEWAYS


def _evidence(inspection: Inspection) -> Evidence | None:
    record, size, swapped = inspection.record, inspection.size, inspection.size[::-1]
    # The orientation of other files than JPEG is only known by trying.
    if size == swapped or record.size_may_be_swapped or not (_is_sideways(inspection) or record.size == swapped):
        return None
    if record.size == size:
        return Evidence.AS_ASSUMED
    fits, fits_swapped = within(record.boxes, size), within(record.boxes, swapped)
    if record.size == swapped:
        if fits and not fits_swapped:
            return Evidence.SIZE_SWAPPED if _is_sideways(inspection) else None
        return Evidence.OPPOSITE_BY_SIZE if fits else Evidence.OPPOSITE_BY_BOXES
    if record.size is not None or fits == fits_swapped:
        return None
    return Evidence.AS_ASSUMED if fits else Evidence.OPPOSITE_BY_BOXES
