"""A frame is never searched in part without a word, however many objects it holds."""

import numpy as np
import onnxruntime
import pytest

from exdet import Detector, ExdetError
from exdet.abi import MAX_BOXES, MAX_PROPOSALS
from exdet.frames import as_frame
from exdet.layout import Descriptor
from exdet.scanner import Scanner
from exdet.workspace import Workspace
from exdet_export.editing import edited
from exdet_export.graph.build import build_graph
from exdet_export.graph.plan import Search
from exdet_trainer.geometry import iou
from export.graph.random_models import random_detector
from runtime.test_steps import checked_boxes
from scenes import draw_object


def crowd(columns, rows, side=56, gap=8):
    rng, pitch = np.random.default_rng(0), side + gap
    frame = np.full((rows * pitch + gap, columns * pitch + gap, 3), 120, np.uint8)
    corners = gap + pitch * np.indices((columns, rows)).reshape(2, -1).T
    boxes = np.c_[corners, corners + side]
    for box in boxes:
        draw_object(frame, 0, box, rng)
    return frame, boxes


def graph_boxes(model, frame, min_size, max_size):
    search = Search(*frame.shape[1::-1], min_size, max_size, Detector(model).threshold)
    return onnxruntime.InferenceSession(build_graph(model, search).SerializeToString()).run(None, {"image": frame})[0]


def test_more_objects_than_the_channels_proposal_limit_are_all_found(trained_channels):
    model, (frame, boxes) = trained_channels.for_frames(320, 240).model, crowd(24, 20)
    detector = Detector(edited(model, threshold=model.header["threshold"] // 4))  # it is barely trained
    found = detector(frame)
    assert detector.model["channels"]["proposals"][0] < len(boxes)
    assert iou(boxes[:, None], found.xyxy).max(axis=1).min() > 0.5
    np.testing.assert_array_equal(graph_boxes(detector.model, frame, detector.min_size, None), found.xyxy)


def test_a_crowd_is_what_the_reference_finds(trained_channels):
    model = trained_channels.for_frames(320, 240).model
    few = model["channels"].copy()
    few["proposals"] = 10
    assert len(checked_boxes(edited(model, {"channels": few}), crowd(7, 5)[0], threads=2)) >= 35


def seeing_objects_everywhere(proposer):
    """On `dots`, it finds one object in each."""
    model = random_detector(1, Descriptor.DIRECTIONS, proposer).model
    sections = {name: model[name][:0] for name in ("stages", "measures", "references", "nodes", "leaves", "frame_side")}
    sections |= {"box_weights": 0 * model["box_weights"], "box_biases": np.zeros(4), "crowd_score": np.array([-999])}
    if proposer == "cascade":
        sections["windows"] = np.array([(2, 2, 24, 24, 0, 0, 6, 1)], model["windows"].dtype)
        sections["cascade_stages"] = np.array([(1, 0)], model["cascade_stages"].dtype)
        sections["stumps"] = np.full((1, 8), np.array((5, 0, 0, 5, 1, 1, 9, 1), model["stumps"].dtype))
    else:
        layers = [(2, 1, 16, 1, 0, 0, 0, 0, 16, 0), *[(1, 1, 16, 2, 0, 0, 0, 0, 16, 0)] * 2]
        sections["channel_layers"] = np.array(layers, model["channel_layers"].dtype)
        sections["channel_weights"] = np.zeros(16 * (24 + 16 + 16))
        sections["channel_factors"] = np.tile(np.repeat(np.int32([26, 1 << 14]), 16), 3).view(np.int16)
        sections["channels"] = np.array([(4096, 1, -80, 16)], model["channels"].dtype)
    return Detector(edited(model, sections, {"exemplars": []}, min_size=6, threshold=0))


def dots(count):
    return np.tile(np.pad(np.full((4, 4), 255, np.uint8), (0, 4)), (128, count // 128))[..., None].repeat(3, axis=2)


@pytest.mark.parametrize("proposer", ["cascade", "channels"])
def test_a_frame_of_nothing_but_objects(proposer):
    """The cascade's limit grows with the frame, so only objects as dense as these pass it."""
    detector, frame, scanner = seeing_objects_everywhere(proposer), dots(1024), Scanner()
    scanner.begin(detector.model, as_frame(frame, "bgr"), 6, 6)
    found = detector(frame, 6, 6)
    assert Workspace(scanner.space).plan["proposal_limit"] < len(found) == 1024
    np.testing.assert_array_equal(graph_boxes(detector.model, frame, 6, 6), found.xyxy)


@pytest.mark.parametrize("proposer", ["cascade", "channels"])
def test_past_the_stated_limit_is_an_error(proposer):
    detector = seeing_objects_everywhere(proposer)
    for count in (MAX_BOXES + 128, MAX_PROPOSALS + 128):
        with pytest.raises(ExdetError, match=f"more than {MAX_BOXES} objects"):
            detector(dots(count), 6, 6, threads=2)
    assert len(detector(dots(MAX_BOXES), 6, 6)) == MAX_BOXES


def test_a_graph_cannot_refuse_so_it_gives_them_all():
    assert len(graph_boxes(seeing_objects_everywhere("channels").model, dots(MAX_BOXES + 128), 6, 6)) == MAX_BOXES + 128
