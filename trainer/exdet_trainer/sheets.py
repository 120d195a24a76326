"""An endless, seeded stream of training pictures: the photos, each time varied in another way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from exdet_trainer.data import Photo
from exdet_trainer.geometry import areas
from exdet_trainer.sheet import Sheet, degraded, hide_parts, mirrored, part, trimmed
from exdet_trainer.symmetry import Symmetry

MOSAIC_SIDE = 5
SMALL_PIXELS = 20_000
CLOSE, CLOSEST = 0.4, 2.2  # the share of labelled photos that are magnified, and by how much at most
TRIMMED = 0.2  # the share whose edges are moved up to an object
MAX_SHEET_PIXELS = 6_000_000  # a larger picture is used a part at a time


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
        self.are_crops = 2 * len(self._crops) > len(self._labelled)
        if self.are_crops:  # backgrounds no larger than the crops only appear among them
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
            zoom = min(zoom, (MAX_SHEET_PIXELS / (photo.width * photo.height)) ** 0.5 / MOSAIC_SIDE)
            sheet = self._mosaic(order.photo, zoom, rng)
        else:
            # Seen from close by, an object's own parts become the hardest false alarms.
            closer = rng.uniform(1, CLOSEST) if varied and len(photo.boxes) and rng.random() < CLOSE else 1
            closer = min(closer, max(1.4 / zoom, 1))
            pixels = min(photo.width * photo.height * zoom**2, MAX_SHEET_PIXELS)
            sheet = part(self.plain(order.photo, zoom * closer), 1.3 * pixels, rng)
        if not varied:
            return sheet
        hide_parts(sheet, rng)
        if len(sheet.boxes) and rng.random() < TRIMMED:
            sheet = trimmed(sheet, rng)
        if self.symmetry.mirror and rng.random() < 0.5:
            sheet = mirrored(sheet)
        if self.symmetry.turn or (not len(sheet.boxes) and rng.random() < 0.2):
            for _ in range(rng.integers(4)):
                sheet = mirrored(replace(sheet, image=cv2.transpose(sheet.image), boxes=sheet.boxes[:, [1, 0, 3, 2]]))
        return replace(sheet, image=degraded(sheet.image, rng))

    def plain(self, index: int, zoom: float) -> Sheet:
        photo = self.photos[index]
        size = max(round(photo.width * zoom), 1), max(round(photo.height * zoom), 1)
        read = self._read_small if photo.width * photo.height <= SMALL_PIXELS else Photo.read
        image = _resized(read(photo, int(2 ** np.clip(np.floor(np.log2(1.3 / zoom)), 0, 3))), size)
        boxes = photo.boxes * np.array([size[0] / photo.width, size[1] / photo.height] * 2, np.float32)
        origins = np.stack([np.full(len(boxes), index), np.arange(len(boxes))], axis=1)
        return Sheet(image, boxes, photo.class_ids, photo.ignore, origins, is_complete=not len(boxes))

    def _mosaic(self, first: int, zoom: float, rng: np.random.Generator) -> Sheet:
        """Crops have no surroundings, so they are set among pieces of background."""
        tile = self.plain(first, zoom)
        height, width = tile.image.shape[:2]
        image = np.zeros((MOSAIC_SIDE * height, MOSAIC_SIDE * width, 3), np.uint8)
        tiles: list[Sheet] = []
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
            tiles.append(replace(tile, boxes=tile.boxes + np.array([left, top] * 2, np.float32)))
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
