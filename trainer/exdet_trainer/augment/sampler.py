"""Draw augmented images from the photos, each time varied in another way."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from exdet_trainer.augment.image import LabelledImage
from exdet_trainer.augment.transforms import degraded, mirrored, occlude, random_crop, trimmed
from exdet_trainer.data import Photo
from exdet_trainer.design.shapes import are_crops, is_crop
from exdet_trainer.design.symmetry import Symmetry

MOSAIC_SIDE = 5  # tiles
SMALL_AREA = 20_000  # photos up to this are kept decoded
CLOSE, CLOSEST = 0.4, 2.2  # the share of labelled photos that are magnified, and by how much at most
TRIMMED = 0.2  # the share whose edges are moved up to an object
LOG_ZOOM = (-0.25, 0.3)  # of a labelled photo: more than a step of the pyramid either way
MOST_ENLARGED, CROP_ROOM = 1.4, 1.3  # a magnified photo's limits: over its own size, and over its usual area
BACKGROUND_ZOOM, BACKGROUND_ENLARGED = (0.8, 2.5), 1.25  # its range, and the limit over its own size
BACKGROUND_TURNED = 0.2  # backgrounds are safe any way round, but upright ones are the more typical
DECODED_ENLARGED = 1.3  # decoding at a reduced size is so much faster that it is worth this much enlarging
MOSAIC_CROPS = 0.3  # the share of a mosaic's tiles that hold one
LEAST_AREA = 60_000
MAX_IMAGE_AREA = 6_000_000  # a larger picture is used a part at a time
MAX_IMAGE_BOXES = 300  # and so is a crowded one, since every proposal is compared with every box


@dataclass(frozen=True)
class ImageSpec:
    """One image to make, and the seed of all that is random about it."""

    photo: int
    seed: int


class Sampler:
    """Makes images from photos. They are `shrink(photo)` times smaller, give or take their random zoom.

    With `tiles_crops`, a photo that is all object becomes a tile of a mosaic.
    """

    def __init__(
        self, photos: Sequence[Photo], shrink: Callable[[Photo], float], symmetry: Symmetry, tiles_crops: bool = True
    ) -> None:
        self.photos, self.shrink, self.symmetry, self.tiles_crops = photos, shrink, symmetry, tiles_crops
        self._read_small = lru_cache(1200)(Photo.read)  # a mosaic would otherwise spend its time opening files
        self._crops = [index for index, photo in enumerate(photos) if self._is_tile(photo)]
        self._backgrounds = [index for index, photo in enumerate(photos) if not len(photo.boxes)]
        self._labelled = [index for index, photo in enumerate(photos) if len(photo.boxes)]
        self.are_crops = tiles_crops and are_crops(photos)
        if self.are_crops:  # backgrounds no larger than the crops only appear among them
            crop_area = np.median([photos[index].width * photos[index].height for index in self._crops])
            self._alone = [i for i in self._backgrounds if photos[i].width * photos[i].height > 4 * crop_area]
        else:
            self._alone = self._backgrounds

    def _is_tile(self, photo: Photo) -> bool:
        return self.tiles_crops and is_crop(photo)

    def draw(self, area: float, rng: np.random.Generator) -> list[ImageSpec]:
        """Images of about this area in all. Photos with objects get at least half, however many the others."""
        total = [sum(self._area(index) for index in group) for group in (self._labelled, self._alone)]
        share = min(total[1] / max(sum(total), 1), 0.5) if self._labelled else 1
        chosen = [*self._take(self._labelled, (1 - share) * area, rng), *self._take(self._alone, share * area, rng)]
        return [ImageSpec(chosen[index], int(rng.integers(1 << 62))) for index in rng.permutation(len(chosen))]

    def area(self) -> float:
        """The area of an epoch that uses each photo once."""
        return sum(map(self._area, self._labelled + self._alone))

    def area_for(self, objects: float) -> float:
        """The area of an epoch that holds about this many objects."""
        counts = [
            (~self.photos[i].ignore).sum()
            * _share_used(self.photos[i])
            * (MOSAIC_CROPS * MOSAIC_SIDE**2 if self._is_tile(self.photos[i]) else 1)
            for i in self._labelled
        ]
        return sum(map(self._area, self._labelled)) * (2 if self._alone else 1) * objects / max(sum(counts), 1)

    def _take(self, group: list[int], area: float, rng: np.random.Generator) -> Iterator[int]:
        while group and area > 0:
            for index in rng.permutation(group).tolist():
                yield index
                area -= self._area(index)
                if area <= 0:
                    return

    def _area(self, index: int) -> float:
        """An image's area, or more for a small one, whose fixed cost then counts."""
        photo = self.photos[index]
        tiles = MOSAIC_SIDE if self._is_tile(photo) else 1
        zoom = tiles / self.shrink(photo) if len(photo.boxes) else self._background_zoom(photo, 0.5)
        return max(min(photo.width * photo.height * zoom**2 * _share_used(photo), MAX_IMAGE_AREA), LEAST_AREA)

    def _background_zoom(self, photo: Photo, chance: float) -> float:
        """A background is safe at any scale, and holds more windows at a finer one."""
        shrink = self.shrink(photo)
        low, high = BACKGROUND_ZOOM[0] / shrink, min(BACKGROUND_ZOOM[1] / shrink, max(BACKGROUND_ENLARGED, 1 / shrink))
        return low * (high / low) ** chance

    def _random_zoom(self, photo: Photo, rng: np.random.Generator) -> float:
        if not len(photo.boxes):
            return self._background_zoom(photo, rng.random())
        return np.exp(rng.uniform(*LOG_ZOOM)) / self.shrink(photo)

    def make(self, spec: ImageSpec, varied: bool = True) -> LabelledImage:
        rng, photo = np.random.default_rng(spec.seed), self.photos[spec.photo]
        zoom = self._random_zoom(photo, rng)
        zoom = zoom if varied else 1 / self.shrink(photo)
        if self._is_tile(photo):
            zoom = min(zoom, (MAX_IMAGE_AREA / (photo.width * photo.height)) ** 0.5 / MOSAIC_SIDE)
            image = self._mosaic(spec.photo, zoom, rng)
        else:
            # Seen from close by, an object's own parts become the hardest negatives.
            closer = rng.uniform(1, CLOSEST) if varied and len(photo.boxes) and rng.random() < CLOSE else 1
            closer = min(closer, max(MOST_ENLARGED / zoom, 1))
            area = min(photo.width * photo.height * zoom**2 * _share_used(photo), MAX_IMAGE_AREA)
            image = random_crop(self.plain(spec.photo, zoom * closer), CROP_ROOM * area, rng)
        if not varied:
            return image
        occlude(image, rng)
        if len(image.boxes) and rng.random() < TRIMMED:
            image = trimmed(image, rng)
        if self.symmetry.mirror and rng.random() < 0.5:
            image = mirrored(image)
        if self.symmetry.turn or (not len(image.boxes) and rng.random() < BACKGROUND_TURNED):
            for _ in range(rng.integers(4)):
                image = mirrored(replace(image, pixels=cv2.transpose(image.pixels), boxes=image.boxes[:, [1, 0, 3, 2]]))
        return replace(image, pixels=degraded(image.pixels, rng))

    def plain(self, index: int, zoom: float) -> LabelledImage:
        photo = self.photos[index]
        size = max(round(photo.width * zoom), 1), max(round(photo.height * zoom), 1)
        read = self._read_small if photo.width * photo.height <= SMALL_AREA else Photo.read
        pixels = _resized(read(photo, int(2 ** np.clip(np.floor(np.log2(DECODED_ENLARGED / zoom)), 0, 3))), size)
        boxes = photo.boxes * np.array([size[0] / photo.width, size[1] / photo.height] * 2, np.float32)
        origins = np.stack([np.full(len(boxes), index), np.arange(len(boxes))], axis=1)
        return LabelledImage(pixels, boxes, photo.class_ids, photo.ignore, origins, is_complete=not len(boxes))

    def _mosaic(self, first: int, zoom: float, rng: np.random.Generator) -> LabelledImage:
        """Crops have no surroundings, so they are set among pieces of background."""
        tile = self.plain(first, zoom)
        height, width = tile.pixels.shape[:2]
        pixels = np.zeros((MOSAIC_SIDE * height, MOSAIC_SIDE * width, 3), np.uint8)
        tiles: list[LabelledImage] = []
        for place in rng.permutation(MOSAIC_SIDE**2):
            top, left = place // MOSAIC_SIDE * height, place % MOSAIC_SIDE * width
            if tiles and self._backgrounds and rng.random() < 1 - MOSAIC_CROPS:
                pixels[top : top + height, left : left + width] = self._piece(width, height, zoom, rng)
                continue
            index = int(rng.choice(self._crops)) if tiles else first
            photo = self.photos[index]
            tile = self.plain(index, min(width / photo.width, height / photo.height))
            rows, columns = min(tile.pixels.shape[0], height), min(tile.pixels.shape[1], width)
            filled = cv2.copyMakeBorder(
                tile.pixels[:rows, :columns], 0, height - rows, 0, width - columns, cv2.BORDER_REPLICATE
            )
            pixels[top : top + height, left : left + width] = filled
            tiles.append(replace(tile, boxes=tile.boxes + np.array([left, top] * 2, np.float32)))
        boxes, class_ids, ignore, origins = (
            np.concatenate([getattr(tile, name) for tile in tiles])
            for name in ("boxes", "class_ids", "ignore", "origins")
        )
        return LabelledImage(pixels, boxes, class_ids, ignore, origins, is_complete=True)

    def _piece(self, width: int, height: int, zoom: float, rng: np.random.Generator) -> np.ndarray:
        index = int(rng.choice(self._backgrounds))
        photo = self.photos[index]
        least = max(width / photo.width, height / photo.height)
        pixels = self.plain(index, max(min(zoom, 4 * least), least * 1.01)).pixels
        top, left = rng.integers(pixels.shape[0] - height + 1), rng.integers(pixels.shape[1] - width + 1)
        return pixels[top : top + height, left : left + width]


def _share_used(photo: Photo) -> float:
    return MAX_IMAGE_BOXES / max(len(photo.boxes), MAX_IMAGE_BOXES)


def _resized(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if 2 * size[0] < pixels.shape[1] else cv2.INTER_LINEAR)
