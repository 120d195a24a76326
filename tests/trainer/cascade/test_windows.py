import pytest

from exdet_trainer import Settings
from exdet_trainer.cascade.proposer import CascadeProposer
from exdet_trainer.design.shapes import design_for
from trainer.photos import photos_of


def proposer_for(width, height):
    return CascadeProposer(design_for(photos_of((20, width, height, 0))), Settings())


def test_very_long_boxes_get_a_very_long_window():
    (cascade,) = proposer_for(771, 61).model.cascades
    assert cascade.window.aspect == pytest.approx(771 / 61, rel=0.03)
    assert cascade.window.width <= 64


def test_large_objects_let_the_photos_shrink():
    assert proposer_for(40, 40).shrink(None) == 1
    assert proposer_for(600, 600).shrink(None) == 16
