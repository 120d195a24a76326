"""An endless, seeded stream of training pictures: the photos, rescaled, mirrored, and as worse cameras would take them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from exdet_trainer.data import Photo
from exdet_trainer.geometry import areas, around, centres, sizes
from exdet_trainer.symmetry import Symmetry

MOSAIC_SIDE = 5
SMALL_PIXELS = 20_000
CLOSE, CLOSEST = 0.4, 2.2  # the share of labelled photos that are magnified, and by how much at most
TRIMMED = 0.2  # the share whose edges are moved up to an object
HIDDEN = 0.25  # the share of objects with something in front
MAX_SHEET_PIXELS = 6_000_000  # a larger picture is used a part at a time


@dataclass(frozen=True, eq=False)
class Sheet:
    image: np.ndarray
    boxes: np.ndarray  # (n, 4) in the image's pixels
    class_ids: np.ndarray
    ignore: np.ndarray
    origins: np.ndarray  # (n, 2): each box's photo and its row there
    is_complete: bool  # known to hold no unlabelled object


@dataclass(frozen=True)
class Order:
    """One sheet to make, and the seed of all that is random about it."""

    photo: int
    seed: int


def is_crop(photo: Photo) -> bool:
    return len(photo.boxes) == 1 and bool(areas(photo.boxes[0]) >= 0.8 * photo.width * photo.height)


class Sheets:
    """Makes sheets from photos. They are `shrink` times smaller, give or take their random zoom."""

    def __init__(self, photos: Sequence[Photo], shrink: int, symmetry: Symmetry) -> None:
        self.photos, self.shrink, self.symmetry = photos, shrink, symmetry
        self._read_small = lru_cache(1200)(Photo.read)  # a mosaic would otherwise spend its time opening files
        self._crops = [index for index, photo in enumerate(photos) if is_crop(photo)]
        self._backgrounds = [index for index, photo in enumerate(photos) if not len(photo.boxes)]
        self._labelled = [index for index, photo in enumerate(photos) if len(photo.boxes)]
        if self._crops:  # backgrounds no larger than the crops only appear among them
            crop_pixels = np.median([photos[index].width * photos[index].height for index in self._crops])
            self._alone = [i for i in self._backgrounds if photos[i].width * photos[i].height > 4 * crop_pixels]
        else:
            self._alone = self._backgrounds

    def orders(self, pixels: float, rng: np.random.Generator) -> list[Order]:
        """Sheets of about this many pixels in all. Photos with objects get at least half, however many the others."""
        total = [sum(self._pixels(index) for index in group) for group in (self._labelled, self._alone)]
        share = min(total[1] / max(sum(total), 1), 0.5) if self._labelled else 1
        chosen = [*self._take(self._labelled, (1 - share) * pixels, rng), *self._take(self._alone, share * pixels, rng)]
        return [Order(chosen[index], int(rng.integers(1 << 62))) for index in rng.permutation(len(chosen))]

    def pixels(self) -> float:
        """The size of a round that uses each photo once."""
        return sum(map(self._pixels, self._labelled + self._alone))

    def pixels_for(self, objects: float) -> float:
        """The size of a round that holds about this many objects."""
        counts = [
            (~self.photos[i].ignore).sum() * (0.3 * MOSAIC_SIDE**2 if is_crop(self.photos[i]) else 1)
            for i in self._labelled
        ]
        return sum(map(self._pixels, self._labelled)) * (2 if self._alone else 1) * objects / max(sum(counts), 1)

    def _take(self, group: list[int], pixels: float, rng: np.random.Generator) -> Iterator[int]:
        while group and pixels > 0:
            for index in rng.permutation(group).tolist():
                yield index
                pixels -= self._pixels(index)
                if pixels <= 0:
                    return

    def _pixels(self, index: int) -> float:
        """A sheet's cost, counting its fixed overhead."""
        photo = self.photos[index]
        zoom = (
            self._background_zoom(0.5)
            if not len(photo.boxes)
            else MOSAIC_SIDE / self.shrink
            if is_crop(photo)
            else 1 / self.shrink
        )
        return max(min(photo.width * photo.height * zoom**2, MAX_SHEET_PIXELS), 60_000)

    def _background_zoom(self, chance: float) -> float:
        """A background is safe at any scale, and holds more windows at a finer one."""
        low, high = 0.8 / self.shrink, min(2.5 / self.shrink, 1.25)
        return low * (high / low) ** chance

    def make(self, order: Order, varied: bool = True) -> Sheet:
        rng, photo = np.random.default_rng(order.seed), self.photos[order.photo]
        zoom = (
            np.exp(rng.uniform(-0.25, 0.3)) / self.shrink if len(photo.boxes) else self._background_zoom(rng.random())
        )
        zoom = zoom if varied else 1 / self.shrink
        if is_crop(photo):
            sheet = self._mosaic(order.photo, zoom, rng)
        else:
            # Seen from close by, an object's own parts become the hardest false alarms.
            closer = rng.uniform(1, CLOSEST) if varied and len(photo.boxes) and rng.random() < CLOSE else 1
            closer = min(closer, max(1.4 / zoom, 1))
            pixels = min(photo.width * photo.height * zoom**2, MAX_SHEET_PIXELS)
            sheet = _part(self.plain(order.photo, zoom * closer), 1.3 * pixels, rng)
        if not varied:
            return sheet
        _hide_parts(sheet, rng)
        if len(sheet.boxes) and rng.random() < TRIMMED:
            sheet = _trimmed(sheet, rng)
        if self.symmetry.mirror and rng.random() < 0.5:
            sheet = _mirrored(sheet)
        if self.symmetry.turn or (not len(sheet.boxes) and rng.random() < 0.2):
            for _ in range(rng.integers(4)):
                sheet = _mirrored(replace(sheet, image=cv2.transpose(sheet.image), boxes=sheet.boxes[:, [1, 0, 3, 2]]))
        return replace(sheet, image=_degraded(sheet.image, rng))

    def plain(self, index: int, zoom: float) -> Sheet:
        photo = self.photos[index]
        size = max(round(photo.width * zoom), 1), max(round(photo.height * zoom), 1)
        read = self._read_small if photo.width * photo.height <= SMALL_PIXELS else Photo.read
        image = _resized(read(photo, int(2 ** np.clip(np.floor(np.log2(1.3 / zoom)), 0, 3))), size)
        boxes = photo.boxes * np.float32([size[0] / photo.width, size[1] / photo.height] * 2)
        origins = np.stack([np.full(len(boxes), index), np.arange(len(boxes))], axis=1)
        return Sheet(image, boxes, photo.class_ids, photo.ignore, origins, is_complete=not len(boxes))

    def _mosaic(self, first: int, zoom: float, rng: np.random.Generator) -> Sheet:
        """Crops have no surroundings, so they are set among pieces of background."""
        tile = self.plain(first, zoom)
        height, width = tile.image.shape[:2]
        image, tiles = np.zeros((MOSAIC_SIDE * height, MOSAIC_SIDE * width, 3), np.uint8), []
        for place in rng.permutation(MOSAIC_SIDE**2):
            top, left = place // MOSAIC_SIDE * height, place % MOSAIC_SIDE * width
            if tiles and self._backgrounds and rng.random() < 0.7:
                image[top : top + height, left : left + width] = self._piece(width, height, zoom, rng)
                continue
            index = int(rng.choice(self._crops)) if tiles else first
            photo = self.photos[index]
            tile = self.plain(index, min(width / photo.width, height / photo.height))
            rows, columns = min(tile.image.shape[0], height), min(tile.image.shape[1], width)
            filled = cv2.copyMakeBorder(
                tile.image[:rows, :columns], 0, height - rows, 0, width - columns, cv2.BORDER_REPLICATE
            )
            image[top : top + height, left : left + width] = filled
            tiles.append(replace(tile, boxes=tile.boxes + np.float32([left, top] * 2)))
        boxes, class_ids, ignore, origins = (
            np.concatenate([getattr(tile, name) for tile in tiles])
            for name in ("boxes", "class_ids", "ignore", "origins")
        )
        return Sheet(image, boxes, class_ids, ignore, origins, is_complete=True)

    def _piece(self, width: int, height: int, zoom: float, rng: np.random.Generator) -> np.ndarray:
        index = int(rng.choice(self._backgrounds))
        photo = self.photos[index]
        least = max(width / photo.width, height / photo.height)
        image = self.plain(index, max(min(zoom, 4 * least), least * 1.01)).image
        top, left = rng.integers(image.shape[0] - height + 1), rng.integers(image.shape[1] - width + 1)
        return image[top : top + height, left : left + width]


def _resized(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if 2 * size[0] < image.shape[1] else cv2.INTER_LINEAR)


def _mirrored(sheet: Sheet) -> Sheet:
    boxes = sheet.boxes[:, [2, 1, 0, 3]] * np.float32([-1, 1, -1, 1]) + np.float32([sheet.image.shape[1], 0] * 2)
    return replace(sheet, image=cv2.flip(sheet.image, 1), boxes=boxes)


def _part(sheet: Sheet, pixels: float, rng: np.random.Generator) -> Sheet:
    """At most this many pixels, round one of the objects."""
    whole = np.array(sheet.image.shape[1::-1])
    if whole.prod() <= pixels:
        return sheet
    size = (whole * np.sqrt(pixels / whole.prod())).astype(int) + 1
    point = centres(rng.choice(sheet.boxes)) if len(sheet.boxes) else rng.random(2) * whole
    corner = np.clip(point - size * rng.uniform(0.4, 0.6, 2), 0, whole - size)
    return _cropped(sheet, np.r_[corner, corner + size])


def _hide_parts(sheet: Sheet, rng: np.random.Generator) -> None:
    """Cover up to half of some objects with pieces from elsewhere in the picture, made lighter or darker."""
    whole = np.array(sheet.image.shape[1::-1])
    for box in sheet.boxes[rng.random(len(sheet.boxes)) < HIDDEN]:
        area, shape = rng.uniform(0.1, 0.5), np.exp(rng.uniform(-1.2, 1.2))
        size = sizes(box) * np.sqrt(area * np.array([shape, 1 / shape]))
        middle = centres(box) + sizes(box) * rng.uniform(-0.4, 0.4, 2)
        left, top, right, bottom = np.clip(around(middle, size), 0, np.tile(whole, 2)).astype(int)
        x, y = rng.integers(whole - [right - left, bottom - top] + 1)
        piece = sheet.image[y : y + bottom - top, x : x + right - left] + rng.normal(0, 40) + rng.normal(0, 15, 3)
        sheet.image[top:bottom, left:right] = np.clip(piece, 0, 255)


def _trimmed(sheet: Sheet, rng: np.random.Generator) -> Sheet:
    """With some edges moved up to an object, or a little into it, as few photographers frame one."""
    box, whole = rng.choice(sheet.boxes), np.array([0, 0, *sheet.image.shape[1::-1]])
    tight = box + np.array([-1, -1, 1, 1]) * np.tile(sizes(box), 2) * rng.uniform(-0.08, 0.12, 4)
    edges = np.where(rng.random(4) < 0.4, np.clip(tight, 0, whole[[2, 3, 2, 3]]), whole)
    return _cropped(sheet, edges) if sizes(edges).min() >= 8 else sheet


def _cropped(sheet: Sheet, edges: np.ndarray) -> Sheet:
    left, top, right, bottom = edges.astype(int)
    return replace(
        sheet, image=sheet.image[top:bottom, left:right], boxes=sheet.boxes - np.array([left, top] * 2, np.float32)
    )


def _degraded(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Now and then blurred, dark, noisy or grey, so that a model degrades gently on other cameras."""
    if rng.random() < 0.15:
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.5, 1.2))
    if rng.random() < 0.5:
        gain = rng.uniform(0.2, 0.6) if rng.random() < 0.3 else rng.uniform(0.8, 1.2)
        curve = 255 * gain * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.4, 0.4))
        image = cv2.LUT(image, np.clip(np.rint(curve), 0, 255).astype(np.uint8))
    if rng.random() < 0.12:
        tile = np.rint(rng.standard_normal((61, 67, 3), np.float32) * rng.uniform(2, 10)).astype(np.int8)
        noise = np.tile(tile, (image.shape[0] // 61 + 1, image.shape[1] // 67 + 1, 1))[
            : image.shape[0], : image.shape[1]
        ]
        image = cv2.add(image, noise, dtype=cv2.CV_8U)
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if rng.random() < 0.1 else image
