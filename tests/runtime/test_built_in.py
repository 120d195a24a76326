"""The built-in models, on photographs, and in colours that are nothing like those that they learned from."""

import cv2
import numpy as np
import pytest
import skimage.data

import exdet
from exdet.layout import Operation
from exdet.model import BUILT_IN
from exdet_trainer.data import load_dataset
from exdet_trainer.geometry import iou


def saturated(image):
    hsv = cv2.cvtColor(image, cv2.COLOR_BGR2HSV)
    hsv[..., 1] = 255
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)


def false_colour(colours):
    return lambda image: cv2.applyColorMap(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), colours)


# Each with the share of people who are still found. The stumps and the exemplars test colour, so it is not all.
COLOURS = {
    "saturated": (saturated, 0.6),
    "red light": (lambda image: image * np.uint8([0, 0, 1]), 0.55),
    "hot": (false_colour(cv2.COLORMAP_HOT), 0.58),
    "inferno": (false_colour(cv2.COLORMAP_INFERNO), 0.68),
    "jet": (false_colour(cv2.COLORMAP_JET), 0.32),
}


@pytest.mark.parametrize("path", sorted(BUILT_IN.glob("*.exd")), ids=lambda path: path.stem)
def test_none_wraps_a_sum_or_stops_in_a_crowd(path):
    model = exdet.load(path).model
    assert Operation.WRAPPING not in model["layers"]["operation"]
    assert len(model["crowd_score"])


@pytest.mark.parametrize(
    ("model", "photo", "names"),
    [
        ("person", "astronaut", ["person"]),
        ("face", "astronaut", ["face"]),
        *((model, "coffee", []) for model in ("person", "pedestrian", "face", "car")),
    ],
)
def test_what_a_photograph_shows_is_found(model, photo, names):
    detector = exdet.load(model)
    found = detector(getattr(skimage.data, photo)()[..., ::-1].copy())
    assert [detector.class_names[class_id] for class_id in found.class_id] == names


@pytest.mark.parametrize("colours", COLOURS)
def test_pedestrians_are_found(real_data, colours):
    detector, (recoloured, share), found = exdet.load("pedestrian"), COLOURS[colours], []
    for photo in load_dataset(real_data / "inria/test.json").photos[::6]:
        image = photo.read()
        seen = np.r_[detector(recoloured(image)).xyxy, [[0, 0, 1, 1]]]
        found += (iou(detector(image).xyxy[:, None], seen).max(axis=1) > 0.5).tolist()
    assert np.mean(found) > share
