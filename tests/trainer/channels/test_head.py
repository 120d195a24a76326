import numpy as np
import pytest

from exdet_trainer.channels.head import BOX_WEIGHT, CELLS_PER_OBJECT, Cells, assign, box_gradients
from exdet_trainer.geometry import areas, intersection

CELLS = Cells.of([(8, 8), (4, 4), (2, 2)], [8, 16, 32])


def problem(seed):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 40, (3, 2))
    boxes = np.c_[corners, corners + rng.uniform(2, 24, (3, 2))]
    outputs = np.c_[rng.uniform(-0.4, 1.5, (len(CELLS.centres), 4)), rng.normal(0, 2, (len(CELLS.centres), 2))]
    return outputs, boxes, rng.integers(2, size=3)


@pytest.mark.parametrize("seed", range(10))
def test_each_cell_serves_one_object_that_it_lies_on(seed):
    outputs, boxes, class_ids = problem(seed)
    assigned = assign(CELLS, outputs, boxes, class_ids)
    assert 0 < len(assigned.cells) == len(set(assigned.cells))
    assert np.bincount(assigned.objects).max() <= CELLS_PER_OBJECT
    assert CELLS.inside(boxes, 8)[assigned.objects, assigned.cells].all()
    assert ((assigned.quality >= 0) & (assigned.quality <= 1)).all()


def test_an_object_between_the_cells_centres_still_gets_one():
    assert len(assign(CELLS, problem(0)[0], np.array([[14.0, 14, 17, 17]]), np.array([0])).cells)


@pytest.mark.parametrize("seed", range(5))
def test_box_gradients_are_those_of_the_generalised_iou(seed):
    outputs, boxes, class_ids = problem(seed)
    assigned = assign(CELLS, outputs, boxes, class_ids)
    wanted = boxes[assigned.objects]

    def losses(outputs):
        ours = CELLS.boxes(outputs, assigned.cells)
        shared = intersection(ours, wanted)
        union = areas(ours) + areas(wanted) - shared
        hull = areas(np.c_[np.minimum(ours, wanted)[:, :2], np.maximum(ours, wanted)[:, 2:]])
        return -BOX_WEIGHT * assigned.quality * (shared / union + union / hull)

    steps = 1e-6 * np.eye(6)[:4]
    slopes = np.transpose([(losses(outputs + step) - losses(outputs - step)) / 2e-6 for step in steps])
    overlaps = intersection(CELLS.boxes(outputs, assigned.cells), wanted) > 1
    np.testing.assert_allclose(box_gradients(CELLS, outputs, assigned, boxes)[overlaps], slopes[overlaps], atol=1e-4)
