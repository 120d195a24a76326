"""What each step leaves in the workspace is exactly what the naive reference computes."""

import platform
from dataclasses import replace

import numpy as np
import pytest

from exdet.abi import Step
from exdet.clutter import clutter
from exdet.frames import as_frame
from exdet.layout import PLANES, Descriptor
from exdet.native.bundled import processor_has
from exdet.native.cache import cached_object
from exdet.native.library import RUNTIME_KERNELS, load_object
from exdet.native.target import Target, host_target
from exdet.scanner import Scanner
from exdet.workspace import PLANE, CascadeWorkspace, ChannelsWorkspace
from exdet_export.bundle.devices import DEVICES, Build
from export.graph.random_models import random_detector
from runtime import reference
from scenes import scene

X86_BUILDS = (*DEVICES["x86-64"].builds, Build(Target("", "x86-64"), ()))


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


def check_channels(workspace, model, octaves, frame, min_size, max_size):
    height, width = frame.shape[:2]
    min_size = min_size or reference.default_min_size(model, width, height)
    step = reference.channels_step(model, width, height, min_size)
    assert (workspace.plan["min_size"], workspace.channels["step"]) == (min_size, step)
    sections = (model[f"channel_{name}"] for name in ("layers", "weights", "factors"))
    tensors = reference.tensors_of(*sections, reference.channels_input(octaves, step))
    for index in range(len(tensors) - model["channels"]["levels"][0], len(tensors)):
        np.testing.assert_array_equal(workspace.tensor(index), tensors[index])
    return reference.channels_proposals(model, tensors, octaves[0][0].shape, step, min_size, max_size)


def checked_boxes(model, frame, min_size=0, threads=1, max_size=0):
    scanner = Scanner()
    scanner.begin(model, as_frame(frame, "bgr"), min_size, max_size, 0, threads)
    scanner.space[:] = 0xA5  # nothing may count on what a workspace held
    scanner.begin(model, as_frame(frame, "bgr"), min_size, max_size, 0, threads)
    scanner.work(Step.CANDIDATES)
    workspace = (ChannelsWorkspace if len(model["channels"]) else CascadeWorkspace)(scanner.space)
    octaves = check_pyramid(workspace.space, workspace.plan, frame)
    if len(model["channels"]):
        proposals = check_channels(workspace, model, octaves, frame, min_size, max_size)
    else:
        proposals = reference.cascade_proposals(model, check_scores(workspace, model, check_cells(workspace, octaves)))
    assert [(list(box[:4]), box[4]) for box in workspace.proposals.tolist()] == [each[:2] for each in proposals]

    scanner.work(Step.EXEMPLARS)
    judged = [reference.judged(model, octaves, box, priors) for box, _, priors in proposals]
    assert [list(box) if box[5] else None for box in workspace.judged.tolist()] == judged

    scanner.work()
    final = reference.suppressed(model, list(filter(None, judged)), *frame.shape[1::-1])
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


@pytest.mark.parametrize(("size", "threads"), [((320, 240), 1), ((213, 301), 3), ((700, 520), 2)])
def test_a_model_trained_on_learned_channels(trained_channels, size, threads):
    assert checked_boxes(trained_channels.model, scene(100, 2, *size)[0], 0, threads)


def check_random_models(proposer, seeds):
    counts = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        width, height = rng.integers(30, 110, 2).tolist()
        extremes = 255 * rng.integers(2, size=(height, width, 3), dtype=np.uint8)
        model = random_detector(seed, Descriptor.LEARNED, proposer).model
        counts.append(len(checked_boxes(model, clutter(seed, width, height))))
        min_size, max_size = [(0, 0), (7, 0), (20, 40), (0, 25)][seed % 4]
        counts.append(len(checked_boxes(model, extremes, min_size, 1 + seed % 5, max_size)))
    assert np.median(counts) > 3


@pytest.mark.parametrize("proposer", ["cascade", "channels"])
def test_random_models_on_harsh_frames(proposer):
    check_random_models(proposer, range(16))


def test_large_objects_shrink_the_input_of_the_channels():
    model = random_detector(0, Descriptor.LEARNED, "channels").model
    checked_boxes(model, clutter(0, 500, 400), min_size=200)
    assert reference.channels_step(model, 500, 400, 200) > model["channels"]["step"][0]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only an x86 processor can be told to use other vectors")
@pytest.mark.parametrize("build", X86_BUILDS, ids=lambda build: build.target.cpu + build.target.features)
def test_each_x86_instruction_set(build, person, photo, monkeypatch):
    """Those of the bundle, and the portable ones."""
    if not all(map(processor_has, build.needs)):
        pytest.skip(f"this processor lacks some of {build.needs}")
    code = load_object(cached_object(RUNTIME_KERNELS, replace(build.target, triple=host_target().triple)))
    monkeypatch.setattr("exdet.scanner.library", lambda: code)
    assert checked_boxes(person.model, photo[:501:2, :403:2], min_size=40)
    check_random_models("cascade", range(3))
    check_random_models("channels", range(6))


def test_the_levels_cover_the_heights_asked_for(person):
    scanner, tall = Scanner(), person.model["windows"]["object_height"][0] / 16
    scanner.begin(person.model, as_frame(np.zeros((1080, 1920), np.uint8), "bgr"), 100, 600)
    levels = CascadeWorkspace(scanner.space).levels
    heights = tall * (levels["cell"] << levels["octave"])
    assert all(np.abs(np.log(heights / wanted)).min() < np.log(8 / 7) for wanted in range(100, 601))
    assert heights.min() > 100 * 8 / 9
    assert heights.max() <= 600 * 8 / 7
