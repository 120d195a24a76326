import cv2
import numpy as np
import pytest

from exdet_trainer.channels.mosaics import Source, Variation, make_mosaic


@pytest.mark.parametrize(
    "variation", [Variation(mosaic=0), Variation(turn=True, mosaic=0), Variation(mosaic=0, tilt=0.3)]
)
def test_a_box_follows_its_object(variation):
    image, rng = np.zeros((120, 160, 3), np.uint8), np.random.default_rng(0)
    cv2.ellipse(image, (70, 50), (24, 12), 0, 0, 360, (255, 255, 255), -1)
    source = Source(image, np.array([[46.0, 38, 95, 63]]), np.array([0]), np.array([False]), 1)
    for _ in range(20):
        mosaic = make_mosaic([source] * 4, 256, variation, rng)
        left, top, width, height = cv2.boundingRect(np.uint8(mosaic.image[..., 0] > 180))
        np.testing.assert_allclose(mosaic.boxes, [[left, top, left + width, top + height]], atol=1.6)
