import cv2
import numpy as np
import pytest

import scenes
from exdet_trainer.channels.base import Base
from exdet_trainer.design.shapes import design_for
from exdet_trainer.design.symmetry import find_symmetry
from trainer.photos import photo, photos_of


def test_tall_square_and_wide_objects_each_get_an_anchor_even_when_rare():
    design = design_for(photos_of((50, 40, 120, 0), (45, 70, 70, 0), (5, 120, 40, 0)))
    assert [anchor.aspect for anchor in design.anchors] == pytest.approx([1 / 3, 1, 3], rel=0.03)


def test_one_outlier_changes_nothing():
    assert design_for(photos_of((99, 80, 80, 0), (1, 17, 51, 0))).anchors[0].min_size == 80
    assert len(design_for(photos_of((99, 80, 80, 0), (1, 17, 51, 0))).anchors) == 1


def test_classes_share_an_anchor_unless_their_sizes_differ_much():
    design = design_for(photos_of((20, 30, 30, 0), (20, 200, 200, 1), (20, 220, 220, 2)))
    assert [anchor.class_ids for anchor in design.anchors] == [[0], [1, 2]]
    assert [anchor.min_size for anchor in design.anchors] == [30, 200]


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
    found = find_symmetry(arrows(tmp_path, class_of_turns), Base.load().embed, np.random.default_rng(0))
    assert (found.mirror, found.turn) == (mirror, turn)


@pytest.mark.parametrize(("arrow_turns", "mirror"), [((0, 2), False), ((1, 3), True)])
def test_a_few_arrows_among_symmetric_signs_decide(tmp_path, arrow_turns, mirror):
    rng, photos = np.random.default_rng(0), []
    for index in range(100):
        class_id, image = index % 10 if index % 10 < 2 else 2 + index % 3, scenes.background(rng, 48, 48)
        cv2.circle(image, (24, 24), 22, (200, 60, 0), -1)
        if class_id < 2:
            cv2.arrowedLine(image, (10, 24), (38, 24), (255, 255, 255), 4, tipLength=0.5)
            image = np.rot90(image, arrow_turns[class_id])
        else:
            cv2.drawMarker(image, (24, 24), (255, 255, 255), class_id - 1, 24, 4)
        cv2.imwrite(str(tmp_path / f"{index}.png"), image)
        box = np.array([2, 2, 46, 46]) + rng.integers(-2, 3, 4)
        photos.append(photo(box, [class_id], tmp_path / f"{index}.png", (48, 48)))
    found = find_symmetry(photos, Base.load().embed, rng)
    assert (found.mirror, found.turn) == (mirror, False)
