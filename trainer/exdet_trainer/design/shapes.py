"""What a model's shape should be, worked out from the labelled boxes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exdet_export.classifier import Patch
from exdet_trainer.data import Photo
from exdet_trainer.geometry import areas, intersection, iou, sizes

MAX_ANCHORS = 6  # each costs the cascade a scan of its own
SHAPE_TOLERANCE, SHAPE_MISFITS = (
    1.36,
    0.15,
)  # an anchor serves aspect ratios within this factor; this share may lie outside
SHAPE_LIMIT, SHAPE_OUTLIERS = 1.9, 0.02  # beyond this factor the IoU with the anchor is about a half, so hardly any may
SMALLEST_QUANTILE = 0.03  # of the heights; one tiny box must not make every frame slow
FEWEST_HEIGHTS = 5  # an anchor with fewer objects takes the smallest size from its whole group
SIZE_GROUP_RATIO, MAX_SIZE_GROUPS = 1.7, 3  # a class this much larger than a group's smallest starts a new group
PATCH_PIXELS = 1600
FEW_CLASSES = 3  # more get twice the pixels
PATCH_ASPECT_POWER, MAX_PATCH_ASPECT = 0.75, 6  # the short side gets more than its share, to keep some detail
OBJECT_SHARE = 0.8  # of a patch's side; the rest is context
PATCH_UPSAMPLING = 1.25  # the most by which the smallest object may have to be enlarged to fill a patch
NMS_QUANTILE, NMS_MARGIN = 0.96, 0.05  # suppression starts this far over the overlap of nearly all labelled objects
NMS_IOU_RANGE, NMS_CONTAINMENT_RANGE = (0.42, 0.6), (0.65, 1.0)  # lower loses neighbours, and higher leaves duplicates
CROP_SHARE = 0.8  # a photo whose one box covers this much is a crop
NMS_PHOTOS, NMS_BOXES = 2000, 500  # looked at, and in each


@dataclass(frozen=True)
class Anchor:
    """A typical shape of some classes' objects."""

    aspect: float  # width over height
    min_size: float  # the least height to search for, in pixels
    class_ids: list[int]


@dataclass(frozen=True)
class Design:
    anchors: list[Anchor]
    patch: Patch  # fine enough to tell the classes apart unaided
    plain_patch: Patch  # for a proposer that tells them apart too
    nms_iou: float
    nms_containment: float
    frame_side: int  # the root of the area of the frames that the anchors' sizes suit; 0 if they hold in any

    def shrink(self, min_size: float, most: float) -> int:
        """The power of two, up to `most`, by which photos can be reduced while objects of `min_size` fill a patch."""
        inner = self.patch.height - 2 * self.patch.margin_y
        return 1 << max(math.floor(math.log2(min(most, min_size / inner * PATCH_UPSAMPLING))), 0)


def is_crop(photo: Photo) -> bool:
    return len(photo.boxes) == 1 and bool(areas(photo.boxes[0]) >= CROP_SHARE * photo.width * photo.height)


def are_crops(photos: Sequence[Photo]) -> bool:
    return 2 * sum(map(is_crop, photos)) > sum(len(photo.boxes) > 0 for photo in photos)


def design_for(photos: Sequence[Photo], min_size: float | None = None, aspects: Sequence[float] = ()) -> Design:
    boxes = np.concatenate([photo.boxes[~photo.ignore] for photo in photos])
    class_ids = np.concatenate([photo.class_ids[~photo.ignore] for photo in photos])
    widths, heights = sizes(boxes).astype(float).T
    shapes = np.log(widths / heights)
    groups, anchors = _size_groups(np.sqrt(widths * heights), class_ids), []
    for group in groups:
        member = np.isin(class_ids, group)
        centres = np.log(aspects) if len(aspects) else _clustered(shapes[member], MAX_ANCHORS // len(groups))
        nearest = np.abs(shapes[:, None] - centres).argmin(axis=1)
        for index, centre in enumerate(centres):
            own = heights[member & (nearest == index)]
            own = own if len(own) >= FEWEST_HEIGHTS else heights[member]
            least = float(np.quantile(own, SMALLEST_QUANTILE, method="higher"))
            anchors.append(Anchor(math.exp(centre), least if min_size is None else min_size, group))
    aspect, detail = math.exp(np.median(shapes)), 1 if len(set(class_ids.tolist())) <= FEW_CLASSES else 2
    patches = _patch(aspect, detail * PATCH_PIXELS), _patch(aspect, PATCH_PIXELS)
    return Design(anchors, *patches, *_nms_limits(photos), 0 if min_size or are_crops(photos) else _frame_side(photos))


def _frame_side(photos: Sequence[Photo]) -> int:
    """That in which the smallest objects, in pixels, are as small a part as the smallest are of their own photos."""
    heights = [sizes(photo.boxes[~photo.ignore])[:, 1] for photo in photos]
    shares = [own / photo.side for own, photo in zip(heights, photos, strict=True)]
    least, least_share = (
        np.quantile(np.concatenate(each), SMALLEST_QUANTILE, method="higher") for each in (heights, shares)
    )
    return max(round(least / least_share), 1)


def _size_groups(scales: np.ndarray, class_ids: np.ndarray) -> list[list[int]]:
    """Classes of about one size share their anchors; much larger ones need not be searched for at fine scales."""
    typical = sorted((float(np.median(scales[class_ids == c])), c) for c in set(class_ids.tolist()))
    groups, first = [[typical[0][1]]], typical[0][0]
    for scale, class_id in typical[1:]:
        if scale > SIZE_GROUP_RATIO * first and len(groups) < MAX_SIZE_GROUPS:
            groups, first = [*groups, []], scale
        groups[-1].append(class_id)
    return [sorted(group) for group in groups]


def _clustered(shapes: np.ndarray, most: int) -> np.ndarray:
    """By k-means, the fewest log aspect ratios that leave nearly every object within tolerance of one."""
    low, high = np.quantile(shapes, [SHAPE_OUTLIERS, 1 - SHAPE_OUTLIERS])
    for count in range(1, most + 1):
        centres = np.linspace(low, high, 2 * count + 1)[1::2]
        for _ in range(20):
            nearest = np.abs(shapes[:, None] - centres).argmin(axis=1)
            centres = np.array([shapes[nearest == index].mean() for index in np.unique(nearest)])
        distances = np.abs(shapes[:, None] - centres).min(axis=1)
        misfits, outliers = (np.mean(distances > math.log(factor)) for factor in (SHAPE_TOLERANCE, SHAPE_LIMIT))
        if misfits <= SHAPE_MISFITS and outliers <= SHAPE_OUTLIERS:
            break
    return centres


def _patch(aspect: float, pixels: int) -> Patch:
    shape = min(max(aspect**PATCH_ASPECT_POWER, 1 / MAX_PATCH_ASPECT), MAX_PATCH_ASPECT)
    width, height = (max(8 * round(math.sqrt(pixels * ratio) / 8), 16) for ratio in (shape, 1 / shape))
    margins = (max(round(side * (1 - OBJECT_SHARE) / 2), 2) for side in (width, height))
    return Patch(width, height, *margins)


def _nms_limits(photos: Sequence[Photo]) -> tuple[float, float]:
    """Suppress boxes that overlap more than labelled objects nearly ever do: by IoU, and by the smaller's area."""
    ious, containments = [np.zeros(1)], [np.zeros(1)]
    for photo in photos[:NMS_PHOTOS]:
        boxes, class_ids = photo.boxes[~photo.ignore][:NMS_BOXES], photo.class_ids[~photo.ignore][:NMS_BOXES]
        rivals = (class_ids[:, None] == class_ids) & ~np.eye(len(boxes), dtype=bool)
        contained = intersection(boxes[:, None], boxes) / np.minimum(areas(boxes)[:, None], areas(boxes))
        ious.append((iou(boxes[:, None], boxes) * rivals).max(axis=1, initial=0))
        containments.append((contained * rivals).max(axis=1, initial=0))

    def limit(overlaps: list[np.ndarray], low: float, high: float) -> float:
        return min(max(float(np.quantile(np.concatenate(overlaps), NMS_QUANTILE)) + NMS_MARGIN, low), high)

    return limit(ious, *NMS_IOU_RANGE), limit(containments, *NMS_CONTAINMENT_RANGE)
