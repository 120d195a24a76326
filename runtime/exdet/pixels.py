"""From the pixels that a file or a camera holds to the 8 opaque bits that detection and training see."""

import math

import numpy as np

BACKGROUND = 128  # behind transparent parts: both a white object and a black one stand out from it
OUTLIERS = 0.1  # the percentage at each end of the range that may be dead or hot pixels
LEAST_FILL = 0.25  # of its bit depth's range; levels that fill less, as a thermal camera's do, are stretched
SAMPLES_A_SIDE = 128  # at most; enough to find the range, in less time than a search takes
# The EXIF orientations that reverse the stored columns, that reverse the rows, and that then swap the two.
_REVERSE_X, _REVERSE_Y, _SWAP = (2, 3, 7, 8), (3, 4, 6, 7), (5, 6, 7, 8)


def to_8_bits(image: np.ndarray) -> np.ndarray:
    """Map any range to 0..255, by the picture's own levels, since a 16-bit file does not say how many bits it uses."""
    if image.dtype == np.uint8 or not image.size:
        return image.astype(np.uint8, copy=False)
    black, span = _levels(image)
    if image.dtype == np.uint16:
        return _mapped(np.arange(1 << 16), black, span).take(image)
    return _mapped(image, black, span)


def _levels(image: np.ndarray) -> tuple[float, float]:
    """The level that becomes black, and the distance from there to white."""
    sample = image[:: 1 + image.shape[0] // SAMPLES_A_SIDE, :: 1 + image.shape[1] // SAMPLES_A_SIDE]
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, (OUTLIERS, 100 - OUTLIERS)).tolist() if sample.size else (0, 0)
    counts = image.dtype.kind != "f"
    full = 2 ** math.ceil(math.log2(max(high + 1, 256))) if counts or high > 1 else 1
    if low >= 0 and high - low >= LEAST_FILL * full:
        return 0, full
    # A count never becomes more than one grey level, or a scene with nothing in it would be all noise.
    span = max(high - low, 256 if counts else 0) or 1
    black = (low + high - span) / 2
    return (max(black, 0) if low >= 0 else black), span


def _mapped(levels: np.ndarray, black: float, span: float) -> np.ndarray:
    return np.nan_to_num((levels.astype(np.float32) - black) * (256 / span), copy=False).clip(0, 255).astype(np.uint8)


def on_background(colour: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Blend uint8 colour, (height, width, 3), with the background."""
    opaque = 1 if alpha.dtype.kind == "f" else np.iinfo(alpha.dtype).max
    if alpha.min() == opaque or not alpha.any():  # some programs leave a fourth channel that they do not use at zero
        return colour
    weight = (alpha if alpha.dtype == np.uint8 else (alpha * (255 / opaque)).round()).astype(np.uint16)[..., None]
    return ((colour * weight + (BACKGROUND * (255 - weight) + 127)) // 255).astype(np.uint8)


def turned_upright(image: np.ndarray, orientation: int) -> np.ndarray:
    """A view with an EXIF orientation, from 1 to 8, applied."""
    image = image[:: -1 if orientation in _REVERSE_Y else 1, :: -1 if orientation in _REVERSE_X else 1]
    return image.swapaxes(0, 1) if orientation in _SWAP else image


def turned_back(xyxy: np.ndarray, stored_size: tuple[int, int], orientation: int) -> np.ndarray:
    """Boxes in an upright picture, moved to its pixels as they are stored."""
    xyxy = xyxy[:, [1, 0, 3, 2] if orientation in _SWAP else [0, 1, 2, 3]]
    for axis, reversing in enumerate((_REVERSE_X, _REVERSE_Y)):
        if orientation in reversing:
            xyxy[:, [axis, axis + 2]] = stored_size[axis] - xyxy[:, [axis + 2, axis]]
    return xyxy
