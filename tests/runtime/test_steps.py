"""What each step leaves in the workspace is exactly what the naive reference computes."""

import platform

import numpy as np
import pytest

from exdet.abi import Step
from exdet.clutter import clutter
from exdet.frames import as_frame
from exdet.layout import PLANES, Descriptor
from exdet.native.cache import cached_object
from exdet.native.library import RUNTIME_KERNELS, load_object
from exdet.native.target import Target, host_target
from exdet.scanner import Scanner
from exdet.workspace import PLANE, CascadeWorkspace
from export.graph.random_models import random_detector
from runtime import reference
from scenes import scene


def grid_at(space, at, shape, strides, item=np.uint8):
    return np.ndarray(shape, item, space, at, strides)


def check_pyramid(space, plan, frame):
    octaves = reference.pyramid(frame, plan["octaves"])
    planes = np.frombuffer(space, PLANE, 3 * len(octaves), plan["pyramid_at"]).tolist()
    for (at, width, height, stride), expected in zip(planes, (p for octave in octaves for p in octave), strict=True):
        np.testing.assert_array_equal(grid_at(space, plan["pyramid_at"] + at, (height, width), (stride, 1)), expected)
    return octaves


def check_cells(workspace, octaves):
    levels, space, plan = [], workspace.space, workspace.cascade
    stride = plan["cell_stride"]
    for octave, cell, _, _, at in workspace.levels.tolist():
        expected = reference.cells(octaves[octave], cell, plan["pad_x"], plan["pad_y"])
        np.testing.assert_array_equal(grid_at(space, at, expected.shape, (stride, PLANES * stride, 1)), expected)
        levels.append((cell << octave, expected))
    return levels


def check_scores(workspace, model, levels):
    scans, space = [], workspace.space
    for scan in workspace.scans:
        (cell, grid), top, left = levels[scan["level"]], scan["top"], scan["left"]
        expected = reference.window_scores(model, scan["window_id"], grid[:, top : -top or None, left : -left or None])
        scores = grid_at(space, scan["at"], (scan["rows"], scan["columns"]), (2 * scan["stride"], 2), np.int16)
        np.testing.assert_array_equal(scores, expected)
        scans.append((scan["window_id"], cell, expected))
    return scans


def checked_boxes(model, frame, min_size=0, threads=1):
    scanner = Scanner()
    scanner.begin(model, as_frame(frame, "bgr"), min_size, 0, 0, threads)
    scanner.work(Step.CANDIDATES)
    workspace = CascadeWorkspace(scanner.space)
    octaves = check_pyramid(workspace.space, workspace.plan, frame)
    proposals = reference.proposals(model, check_scores(workspace, model, check_cells(workspace, octaves)))
    assert [(list(box[:4]), box[4]) for box in workspace.proposals.tolist()] == proposals

    scanner.work(Step.EXEMPLARS)
    judged = [reference.judged(model, octaves, *proposal) for proposal in proposals]
    assert [list(box) if box[5] else None for box in workspace.judged.tolist()] == judged

    scanner.work()
    final = reference.suppressed(model.header, list(filter(None, judged)), *frame.shape[1::-1])
    assert list(map(list, scanner.boxes().tolist())) == final
    return final


def test_the_built_in_model_on_a_photograph(person, photo):
    assert checked_boxes(person.model, photo[:501:2, :403:2], min_size=40)


@pytest.mark.parametrize(("size", "threads"), [((320, 240), 1), ((213, 301), 3)])
def test_a_trained_model_with_two_classes(trained, size, threads):
    boxes = [
        box for seed in range(100, 104) for box in checked_boxes(trained.model, scene(seed, 2, *size)[0], 0, threads)
    ]
    assert {box[6] for box in boxes} == {0, 1}


def test_random_models_on_harsh_frames():
    counts = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        width, height = rng.integers(30, 110, 2).tolist()
        extremes = 255 * rng.integers(2, size=(height, width, 3), dtype=np.uint8)
        model = random_detector(seed, Descriptor.LEARNED).model
        counts += [len(checked_boxes(model, frame)) for frame in (clutter(seed, width, height), extremes)]
    assert np.median(counts) > 10


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only an x86 processor can be told to use no known vectors")
def test_the_portable_instructions(person, photo, monkeypatch):
    target = Target(host_target().triple, "x86-64")
    assert target.isa == "portable"
    portable = load_object(cached_object(RUNTIME_KERNELS, target))
    monkeypatch.setattr("exdet.scanner.library", lambda: portable)
    assert checked_boxes(person.model, photo[:501:2, :403:2], min_size=40)
    assert checked_boxes(random_detector(0, Descriptor.LEARNED).model, clutter(0, 90, 70))


def test_the_levels_cover_the_heights_asked_for(person):
    scanner, tall = Scanner(), person.model["windows"]["object_height"][0] / 16
    scanner.begin(person.model, as_frame(np.zeros((1080, 1920), np.uint8), "bgr"), 100, 600)
    levels = CascadeWorkspace(scanner.space).levels
    heights = tall * (levels["cell"] << levels["octave"])
    assert all(np.abs(np.log(heights / wanted)).min() < np.log(8 / 7) for wanted in range(100, 601))
    assert heights.min() > 100 * 8 / 9
    assert heights.max() <= 600 * 8 / 7
