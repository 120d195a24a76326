"""Drawing, supervision and tracking from Python."""

import os

import numpy as np
import pytest
from PIL import Image, ImageOps

import exdet
from exdet import lettering
from exdet.draw import COLOURS
from scenes import scene

PICTURE = scene(100, 2)[0]


def one_box(box, label="cone"):
    return exdet.Detections(np.float32([box]), np.float32([0.9]), np.int32([0]), np.int32([0]), [label])


def test_annotating_keeps_the_kind_of_frame_and_leaves_it_alone():
    frame, found = PICTURE.copy(), one_box([50, 60, 150, 160])
    drawn = exdet.annotate(frame, found)
    assert np.array_equal(frame, PICTURE)
    assert tuple(drawn[100, 50]) == tuple(exdet.annotate(frame[..., 0], found)[100, 50]) == COLOURS[0]
    for rgb in (frame[..., ::-1], frame[..., ::-1].copy(), np.dstack([frame[..., ::-1], frame[..., 0]])):
        assert np.array_equal(exdet.annotate(rgb, found, order="rgb"), drawn[..., ::-1])
    assert np.array_equal(exdet.annotate(Image.fromarray(frame[..., ::-1]), found), drawn[..., ::-1])
    assert np.array_equal(exdet.annotate(frame, found[:0]), frame)


@pytest.mark.parametrize("size", [(160, 120), (640, 480), (4032, 3024)])
def test_a_caption_is_legible_and_whole_in_any_corner(size):
    def ink(box):
        drawn = exdet.annotate(np.full((*size[::-1], 3), 255, np.uint8), one_box(box))
        return np.ptp(np.argwhere(drawn[..., 1] < 120), axis=0).tolist()

    width, height = size
    tall, wide = ink([0.1 * width, 0.5 * height, 0.5 * width, 0.9 * height])
    assert tall >= max(7, height / 60)
    assert ink([0.99 * width, 0, 1.39 * width, 0.4 * height]) == [tall, wide]


@pytest.mark.parametrize(("one", "other"), [("кот", "кит"), ("γάτα", "γάλα"), ("猫", "犬"), ("قطة", "كلب")])
def test_other_scripts_get_their_own_letters(one, other):
    if lettering._best_font(one)[1] < len(one):
        (pytest.fail if os.environ.get("EXDET_CI") else pytest.skip)("no font has these letters")
    first, second = (lettering.lettering(f"{text} 0.90", 40) for text in (one, other))
    assert not np.array_equal(first, second)  # as question marks or empty boxes would be
    assert first.shape[1] < lettering.lettering("W" * (len(one) + 1) + " 0.90", 40).shape[1]  # as codes would not


def test_a_letter_in_no_font_is_drawn_as_its_code():
    assert lettering.lettering("\U000e0fff", 20).shape == lettering.lettering(r"\U000e0fff", 20).shape


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_pillow_image_is_searched_upright_and_its_boxes_fit_its_own_pixels(trained, orientation):
    def upright(picture, orientation):
        picture.getexif()[0x112] = orientation
        return ImageOps.exif_transpose(picture)

    stored = upright(Image.fromarray(PICTURE[..., ::-1]), {6: 8, 8: 6}.get(orientation, orientation))
    stored.getexif()[0x112] = orientation
    found, expected = trained(stored), trained(PICTURE)
    assert (found.confidence.tolist(), found.labels) == (expected.confidence.tolist(), expected.labels)
    assert set(found.labels) & {"ring", "tower"}
    left, top, right, bottom = np.r_[np.floor(expected.xyxy[0, :2]), np.ceil(expected.xyxy[0, 2:])].astype(int)
    crop = stored.crop(np.r_[np.floor(found.xyxy[0, :2]), np.ceil(found.xyxy[0, 2:])].tolist())
    assert np.array_equal(upright(crop, orientation), PICTURE[top:bottom, left:right, ::-1])


def test_tracking_and_supervision(trained, parade):
    import supervision

    tracking = exdet.track(trained, parade, lines={"gate": [(0.5, 0), (0.5, 1)]})
    frames = list(tracking)
    assert tracking.objects == {"ring": 1, "tower": 1}
    assert tracking.crossings == {("gate", "ring", "right"): 1, ("gate", "tower", "left"): 1}
    assert (frames[0].crossings, frames[-1].crossings) == ({}, tracking.crossings)
    assert all(np.array_equal(frame.found.xyxy, trained(frame.image).xyxy) for frame in frames)
    assert frames[0].found.to_supervision().tracker_id.tolist() == [-1, -1]
    zone = supervision.LineZone(supervision.Point(160, -9), supervision.Point(160, 249))
    for frame in frames[2:]:
        zone.trigger(theirs := frame.found.to_supervision())
    assert (zone.in_count, zone.out_count) == (1, 1)
    assert theirs.data["class_name"].tolist() == frames[-1].found.labels
    assert np.array_equal(theirs.xyxy, frames[-1].found.xyxy)
    assert len(frames[-1].found[:0].to_supervision()) == 0
    assert supervision.LabelAnnotator().annotate(np.zeros_like(frames[0].image), theirs).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lines": [[(0, 0), (1, 1)]]}, "must have names"),
        ({"lines": {"a": [(0, 0), (0, 0)]}}, "two ends"),
        ({"lines": {"a": (0, 0, 1, 1)}}, "two ends"),
        ({"every": 0.5}, "whole number"),
        ({"threshold": 2}, "from 0 to 1"),
    ],
)
def test_tracking_refuses_a_mistake_at_once(trained, parade, options, message):
    with pytest.raises(exdet.ExdetError, match=message):
        exdet.track(trained, parade, **options)
