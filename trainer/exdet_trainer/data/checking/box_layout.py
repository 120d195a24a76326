"""Whether a box's four numbers mean what its format says. Scripts often write two corners for a corner and a size."""

from exdet_trainer.data.checking.inspection import Inspection, fits
from exdet_trainer.data.labels.shapes import LAYOUTS, Corners

# Some boxes pass a picture's edge on purpose, so another layout is taken only if so many do, and in it none does.
FEWEST_MISFITS, LEAST_MISFIT_SHARE = 3, 0.15
NORMALISED_SIZE = 1000  # stands for the sides of any picture, so that a pixel of tolerance stays small
WORDS = {"xyxy": "two corners", "xywh": "a corner and a size", "cxcywh": "a centre and a size"}


def settle_layout(inspections: list[Inspection]) -> str | None:
    """For the photos of one label file. If its boxes are read in another layout, a note that says so."""
    photos = [each for each in inspections if each.preview and each.record.layouts]
    if not photos:
        return None
    stated, *others = photos[0].record.layouts
    count, misfits = sum(len(each.record.boxes) for each in photos), _misfits(photos, stated, stated)
    if misfits < max(FEWEST_MISFITS, LEAST_MISFIT_SHARE * count):
        return None
    meant = next((layout for layout in others if not _misfits(photos, stated, layout)), None)
    if meant is None:
        return None
    for record in (each.record for each in photos):
        record.boxes = [box._replace(corners=_reread(box.corners, stated, meant)) for box in record.boxes]
    return (
        f"read the boxes of {photos[0].record.source} as {WORDS[meant]}:"
        f" as {WORDS[stated]}, {misfits} of {count} do not fit their pictures"
    )


def _misfits(photos: list[Inspection], stated: str, meant: str) -> int:
    count = 0
    for each in photos:
        for box in each.record.boxes:
            left, top, right, bottom = box.corners if meant == stated else _reread(box.corners, stated, meant)
            zoom, size = (NORMALISED_SIZE, (NORMALISED_SIZE,) * 2) if box.normalised else (1, each.record.size)
            count += not fits((left * zoom, top * zoom, right * zoom, bottom * zoom), size or each.size)
    return count


def _reread(corners: Corners, stated: str, meant: str) -> Corners:
    left, top, right, bottom = corners
    written = {
        "xyxy": corners,
        "xywh": (left, top, right - left, bottom - top),
        "cxcywh": ((left + right) / 2, (top + bottom) / 2, right - left, bottom - top),
    }
    return LAYOUTS[meant](*written[stated])
