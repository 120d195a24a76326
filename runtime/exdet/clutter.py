"""A busy picture, for when there is no photograph to hand."""

import numpy as np


def clutter(seed: int, width: int, height: int) -> np.ndarray:
    """Coloured rectangles of every size, the smaller on top, with noise."""
    rng = np.random.default_rng(seed)
    picture = np.full((height, width, 3), 128, np.int16)
    for reach in np.geomspace(max(width, height), 2, 400):
        (x, y), (wide, tall) = rng.integers((width, height)), 1 + rng.integers(reach / 2, size=2)
        picture[max(y - tall, 0) : y + tall, max(x - wide, 0) : x + wide] = rng.integers(256, size=3)
    return (picture + rng.integers(-8, 9, picture.shape, np.int16)).clip(0, 255).astype(np.uint8)
