import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

import exdet
import scenes
from exdet.cli import main
from exdet.errors import ExdetError
from exdet.layout import SCORE_LIMIT
from exdet.service.snapshots import Snapshots
from exdet.sources.frame import Frame
from exdet.tracking.sightings import Sighting
from exdet_export.editing import edited, with_min_size
from exdet_trainer.adaptation import adapt, adapting, observations
from exdet_trainer.data import Dataset, load_dataset
from exdet_trainer.evaluation import evaluate_model
from exdet_trainer.geometry import iou

LOOK_ALIKE = np.array([40, 60, 104, 124])
SPOKES = ((44, 64), (100, 120)), ((44, 120), (100, 64))
VISITOR, TOWER = [200, 100, 270, 170], [220, 80, 260, 160]
FEW, MOST = 5, 12  # of the 20 frames that are tried


@pytest.fixture(autouse=True)
def few_copies(monkeypatch):
    monkeypatch.setattr(observations, "PIXELS", 16e6)


def yard(seed, visitor=False):
    """A fixed camera's view of a crossed wheel, which looks like a ring, in changing light."""
    rng, image = np.random.default_rng(seed), scenes.background(np.random.default_rng(900))
    scenes.draw_object(image, 0, LOOK_ALIKE, np.random.default_rng(901))
    for start, end in SPOKES:
        cv2.line(image, start, end, (40, 40, 230), 8)
    if visitor:
        scenes.draw_object(image, 0, VISITOR, rng)
    return np.clip(rng.uniform(0.75, 1.05) * image + rng.normal(0, 3, image.shape), 0, 255).astype(np.uint8)


def frames_with(box, detector):
    found = (detector(yard(seed, visitor=True)) for seed in range(100, 120))
    return sum(bool((iou(np.array(box), each.xyxy) > 0.3).any()) for each in found)


def clearing(detector, log_odds):
    """With every score moved, so that the look-alike usually clears the threshold by this much, however it trained."""
    found = (detector(yard(seed), threshold=0) for seed in range(9))
    usual = np.median([each.confidence[iou(LOOK_ALIKE, each.xyxy) > 0.3].max() for each in found])
    table, knots = detector.model["confidence"], np.linspace(-32, 32, len(detector.model["confidence"]))
    score, threshold = np.interp([usual * 2**24, detector.threshold * 2**24], table, knots)
    moved = np.interp(knots - score + threshold + log_odds, knots, table)
    return exdet.Detector(edited(detector.model, {"confidence": moved}))


@pytest.fixture(scope="module", params=["trained", "trained_channels"])
def either(request):
    return clearing(request.getfixturevalue(request.param), 4)


@pytest.fixture(scope="module")
def fooled(trained):
    return clearing(trained, 4)


@pytest.fixture(scope="module")
def empty_video(tmp_path_factory):
    path = tmp_path_factory.mktemp("yard") / "empty.mp4"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), 10, (320, 240))
    for seed in range(10):
        video.write(yard(seed))
    video.release()
    return path


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory):
    return scenes.write_coco(tmp_path_factory.mktemp("elsewhere"), range(500, 530), classes=2, name="test.json")


def labelled(folder, images, boxes, name="Ring"):
    """The same boxes, of one class, in each of these pictures."""
    for index, image in enumerate(images):
        cv2.imwrite(str(folder / f"{index}.png"), image)
    dataset = load_dataset([], negatives=folder)
    labels = {"class_ids": np.zeros(len(boxes), np.int32), "ignore": np.zeros(len(boxes), bool)}
    photos = [replace(photo, boxes=np.float32(boxes), **labels) for photo in dataset.photos]
    return Dataset(photos, [name])


def test_an_empty_scene_video_ends_a_false_alarm_and_spares_real_objects(fooled, empty_video, elsewhere, tmp_path):
    fooled.save(tmp_path / "old.exd")
    arguments = "--from", tmp_path / "old.exd", "--negatives", empty_video, "-o", tmp_path / "new.exd"
    assert main(["train", *map(str, arguments)]) == 0
    adapted = exdet.load(tmp_path / "new.exd")
    assert frames_with(LOOK_ALIKE, fooled) >= MOST and frames_with(LOOK_ALIKE, adapted) <= FEW
    assert frames_with(VISITOR, adapted) == frames_with(VISITOR, fooled) >= MOST
    before, after = (evaluate_model(model, elsewhere).evaluation for model in (fooled, adapted))
    assert after.ap50 >= before.ap50 - 0.01
    assert after.detections.exemplar_id.max() < fooled.model.header["stages"]
    assert "It learned from these photos" in (tmp_path / "new.html").read_text()
    assert main(["info", str(tmp_path / "new.exd")]) == 0


def test_learned_channels_give_fewer_false_alarms_after_an_empty_scene_video(trained_channels, empty_video):
    original = clearing(trained_channels, 2)
    adapted = adapt(original, negatives=empty_video)
    before, after = (sum(len(model(yard(seed))) for seed in range(100, 120)) for model in (original, adapted))
    assert after < 0.8 * before
    assert frames_with(VISITOR, adapted) == frames_with(VISITOR, original) >= MOST


def test_a_false_alarm_is_corrected_only_if_other_labelled_photos_have_it_too(fooled, tmp_path):
    others = [scenes.background(np.random.default_rng(seed)) for seed in range(4)]
    for image in others:
        scenes.draw_object(image, 0, VISITOR, np.random.default_rng(1))
    once = adapt(fooled, labelled(tmp_path, [yard(0, visitor=True), *others], [VISITOR]))
    assert frames_with(LOOK_ALIKE, once) == frames_with(LOOK_ALIKE, fooled)
    always = adapt(fooled, labelled(tmp_path, [yard(seed, visitor=True) for seed in range(5)], [VISITOR]))
    assert frames_with(LOOK_ALIKE, always) <= FEW and frames_with(VISITOR, always) >= MOST


def test_a_class_that_the_labels_leave_out_is_not_unlearned(either, tmp_path):
    images = [yard(seed) for seed in range(4)]
    for image in images:
        scenes.draw_object(image, 1, TOWER, np.random.default_rng(1))
    adapted = adapt(either, labelled(tmp_path, images, [TOWER], "tower"))
    assert frames_with(LOOK_ALIKE, adapted) >= MOST


def test_training_anew_is_advised_where_corrections_cannot_help(trained, tmp_path):
    images = [scenes.background(np.random.default_rng(seed)) for seed in range(4)]
    adapted = adapt(trained, labelled(tmp_path, images, [VISITOR]))
    assert not adapted.corrections
    assert "no correction helped" in adapted.verdict() and "train anew" in adapted.verdict()


def test_ten_frames_of_its_own_set_cost_a_model_under_a_point(real_data, monkeypatch):
    monkeypatch.undo()
    car, dataset = exdet.load("car"), load_dataset(real_data / "kitti_cars/train.json")
    photos = [photo for photo in dataset.photos if not photo.ignore.all()][50:60]
    adapted, test = adapt(car, replace(dataset, photos=photos)), real_data / "kitti_cars/test.json"
    before, after = (evaluate_model(each, test, min_height=25).evaluation.ap50 for each in (car, adapted))
    assert after > before - 0.01


@pytest.mark.parametrize("rescore_from", [-SCORE_LIMIT, SCORE_LIMIT], ids=["two passes", "one pass"])
def test_the_scores_that_it_learns_from_are_the_detectors(either, elsewhere, monkeypatch, rescore_from):
    model = exdet.Detector(edited(either.model, rescore_from=rescore_from))
    monkeypatch.setattr(observations, "MOST_COPIES", 1)
    photos = load_dataset(elsewhere).photos[:3]
    seen = observations.observe(model.model, photos, np.ones((3, 2), bool), np.random.default_rng(0), map)
    knots = np.linspace(-32, 32, len(model.model["confidence"]))
    for index, photo in enumerate(photos):
        best = seen.scores[seen.photos == index].mean(axis=1).max()
        confidence = np.interp(best, knots, model.model["confidence"]) / 2**24
        assert confidence == pytest.approx(model(photo.read(), threshold=0).confidence[0], abs=1e-6)


def test_the_services_snapshots_serve_as_negatives(fooled, tmp_path):
    snapshots = Snapshots(tmp_path, 1e9)
    for seed in range(3):
        snapshots.save(Frame((yard(seed),), 0.0, seed), [Sighting(LOOK_ALIKE.tolist(), 0.9, "ring", strong=True)])
    snapshots.close()
    assert load_dataset(tmp_path).object_counts().tolist() == [3]
    assert frames_with(LOOK_ALIKE, adapt(fooled, negatives=tmp_path)) <= FEW < frames_with(LOOK_ALIKE, fooled)


def test_labelled_photos_raise_recall(trained, synthetic_set, elsewhere):
    usual = float(np.median(evaluate_model(trained, elsewhere).evaluation.objects.confidence))
    timid = exdet.Detector(edited(with_min_size(trained.model, 90), threshold=int(usual * 2**24)))
    adapted = adapt(timid, synthetic_set)
    before, after = (evaluate_model(d, elsewhere).evaluation.overall.at(d.threshold) for d in (timid, adapted))
    assert before.recall < 0.6 and after.recall > 0.85 and after.precision > 0.85
    assert 30 < adapted.min_size < 50


def test_sizes_are_those_of_the_photos_and_one_small_object_changes_none(trained_channels, tmp_path):
    large = load_dataset(scenes.write_coco(tmp_path, range(5), classes=2, zoom=2))
    assert adapt(trained_channels, large, min_size=60).for_frames(640, 480).min_size == 60
    first = large.photos[0]
    large.photos[0] = replace(first, boxes=np.float32([[0, 0, 5, 5], first.boxes[1]]))
    assert adapt(trained_channels, large).min_size == trained_channels.min_size


@pytest.mark.parametrize("photos", [1, 4])
def test_a_missed_object_is_learned_in_its_own_class(either, tmp_path, photos, monkeypatch):
    if len(either.model["channels"]):  # they would hardly see a crossed wheel, and their box for it would wander
        monkeypatch.setitem(globals(), "SPOKES", ())
    timid = clearing(either, -3)
    adapted = adapt(timid, labelled(tmp_path, map(yard, range(photos)), [LOOK_ALIKE]))
    assert adapted.threshold == timid.threshold
    assert frames_with(LOOK_ALIKE, timid) <= 1 and frames_with(LOOK_ALIKE, adapted) >= MOST
    assert not adapted.model["leaves"][either.model.header["trees"] :, :, 1].any()


def test_adapting_again_keeps_the_corrections_up_to_a_limit(fooled, empty_video, synthetic_set, monkeypatch):
    once = adapt(fooled, negatives=empty_video)
    assert once.model.content.tobytes() == adapt(fooled, negatives=empty_video).model.content.tobytes()
    twice = adapt(once, synthetic_set)
    assert frames_with(LOOK_ALIKE, twice) <= FEW
    assert twice.model.about["training"]["adapted"]["corrections"] == once.corrections + twice.corrections
    monkeypatch.setattr(adapting, "MOST_IN_ALL", once.corrections)
    with pytest.raises(ExdetError, match="already has"):
        adapt(once, negatives=empty_video)


def test_nothing_to_correct_is_said(trained, tmp_path):
    cv2.imwrite(str(tmp_path / "speck.png"), np.zeros((3, 3), np.uint8))
    adapted = adapt(trained, negatives=tmp_path)
    assert "found nothing to correct" in adapted.verdict()
    assert adapted.model.header["stages"] == trained.model.header["stages"]


def test_an_unknown_class_is_refused(trained, elsewhere):
    labels = json.loads(elsewhere.read_text())
    labels["categories"][1]["name"] = "steeple"
    elsewhere.with_name("other.json").write_text(json.dumps(labels))
    with pytest.raises(ExdetError, match="finds ring, tower, not steeple"):
        adapt(trained, elsewhere.with_name("other.json"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give DATA"),
        (["--from", "pedestrian"], "nothing to adapt to"),
        (["--from", "pedestrian", "--effort", "2"], "--effort is for a new model"),
        (["photos", "--add", "cat"], "--add needs --from"),
        (["--from", "pedestrian", "--add", "cat"], "the data has no such class"),
        (["--from", "absent.exd"], "cannot read the model absent.exd"),
    ],
)
def test_wrong_commands_are_explained(arguments, message, tmp_path, capsys):
    assert main(["train", *arguments, "-o", str(tmp_path / "new.exd")]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
