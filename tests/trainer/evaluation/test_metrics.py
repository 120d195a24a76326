import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from exdet.detections import Detections
from exdet_trainer.data import Photo, load_dataset
from exdet_trainer.evaluation import ModelEvaluation, Outcome, evaluate, matching
from exdet_trainer.evaluation.reach import Reach

HIT, FALSE, IGNORED = Outcome.HIT, Outcome.FALSE, Outcome.IGNORED


def photo(*boxes, ignore=(), class_ids=None):
    class_ids = np.int32(class_ids or [0] * len(boxes))
    ignored = np.isin(np.arange(len(boxes)), ignore)
    return Photo(Path("a"), "a", 500, 500, np.float32(boxes).reshape(-1, 4), class_ids, ignored)


def found(*rows, class_ids=None):
    table, class_ids = np.float32(rows).reshape(-1, 5), np.int32(class_ids or [0] * len(rows))
    return Detections(table[:, :4], table[:, 4], class_ids, class_ids)


def square(left):
    return left, 0, left + 10, 10


@pytest.fixture
def worked():
    """Four objects in two photos. By confidence: hit, false, hit, hit, false."""
    photos = [photo(square(0), square(20), square(40)), photo(square(0))]
    detections = [
        found((*square(0), 0.9), (*square(1), 0.8), (*square(21), 0.6)),
        found((*square(0), 0.7), (*square(90), 0.5)),
    ]
    return evaluate(photos, detections, ["a"])


def test_figures_of_a_worked_example(worked):
    assert worked.ap50 == pytest.approx((1 + 0.75 + 0.75) / 4)
    assert worked.lamr == pytest.approx((0.75**7 * 0.25**2) ** (1 / 9))
    assert (worked.recall_at(0.1), worked.recall_at(0.5)) == (0.25, 0.75)
    assert worked.detections.outcome.tolist() == [HIT, FALSE, HIT, HIT, FALSE]
    assert worked.detections.photo.tolist() == [0, 0, 1, 0, 1]
    assert worked.detections.row.tolist() == [0, 1, 0, 2, 1]
    assert worked.detections.object.tolist() == [0, -1, 3, 1, -1]
    assert worked.objects.confidence == pytest.approx([0.9, 0.6, np.nan, 0.7], nan_ok=True)
    assert worked.objects.missed.tolist() == [False, False, True, False]


def test_ap_over_stricter_overlaps():
    """An IoU of 0.72 passes five of the ten."""
    result = evaluate([photo(square(0), square(20), class_ids=[0, 1])], [found((0, 0, 10, 7.2, 0.9))], "abc")
    assert (result.class_aps, result.ap50, result.ap) == ({"a": 0.5, "b": 0, "c": 0}, 0.5, 0.25)


@pytest.mark.parametrize("least", [0.01, 0.5])
def test_the_grid_finds_the_pairs_that_comparing_all_does(least, monkeypatch):
    monkeypatch.setattr(matching, "PAIRS_AT_ONCE", 1000)
    random = np.random.default_rng(0)
    corners = random.uniform(-50, 300, (2, 400, 2))
    ours, theirs = np.concatenate([corners, corners + np.exp(random.uniform(1, 5.5, corners.shape))], axis=2)
    groups, ignore = random.integers(3, size=(2, 400)), random.random(400) < 0.1
    table = matching.overlaps(ours[:, None], theirs, ignore) * (groups[0][:, None] == groups[1])
    rows, columns, overlap = matching.overlapping_pairs(ours, groups[0], theirs, groups[1], ignore, least)
    assert len(rows) > 20 and np.array_equal([rows, columns], np.nonzero(table >= least))
    assert np.array_equal(overlap, table[rows, columns])


def test_a_crowds_boxes_are_compared_only_with_their_neighbours(monkeypatch):
    corners = 12 * np.indices((50, 100)).reshape(2, -1).T
    boxes, compared, overlaps = np.c_[corners, corners + 10], [], matching.overlaps
    monkeypatch.setattr(matching, "overlaps", lambda *pairs: compared.append(len(pairs[0])) or overlaps(*pairs))
    assert evaluate([photo(*boxes)], [found(*np.c_[boxes, np.ones(5000)])], "a").ap == 1
    assert 5000 <= sum(compared) <= 9 * 5000


def test_thresholds_of_a_worked_example(worked):
    curve = worked.overall
    assert curve.threshold_for_best_f1() == pytest.approx(0.6)
    assert [curve.threshold_for_recall(recall) for recall in (0.25, 0.5, 1)] == pytest.approx([0.9, 0.7, 0.6])
    assert [curve.threshold_for_false_alarms(rate) for rate in (0, 0.5, 9)] == pytest.approx([0.9, 0.6, 0.5])
    assert (curve.at(0.6), curve.at(0.95)) == ((0.75, 0.75, 0.5), (1, 0, 0))


def test_equal_confidences_are_one_point():
    result = evaluate([photo(square(0))], [found((*square(0), 0.5), (*square(50), 0.5))], ["a"])
    assert result.ap50 == 0.5
    assert result.overall.at(result.overall.threshold_for_false_alarms(0)) == (1, 0, 0)


def test_ignored_regions_and_short_boxes_count_neither_way():
    photos = [photo((0, 0, 20, 20), (100, 0, 300, 200), (50, 0, 60, 15), ignore=[1])]
    rows = [
        (0, 0, 20, 20, 0.9),
        (110, 0, 130, 20, 0.8),
        (50, 0, 60, 16, 0.7),
        (400, 0, 410, 9, 0.6),
        (400, 0, 420, 17, 0.5),
    ]
    result = evaluate(photos, [found(*rows)], ["a"], min_height=20)
    assert result.detections.outcome.tolist() == [HIT, IGNORED, IGNORED, IGNORED, FALSE]
    assert result.overall.object_count == 1


def test_classes_are_scored_apart_and_one_without_objects_is_not_averaged():
    photos = [photo(square(0), square(20), class_ids=[0, 1])]
    result = evaluate(photos, [found((*square(0), 0.9), (*square(20), 0.8), class_ids=[0, 2])], "abc")
    assert ([curve.ap50 for curve in result.curves.values()], result.ap50) == ([1, 0, 0], 0.5)


@pytest.mark.parametrize("option", [{"aspect": 0.41}, {"calibrate": True}])
def test_another_box_convention_can_be_allowed_for(option):
    scene = [photo((40, 0, 60, 50))], [found((25, 0, 75, 50, 0.9))], ["a"]
    assert (evaluate(*scene).ap50, evaluate(*scene, **option).ap50) == (0, 1)
    assert evaluate(*scene, **option).detections.xyxy.tolist() == [[25, 0, 75, 50]]


@pytest.mark.parametrize("photos", [[], [photo()], [photo(square(0))]])
def test_no_detections(photos):
    result = evaluate(photos, [found() for _ in photos], ["a"], aspect=0.4, calibrate=True)
    assert (result.ap50, result.lamr, result.overall.threshold_for_best_f1()) == (0, 1, 1)


@pytest.mark.parametrize(
    ("labels", "options", "flags"),
    [
        ("bccd/test.json", {}, ""),
        ("cards/test.json", {"calibrate": True}, "--calibrate"),
        ("kitti_cars/test.json", {"min_height": 25}, "--min-height 25"),
        (
            "video/pets09_s2l1.json",
            {"aspect": 0.41, "min_height": 70, "calibrate": True},
            "--aspect 0.41 --min-height 70 --calibrate",
        ),
    ],
)
def test_agrees_with_the_benchmark_scorer(real_data, tmp_path, labels, options, flags):
    dataset, random = load_dataset(real_data / labels), np.random.default_rng(0)
    detections = []
    for each in dataset.photos:
        rows = random.integers(len(each.boxes) or 1, size=2 * len(each.boxes))
        errors = random.normal(0, 0.2, (len(rows), 4)) * random.random((len(rows), 1)) + 0.03
        boxes = each.boxes[rows] + np.tile(each.boxes[rows, 2:] - each.boxes[rows, :2], 2) * errors
        confidence = np.sort(random.random(len(rows)).round(2))[::-1]
        detections.append(found(*np.c_[boxes, confidence], class_ids=each.class_ids[rows].tolist()))
    result = evaluate(dataset.photos, detections, dataset.class_names, **options)
    saved = tmp_path / "found.json"
    saved.write_text(json.dumps(ModelEvaluation(result, dataset, 0.5, Reach(1)).coco_results()))
    command = [sys.executable, real_data.parent / "bench/score.py", real_data / labels, saved, *flags.split()]
    theirs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    ours = [100 * figure for figure in (result.ap50, result.lamr, result.recall_at(0.1))]
    assert ours == pytest.approx(list(theirs.values()), abs=0.051)
    scorer, truth = runpy.run_path(str(command[1])), json.loads((real_data / labels).read_text())
    aps = [scorer["score"](truth, json.loads(saved.read_text()), **options, iou=n / 100) for n in range(50, 100, 5)]
    assert 100 * result.ap == pytest.approx(np.mean([each["ap50"] for each in aps]), abs=0.051)
