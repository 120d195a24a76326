"""Square training pictures for the learned channels: one photo or four, zoomed, shifted and recoloured at random."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from exdet.rules import COLOUR_GAIN, FRAME_GAIN
from exdet_export.network import INPUT_CENTRE, INPUT_UNITS
from exdet_trainer.data import Photo
from exdet_trainer.geometry import areas, centres, sizes

GREY = (114, 114, 114)
LEAST_VISIBLE = 0.4  # an object that a tile's edge cuts to less is ignored
LEAST_SIDE = 2.0
SPARE_RESOLUTION = 1.3  # photos are kept this much larger than the model sees them, for zooming in
DEGRADED = 0.1  # the share of pictures that are blurred; as many are dark, grey or noisy
FALSE_COLOURED = 0.03  # the share that look like a thermal camera's; as many have lurid colours
PALETTES, LURID = (cv2.COLORMAP_INFERNO, cv2.COLORMAP_JET, cv2.COLORMAP_HOT), 3
LOG_SPREADS, HUE_SPREAD, TINT_SPREAD = (0.2, 0.15, 0.3), 0.1, 4  # of gain, contrast and saturation; radians; levels
_NOISE_PERIOD = 4099  # repeating it is far cheaper than fresh noise; a prime keeps it off any grid
_TO_YCBCR = np.array([[0.114, 0.587, 0.299], [0.5, -0.331, -0.169], [-0.081, -0.419, 0.5]])
_TO_INPUT = np.c_[_TO_YCBCR * [[1], [COLOUR_GAIN / FRAME_GAIN], [COLOUR_GAIN / FRAME_GAIN]], [0, 128, 128]]


@dataclass(frozen=True, eq=False)
class Source:
    """A decoded photo. Multiplying its pixels by `zoom` gives the size at which the model will see it."""

    image: np.ndarray
    boxes: np.ndarray
    class_ids: np.ndarray
    ignore: np.ndarray
    zoom: float
    features: np.ndarray | None = None  # a teacher's, on a grid over the whole photo

    @classmethod
    def of(cls, photo: Photo, zoom: float) -> "Source":
        kept = min(SPARE_RESOLUTION * zoom, 1)
        size = np.maximum(np.rint(kept * np.array([photo.width, photo.height])), 1).astype(int)
        image = photo.read(int(2 ** np.clip(np.floor(-np.log2(kept)), 0, 3)))
        boxes = photo.boxes * np.tile(size / (photo.width, photo.height), 2).astype(np.float32)
        image = cv2.resize(image, size.tolist(), interpolation=cv2.INTER_AREA)
        return cls(image, boxes, photo.class_ids, photo.ignore, zoom / kept)


@dataclass(frozen=True)
class Variation:
    mirror: bool = True
    turn: bool = False
    zoom: float = 0.45  # the greatest natural logarithm of a change in size
    stretch: float = 0.12
    mosaic: float = 0.5  # the share of pictures with four photos
    mosaic_zoom: float = 0.8
    tilt: float = 0  # a standard deviation, in radians


@dataclass(frozen=True, eq=False)
class Tile:
    source: Source
    area: tuple[int, int, int, int]
    transform: np.ndarray  # (2, 3), from the source's pixels to the picture's


@dataclass(frozen=True, eq=False)
class Mosaic:
    image: np.ndarray
    boxes: np.ndarray
    class_ids: np.ndarray
    ignore: np.ndarray
    tiles: list[Tile]


def make_mosaic(sources: Sequence[Source], side: int, variation: Variation, rng: np.random.Generator) -> Mosaic:
    """From the first of four sources, or from all."""
    tile_areas, zoom = [(0, 0, side, side)], 1.0
    if rng.random() < variation.mosaic:
        x, y = (side * rng.uniform(0.3, 0.7, 2)).astype(int).tolist()
        tile_areas, zoom = [(0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)], variation.mosaic_zoom
    tiles = [_placed(source, area, zoom, variation, rng) for source, area in zip(sources, tile_areas, strict=False)]
    image = np.empty((side, side, 3), np.uint8)
    for tile in tiles:
        left, top, right, bottom = tile.area
        turning = tile.transform[:, :2]
        # OpenCV counts from pixels' centres.
        shift = tile.transform[:, 2] - (left, top) + turning.sum(axis=1) / 2 - 0.5
        image[top:bottom, left:right] = cv2.warpAffine(
            tile.source.image, np.c_[turning, shift], (right - left, bottom - top), borderValue=GREY
        )
    boxes, class_ids, ignore = map(np.concatenate, zip(*map(_labels, tiles), strict=True))
    return Mosaic(image, boxes, class_ids, ignore, tiles)


def _placed(
    source: Source, area: tuple[int, int, int, int], zoom: float, variation: Variation, rng: np.random.Generator
) -> Tile:
    """Most tiles hold a chosen object as whole as they can, and as little as they can of what is not photo."""
    spread = rng.uniform(-1, 1, 2) * (variation.zoom, variation.stretch)
    turning = np.diag(source.zoom * zoom * np.exp([spread[0] + spread[1], spread[0] - spread[1]]))
    if variation.mirror and rng.random() < 0.5:
        turning[0] *= -1
    for _ in range(rng.integers(4) if variation.turn else 0):
        turning = np.array([[0, -1], [1, 0]]) @ turning
    if variation.tilt:
        angle = rng.normal(0, variation.tilt)
        turning = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) @ turning
    room, whole = sizes(np.array(area)), np.array(source.image.shape[1::-1])
    extent = np.abs(turning) @ whole
    slack = np.abs(extent - room) / 2 + 0.05 * room
    offset = rng.uniform(-slack, slack)  # of the photo's centre from the tile's
    if len(source.boxes) and rng.random() < 0.7:
        box = source.boxes[rng.integers(len(source.boxes))]
        play = np.abs(room - np.abs(turning) @ sizes(box)) / 2
        offset = np.clip(rng.uniform(-play, play) - turning @ (centres(box) - whole / 2), -slack, slack)
    return Tile(source, area, np.c_[turning, centres(np.array(area)) + offset - turning @ whole / 2])


def _labels(tile: Tile) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    source, turning = tile.source, tile.transform[:, :2]
    middles = centres(source.boxes) @ turning.T + tile.transform[:, 2]
    reach = np.sqrt((sizes(source.boxes) / 2) ** 2 @ (turning**2).T)
    whole = np.concatenate([middles - reach, middles + reach], axis=1)
    boxes = np.clip(whole, tile.area[:2] * 2, tile.area[2:] * 2).astype(np.float32)
    shown = sizes(boxes).min(axis=1) > 0.5
    ignore = source.ignore | (areas(boxes) < LEAST_VISIBLE * areas(whole)) | (sizes(boxes).min(axis=1) < LEAST_SIDE)
    return boxes[shown], source.class_ids[shown], ignore[shown]


def fill_inputs(inputs: np.ndarray, image: np.ndarray, mixing: np.ndarray = _TO_INPUT) -> None:
    """A BGR picture as the first layer takes it from the runtime."""
    rows, columns = inputs.shape[:2]
    image = cv2.transform(image, mixing)
    pairs = cv2.extractChannel(image, 0).reshape(rows, 2, columns, 2)
    small, packed = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA), np.empty(inputs.shape, np.uint8)
    cv2.mixChannels([pairs[:, 0], pairs[:, 1], small], [packed], [0, 0, 1, 1, 2, 2, 3, 3, 5, 4, 6, 5])
    np.multiply(packed, np.float32(FRAME_GAIN / 32 / INPUT_UNITS), out=inputs)
    inputs -= INPUT_CENTRE / INPUT_UNITS


def fill_varied_inputs(inputs: np.ndarray, image: np.ndarray, rng: np.random.Generator) -> None:
    """As if from another camera, in another light."""
    is_blurred, is_dark, is_grey, is_noisy = rng.random(4) < DEGRADED
    is_false, is_lurid = rng.random(2) < FALSE_COLOURED
    if is_false:
        image = cv2.applyColorMap(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), PALETTES[rng.integers(len(PALETTES))])
    if is_blurred:
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.5, 1.2))
    if is_noisy:
        noise = np.resize(np.rint(rng.normal(0, rng.uniform(2, 10), _NOISE_PERIOD)).astype(np.int8), image.shape)
        image = cv2.add(image, noise, dtype=cv2.CV_8U)
    gain, contrast, saturation = np.exp(rng.normal(0, LOG_SPREADS))
    gain *= rng.uniform(0.25, 0.7) if is_dark else 1
    saturation *= LURID if is_lurid else 1
    hue, tint = rng.normal(0, HUE_SPREAD), rng.normal(0, TINT_SPREAD, 2)
    cos, sin = np.array([np.cos(hue), np.sin(hue)]) * (0 if is_grey else gain * saturation)
    mixing = np.array([[gain * contrast, 0, 0], [0, cos, -sin], [0, sin, cos]]) @ _TO_INPUT[:, :3]
    fill_inputs(inputs, image, np.c_[mixing, np.r_[128 * gain * (1 - contrast), 128 + tint]])
