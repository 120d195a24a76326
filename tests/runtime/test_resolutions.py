"""A model's default sizes carry over from its photos to frames of any resolution."""

import cv2
import numpy as np
import onnxruntime
import pytest

import exdet_trainer
from exdet.service.gate import Gate
from exdet.service.settings import Settings
from exdet.sources.frame import Frame
from exdet.tracking.sightings import Expectation
from exdet_export.graph import export_onnx
from exdet_trainer.geometry import iou
from scenes import background, draw_object, scene, write_coco

ZOOM = 6  # to 1920x1440


def zoomed(zoom, seed=100):
    image, boxes, _ = scene(seed, 2)
    return cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC), boxes * zoom


@pytest.fixture(scope="module", params=["cascade", "channels"])
def proposer(request):
    return request.param


@pytest.fixture(scope="module")
def from_small(proposer, request):
    return request.getfixturevalue("trained" if proposer == "cascade" else "trained_channels")


@pytest.fixture(scope="module")
def from_large(proposer, tmp_path_factory):
    labels = write_coco(tmp_path_factory.mktemp("large"), range(16), classes=2, zoom=ZOOM)
    return exdet_trainer.train(labels, proposer=proposer, effort=0.1, progress=False)


@pytest.fixture(params=[("from_large", 1), ("from_large", ZOOM), ("from_small", ZOOM)], ids=str)
def case(request, proposer):
    model, zoom = request.param
    return request.getfixturevalue(model), *zoomed(zoom)


def are_all_found(boxes, found):
    return len(found) > 0 and iou(boxes[:, None], np.array(found, float)).max(axis=1).min() > 0.5


def test_in_python(case):
    detector, image, boxes = case
    assert are_all_found(boxes, detector(image).xyxy)
    np.testing.assert_array_equal(detector.for_frames(*image.shape[1::-1])(image).xyxy, detector(image).xyxy)


def test_in_the_service(case):
    """The second frame is searched only round what was seen in the first."""
    detector, image, boxes = case
    gate = Gate(detector, detector.class_names, Settings())
    assert are_all_found(boxes, [seen.box for seen in gate.scan(Frame((image,), 0, 0))])
    expected = [Expectation(tuple(boxes[0]), name) for name in detector.class_names]
    assert are_all_found(boxes[:1], [seen.box for seen in gate.scan(Frame((image,), 0.1, 1), expected)])


def test_in_the_default_graph(from_large, from_small, tmp_path):
    for detector in (from_large, from_small):
        session = onnxruntime.InferenceSession(export_onnx(detector, tmp_path / "graph.onnx"))
        for image, boxes in map(zoomed, (1, ZOOM)):
            assert are_all_found(boxes, session.run(["boxes"], {"image": image})[0])


def test_a_given_min_size_is_in_the_frames_own_pixels(from_large, from_small):
    rng = np.random.default_rng(0)
    image, boxes = background(rng, 1920, 1080), np.array([[200, 200, 260, 260], [900, 300, 1300, 700]])
    for box in boxes:
        draw_object(image, 0, box, rng)
    for detector in (from_large, from_small):
        assert are_all_found(boxes[:1], detector(image, min_size=40, threshold=0.1).xyxy)
        large = detector(image, min_size=300).xyxy
        assert are_all_found(boxes[1:], large)
        assert (large[:, 3] - large[:, 1]).min() > 200
