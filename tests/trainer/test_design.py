from pathlib import Path

import cv2
import numpy as np
import pytest

import scenes
from exdet_trainer.data import Photo
from exdet_trainer.design import design_for
from exdet_trainer.sheets import MAX_SHEET_PIXELS, Order, Sheets
from exdet_trainer.symmetry import Symmetry, find_symmetry


def photo(boxes, class_ids, path=Path("unread.png"), size=(5000, 3500)):
    boxes = np.array(boxes, np.float32).reshape(-1, 4)
    return Photo(path, path.name, *size, boxes, np.array(class_ids, np.int32), np.zeros(len(boxes), bool))


def photos_of(*kinds):
    """Each kind is a count, a width, a height and a class."""
    return [photo([0, 0, w, h], [class_id]) for count, w, h, class_id in kinds for _ in range(count)]


def test_tall_square_and_wide_objects_each_get_a_window_even_when_rare():
    design = design_for(photos_of((50, 40, 120, 0), (45, 70, 70, 0), (5, 120, 40, 0)))
    assert [window.aspect for window in design.windows] == pytest.approx([1 / 3, 1, 3], rel=0.03)


def test_one_outlier_changes_nothing():
    assert design_for(photos_of((99, 80, 80, 0), (1, 17, 51, 0))).windows[0].min_size == 80
    assert len(design_for(photos_of((99, 80, 80, 0), (1, 17, 51, 0))).windows) == 1


def test_very_long_boxes_get_a_very_long_window():
    (window,) = design_for(photos_of((20, 771, 61, 0))).windows
    assert window.aspect == pytest.approx(771 / 61, rel=0.03)
    assert window.width <= 64


def test_classes_share_a_window_unless_their_sizes_differ_much():
    design = design_for(photos_of((20, 30, 30, 0), (20, 200, 200, 1), (20, 220, 220, 2)))
    assert design.classes_of == [[0], [1, 2]]
    assert [window.min_size for window in design.windows] == [30, 200]


def test_large_objects_let_the_photos_shrink():
    assert design_for(photos_of((20, 40, 40, 0))).shrink == 1
    assert design_for(photos_of((20, 600, 600, 0))).shrink == 16


def arrows(folder, class_of_turns):
    """Arrows in quarter turns from pointing right, each turn with a class."""
    rng, photos = np.random.default_rng(0), []
    for index in range(60):
        turns, class_id = list(class_of_turns.items())[index % len(class_of_turns)]
        image = scenes.background(rng, 48, 48)
        tip = np.array([[2, 4], [2, 44], [46, 24]]) + rng.integers(-3, 4, (3, 2))
        cv2.fillPoly(image, [tip.astype(np.int32)], (255, 255, 255))
        cv2.imwrite(str(folder / f"{index}.png"), np.rot90(image, turns))
        photos.append(photo([0, 0, 48, 48], [class_id], folder / f"{index}.png", (48, 48)))
    return photos


@pytest.mark.parametrize(
    ("class_of_turns", "mirror", "turn"),
    [
        ({0: 0}, False, False),
        ({0: 0, 2: 0}, True, False),
        ({0: 0, 2: 1}, False, False),  # a mirrored left arrow is a right arrow
        ({1: 0}, True, False),
        ({0: 0, 1: 0, 2: 0, 3: 0}, True, True),
    ],
)
def test_mirroring_and_turning_follow_from_the_objects(tmp_path, class_of_turns, mirror, turn):
    found = find_symmetry(arrows(tmp_path, class_of_turns), np.random.default_rng(0))
    assert (found.mirror, found.turn) == (mirror, turn)


def test_one_close_up_neither_displaces_the_backgrounds_nor_makes_a_huge_sheet(tmp_path):
    cv2.imwrite(str(tmp_path / "close.jpg"), np.zeros((3500, 5000, 3), np.uint8))
    photos = [
        photo([0, 0, 4900, 3400], [0], tmp_path / "close.jpg"),
        *photos_of((9, 40, 40, 0)),
        *[photo([], [], tmp_path / "close.jpg")] * 10,
    ]
    sheets = Sheets(photos, 1, Symmetry(mirror=False, turn=False))
    assert any(order.photo >= 10 for order in sheets.orders(80e6, np.random.default_rng(0)))
    height, width, _ = sheets.make(Order(0, 0), varied=False).image.shape
    assert width * height <= 1.01 * MAX_SHEET_PIXELS
