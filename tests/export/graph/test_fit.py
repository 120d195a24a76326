"""Frames of other sizes."""

import cv2
import numpy as np
import onnxruntime
import pytest
from onnx import helper

from exdet_export.graph.build import IR_VERSION, OPSET
from exdet_export.graph.fit import Fit
from exdet_export.graph.tensor import Graph, Tensor
from exdet_trainer.geometry import iou
from scenes import scene


@pytest.fixture(scope="module")
def fitted():
    """Only the step that fits a frame into 64x48."""
    graph = Graph()
    image = Tensor(graph, "image", np.uint8)
    ends = [image.declared(["height", "width", 3])], [Fit(image, 64, 48).frame().declared()]
    body = helper.make_graph(graph.nodes, "fit", *ends, list(graph.constants.values()))
    model = helper.make_model(body, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)])
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return lambda frame: session.run(None, {"image": frame})[0]


@pytest.mark.parametrize(
    ("given", "inner"),
    [
        ((128, 96), (64, 48)),
        ((1001, 563), (64, 36)),
        ((65, 48), (64, 47)),
        ((100, 300), (16, 48)),
        ((64, 20), (64, 20)),
        ((23, 11), (64, 31)),
        ((1, 1), (48, 48)),
        ((3000, 2), (64, 1)),
    ],
)
def test_the_picture_is_scaled_as_opencv_would_and_its_edge_repeated(fitted, given, inner):
    frame = np.random.default_rng(0).integers(256, size=(*given[::-1], 3), dtype=np.uint8)
    method = cv2.INTER_AREA if given[0] > inner[0] else cv2.INTER_LINEAR
    scaled = cv2.resize(frame.astype(np.float32), inner, interpolation=method)
    expected = np.pad(scaled, ((0, 48 - inner[1]), (0, 64 - inner[0]), (0, 0)), "edge")
    assert np.abs(fitted(frame) - expected).max() < 1.2  # each of two passes rounds


@pytest.mark.parametrize("shape", [(0, 0, 3), (0, 5, 3), (5, 0, 3)])
def test_an_empty_frame_is_an_error_and_not_a_crash(fitted, shape):
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        fitted(np.zeros(shape, np.uint8))


def test_fine_stripes_in_a_large_frame_do_not_alias(fitted):
    stripes = np.zeros((1450, 1930, 3), np.uint8)
    stripes[:, ::2] = 255
    assert np.abs(fitted(stripes).astype(int) - 128).max() <= 5


@pytest.mark.parametrize(("width", "height", "zoom"), [(320, 180, 4), (200, 240, 2.5), (320, 240, 0.7)])
def test_boxes_come_back_in_the_frames_own_pixels(client, trained, width, height, zoom):
    picture, truth, truth_ids = scene(101, 2, width, height)
    frame = cv2.resize(picture, None, fx=zoom, fy=zoom)
    boxes, _, class_ids = client(trained)(frame)
    overlaps = iou(truth[:, None] * zoom, boxes)
    assert overlaps.max(axis=1).min() > 0.6
    assert class_ids[overlaps.argmax(axis=1)].tolist() == truth_ids.tolist()
    assert boxes.min() >= 0
    assert (boxes[:, 2:] <= frame.shape[1::-1]).all()
