import cv2
import numpy as np

from exdet_trainer.augment.sampler import MAX_IMAGE_AREA, ImageSpec, Sampler
from exdet_trainer.design.symmetry import Symmetry
from trainer.photos import photo, photos_of


def test_one_close_up_neither_displaces_the_backgrounds_nor_makes_a_huge_image(tmp_path):
    cv2.imwrite(str(tmp_path / "close.jpg"), np.zeros((3500, 5000, 3), np.uint8))
    photos = [
        photo([0, 0, 4900, 3400], [0], tmp_path / "close.jpg"),
        *photos_of((9, 40, 40, 0)),
        *[photo([], [], tmp_path / "close.jpg")] * 10,
    ]
    sampler = Sampler(photos, lambda _: 1, Symmetry(mirror=False, turn=False))
    assert any(spec.photo >= 10 for spec in sampler.draw(80e6, np.random.default_rng(0)))
    height, width, _ = sampler.make(ImageSpec(0, 0), varied=False).pixels.shape
    assert width * height <= 1.01 * MAX_IMAGE_AREA
