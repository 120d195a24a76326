"""On a frame of its own size, a graph gives the runtime's detections bit for bit."""

import json

import cv2
import numpy as np
import pytest

import exdet
from exdet.layout import CELL_UNITS, Descriptor
from exdet.model import Model
from exdet_export.graph.check import clutter
from exdet_trainer import train
from exdet_trainer.options.methods import METHODS
from export.graph.random_models import KINDS, random_detector
from scenes import scene


@pytest.mark.parametrize("size", [(640, 480), (480, 640), (641, 479), (67, 53)])
def test_sizes_and_classes(client, trained, size):
    frames = [scene(seed, 2, *size, objects=1 + size[0] // 200)[0] for seed in range(100, 108)]
    assert set(client(trained, size).agreed(frames)) == {0, 1}


@pytest.mark.parametrize("size", [(640, 480), (213, 301)])
def test_learned_channels(client, trained_channels, size):
    frames = [scene(seed, 2, *size)[0] for seed in range(100, 106)]
    assert set(client(trained_channels, size).agreed([*frames, np.zeros_like(frames[0])])) == {0, 1}
    assert client(trained_channels, size, min_size=60, max_size=70).agreed(frames)


def test_blank_frames_give_empty_outputs(client, trained):
    graph = client(trained, threshold=trained.threshold)
    frames = [np.full((240, 320, 3), colour, np.uint8) for colour in (0, 128, 255, (255, 0, 0))]
    assert graph.agreed(frames) == []
    assert [output.shape for output in graph(frames[0])] == [(0, 4), (0,), (0,)]


def test_a_score_equal_to_the_threshold_passes(client, trained):
    frame = scene(100, 2)[0]
    second_best = float(trained(frame, threshold=0).confidence[1])
    assert len(client(trained, threshold=second_best).agreed([frame])) == 2


@pytest.mark.parametrize(
    ("method", "levels"), [*((name, 0) for name in METHODS if name not in ("default", "sfec")), ("mfec", 1)]
)
def test_other_methods(client, synthetic_set, method, levels):
    detector = train(
        synthetic_set, method=method, levels=levels, effort=0.02, exemplars=6, candidates=8, progress=False
    )
    assert (detector.model["stages"]["parent"] >= 0).any() == bool(levels)
    assert len(client(detector).agreed(scene(seed, 2)[0] for seed in range(100, 108))) >= 8


def test_a_range_of_heights(client, trained):
    frames = [scene(seed, 2)[0] for seed in range(100, 106)]
    assert 0 < len(client(trained, min_size=75, max_size=85).agreed(frames)) < len(client(trained).agreed(frames))


@pytest.mark.parametrize("kind", KINDS)
def test_random_models(client, kind):
    counts = []
    for seed in range(16 if kind == "channels" else 8):
        rng = np.random.default_rng(seed)
        width, height = rng.integers(30, 130, 2).tolist()
        harsh = 255 * rng.integers(2, size=(height, width, 3), dtype=np.uint8)
        frames = [clutter(seed, width, height), harsh, np.full_like(harsh, 200)]
        counts.append(len(client(random_detector(seed, *KINDS[kind]), (width, height)).agreed(frames)))
    assert np.median(counts) > 10


@pytest.mark.parametrize("overlap", [30, 1024], ids=["peaks", "proposals"])
def test_a_frame_with_more_than_the_runtime_takes(client, overlap):
    """Where few peaks are suppressed, the limit on proposals binds; where most are, the limit on peaks does."""
    model = random_detector(0, Descriptor.DIRECTIONS).model
    cascade, stages = model["cascade_stages"].copy(), model["stages"].copy()
    cascade["reject_below"], stages["reject_below"] = 0, -(2**31)
    settings, sections = (
        {**model.header, "proposal_iou": overlap},
        {**model.sections, "cascade_stages": cascade, "stages": stages},
    )
    detector = exdet.Detector(Model.assemble(settings, sections, model.about))
    # Tiles of two cells, searched at that one scale, make every fourth window a peak.
    tiles = np.tile(np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8), (30, 40, 1))
    height = round(4 * model["windows"]["object_height"][0] / CELL_UNITS)
    assert len(client(detector, min_size=height, max_size=height).agreed([tiles])) > 10


def test_real_photos(client, real_data):
    """benchmarks/onnx_speed.py compares every photo."""
    images = json.loads((real_data / "inria/test.json").read_text())["images"][::8]
    frames = (cv2.resize(cv2.imread(str(real_data / "inria" / image["file_name"])), (640, 480)) for image in images)
    assert len(client(exdet.load("pedestrian"), (640, 480)).agreed(frames)) > len(images)
