"""A grid of photos with their boxes, to see at a glance whether the labels fit."""

from collections.abc import Sequence

import numpy as np

from exdet.draw import LEAST_CAPTION, colour_of, draw_box, draw_caption
from exdet.images import opencv
from exdet_trainer.data.dataset import Dataset
from exdet_trainer.data.photo import Photo

SHEET_WIDTH = 1600
MOST_PHOTOS = 24
CAPTION_HEIGHT = 20
MOST_CAPTIONS = 6  # boxes in a photo; with more, each class is named only once
ASPECT_RANGE = 0.25, 1.5  # of a tile's height over its width
PANORAMA, PORTRAIT = 0.45, 1.1  # the aspects below and above which a row has fewer or more tiles
GREY = (170, 170, 170)


def contact_sheet(dataset: Dataset) -> np.ndarray:
    """Some photos of each class, those with problems, and an even sample of the rest. Ignored boxes are grey."""
    photos = _sample(dataset)
    aspect = float(np.clip(np.median([photo.height / photo.width for photo in photos]), *ASPECT_RANGE))
    columns = 3 if aspect < PANORAMA else 4 if aspect < PORTRAIT else 6
    width = SHEET_WIDTH // columns
    tiles = [_tile(photo, dataset.class_names, width, round(width * aspect)) for photo in photos]
    if len(tiles) > columns:
        tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
    return np.vstack([np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)])


def _sample(dataset: Dataset) -> list[Photo]:
    with_problems = {problem.file for problem in dataset.problems}
    of_class = {class_id: photo for photo in dataset.photos for class_id in photo.class_ids[~photo.ignore].tolist()}
    wanted = [
        *_spread([photo for photo in dataset.photos if photo.name in with_problems], MOST_PHOTOS // 6),
        *_spread(list(of_class.values()), MOST_PHOTOS // 2),
    ]
    rest = [photo for photo in dataset.photos if photo not in wanted]
    labelled, background = ([photo for photo in rest if bool(len(photo.boxes)) == has] for has in (True, False))
    room = MOST_PHOTOS - len(set(wanted))
    background = _spread(background, max(MOST_PHOTOS // 8, room - len(labelled)))
    return list(dict.fromkeys([*wanted, *_spread(labelled, room - len(background)), *background]))


def _spread(photos: list[Photo], most: int) -> list[Photo]:
    count = min(most, len(photos))
    return [photos[step * len(photos) // count] for step in range(count)]


def _tile(photo: Photo, class_names: Sequence[str], width: int, height: int) -> np.ndarray:
    cv2 = opencv()
    zoom = min((width - 4) / photo.width, height / photo.height)
    size = max(1, int(photo.width * zoom)), max(1, int(photo.height * zoom))
    shrink = next((shrink for shrink in (8, 4, 2) if zoom * shrink <= 1), 1)
    image = cv2.resize(photo.read(shrink), size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
    named = set()
    for box, class_id, ignore in zip(photo.boxes * zoom, photo.class_ids, photo.ignore, strict=True):
        if ignore:
            draw_box(image, box, "", GREY)
            continue
        obvious = len(class_names) == 1 or (class_id in named and len(photo.boxes) > MOST_CAPTIONS)
        draw_box(image, box, "" if obvious else class_names[class_id], colour_of(class_id))
        named.add(class_id)
    tile = np.zeros((height + CAPTION_HEIGHT, width, 3), np.uint8)
    tile[: size[1], 2 : 2 + size[0]] = image
    letters = width // 8
    caption = photo.name if len(photo.name) <= letters else "..." + photo.name[3 - letters :]
    draw_caption(tile[:, 2:-2], (0, size[1]), caption, GREY, LEAST_CAPTION)
    return tile
