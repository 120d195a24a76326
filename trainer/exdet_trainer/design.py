"""What a model's shape should be, worked out from the labelled boxes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exdet.workspace import SMALLEST_CELL
from exdet_export.classifier import Patch, Window
from exdet_trainer.data import Photo
from exdet_trainer.geometry import areas, overlap, shared, sizes

OBJECT_CELLS = 52  # the area of an object in the focus of attention's window
LEAST_OBJECT_CELLS = 30
MAX_WINDOWS = 6
SHAPE_TOLERANCE = 1.36  # a window serves shapes up to this much wider or narrower than its own
PATCH_PIXELS = 1600
OBJECT_SHARE = 0.8  # of a patch's side; the rest is context


@dataclass(frozen=True)
class Design:
    windows: list[Window]
    classes_of: list[list[int]]  # the classes that each window looks for
    patch: Patch
    merge_overlap: float
    merge_cover: float

    @property
    def shrink(self) -> int:
        """The power of two by which photos can be reduced without losing a pixel that the model reads."""
        inner = self.patch.height - 2 * self.patch.margin_y
        spare = min(min(w.min_size / (4 * w.object_height) * 1.125, w.min_size / inner * 1.25) for w in self.windows)
        return 1 << max(math.floor(math.log2(spare)), 0)


def design_for(
    photos: Sequence[Photo], min_size: float | None = None, aspects: Sequence[float] = (), cells: float | None = None
) -> Design:
    boxes = np.concatenate([photo.boxes[~photo.ignore] for photo in photos])
    class_ids = np.concatenate([photo.class_ids[~photo.ignore] for photo in photos])
    widths, heights = sizes(boxes).astype(float).T
    shapes = np.log(widths / heights)
    groups = _size_groups(np.sqrt(widths * heights), class_ids)
    windows, classes_of = [], []
    for group in groups:
        member = np.isin(class_ids, group)
        middles = np.log(aspects) if len(aspects) else _shapes(shapes[member], MAX_WINDOWS // len(groups))
        nearest = np.abs(shapes[:, None] - middles).argmin(axis=1)
        for index, middle in enumerate(middles):
            own = heights[member & (nearest == index)]
            least = float(np.quantile(own if len(own) >= 5 else heights[member], 0.03, method="higher"))
            windows.append(_window(math.exp(middle), least if min_size is None else min_size, cells or OBJECT_CELLS))
            classes_of.append(group)
    patch = _patch(math.exp(np.median(shapes)), len(set(class_ids.tolist())))
    return Design(windows, classes_of, patch, *_merge_limits(photos))


def _size_groups(scales: np.ndarray, class_ids: np.ndarray) -> list[list[int]]:
    """Classes of about one size share their windows; much larger ones need not be searched for at fine scales."""
    typical = sorted((float(np.median(scales[class_ids == c])), c) for c in set(class_ids.tolist()))
    groups, first = [[typical[0][1]]], typical[0][0]
    for scale, class_id in typical[1:]:
        if scale > 1.7 * first and len(groups) < 3:
            groups, first = [*groups, []], scale
        groups[-1].append(class_id)
    return [sorted(group) for group in groups]


def _shapes(shapes: np.ndarray, most: int) -> np.ndarray:
    """The fewest log aspect ratios that leave nearly every object within tolerance of one."""
    for count in range(1, most + 1):
        low, high = np.quantile(shapes, [0.02, 0.98])
        middles = np.linspace(low, high, 2 * count + 1)[1::2]
        for _ in range(20):
            nearest = np.abs(shapes[:, None] - middles).argmin(axis=1)
            middles = np.array([shapes[nearest == index].mean() for index in np.unique(nearest)])
        misfit = np.abs(shapes[:, None] - middles).min(axis=1)
        if np.mean(misfit > math.log(SHAPE_TOLERANCE)) <= 0.15 and np.mean(misfit > math.log(1.9)) <= 0.02:
            break
    return middles


def _window(aspect: float, min_size: float, cells: float) -> Window:
    """About this many cells of object, or fewer where the smallest objects have too few pixels for that many."""
    aspect = min(max(aspect, 1 / 20), 20)
    least = max(math.sqrt(min(LEAST_OBJECT_CELLS, cells) / aspect), 2.5, 2.5 / aspect)
    height = max(min(math.sqrt(cells / aspect), min_size / 4), least)
    # The first level should fit the smallest objects exactly, since it costs the most.
    ladder = np.array([SMALLEST_CELL, *(cell << octave for octave in range(10) for cell in range(4, 8))])
    cell = ladder[np.abs(np.log(ladder * height / min_size)).argmin()]
    height = min(max(min_size / cell, 0.9 * least), 60, 60 / aspect)
    height, width = round(16 * height) / 16, round(16 * height * aspect) / 16
    return Window(round(width + 2), round(height + 2), width, height, max(min_size, 0.9 * SMALLEST_CELL * height))


def _patch(aspect: float, classes: int) -> Patch:
    """Telling classes apart takes finer detail than telling objects from background."""
    pixels = PATCH_PIXELS * (1 if classes <= 3 else 2)
    shape = min(max(aspect**0.75, 1 / 6), 6)  # the short side gets more than its share
    width, height = (max(8 * round(math.sqrt(pixels * ratio) / 8), 16) for ratio in (shape, 1 / shape))
    margins = (max(round(side * (1 - OBJECT_SHARE) / 2), 2) for side in (width, height))
    return Patch(width, height, *margins)


def _merge_limits(photos: Sequence[Photo]) -> tuple[float, float]:
    """Merge boxes that overlap more than the labelled objects nearly ever do: by union, and by the smaller's area."""
    unions, covers = [np.zeros(1)], [np.zeros(1)]
    for photo in photos[:2000]:
        boxes, class_ids = photo.boxes[~photo.ignore][:500], photo.class_ids[~photo.ignore][:500]
        rivals = (class_ids[:, None] == class_ids) & ~np.eye(len(boxes), dtype=bool)
        cover = shared(boxes[:, None], boxes) / np.minimum(areas(boxes)[:, None], areas(boxes))
        unions.append((overlap(boxes[:, None], boxes) * rivals).max(axis=1, initial=0))
        covers.append((cover * rivals).max(axis=1, initial=0))
    union, cover = (float(np.quantile(np.concatenate(each), 0.96)) for each in (unions, covers))
    return min(max(union + 0.05, 0.42), 0.6), min(max(cover + 0.05, 0.65), 1.0)
