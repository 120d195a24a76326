"""The parts of a picture that are scanned."""

from collections.abc import Iterable, Sequence

from exdet.tracking.geometry import area, shared_area

Region = tuple[int, int, int, int]  # left, top, right, bottom in even pixels, inside the picture


def around(box: Sequence[float], margin: float, size: tuple[int, int]) -> Region:
    left, top, right, bottom = box
    return (
        max(int(left - margin) & ~1, 0),
        max(int(top - margin) & ~1, 0),
        min(int(right + margin + 1) & ~1, size[0]),
        min(int(bottom + margin + 1) & ~1, size[1]),
    )


def merged(regions: Iterable[Region]) -> list[Region]:
    """Rectangles that cover the given ones and do not overlap, so that nothing is found twice."""
    apart: list[Region] = []
    for new in filter(area, regions):
        while old := next((other for other in apart if shared_area(new, other)), None):
            apart.remove(old)
            new = min(new[0], old[0]), min(new[1], old[1]), max(new[2], old[2]), max(new[3], old[3])
        apart.append(new)
    return apart
