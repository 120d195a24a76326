import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

import exdet
import scenes
from exdet.cli import main
from exdet.errors import ExdetError
from exdet.service.snapshots import Snapshots
from exdet.sources.frame import Frame
from exdet.tracking.sightings import Sighting
from exdet_export.editing import edited, with_min_size
from exdet_trainer.adaptation import adapt, adapting, observations
from exdet_trainer.data import load_dataset
from exdet_trainer.evaluation import evaluate_model
from exdet_trainer.geometry import iou

LOOK_ALIKE = np.array([40, 60, 104, 124])
VISITOR = [200, 100, 270, 170]


@pytest.fixture(autouse=True)
def few_copies(monkeypatch):
    monkeypatch.setattr(observations, "PIXELS", 16e6)


def yard(seed, visitor=False):
    """A fixed camera's view of a crossed wheel, which looks like a ring, in changing light."""
    rng, image = np.random.default_rng(seed), scenes.background(np.random.default_rng(900))
    scenes.draw_object(image, 0, LOOK_ALIKE, np.random.default_rng(901))
    for start, end in (((50, 70), (94, 114)), ((50, 114), (94, 70))):
        cv2.line(image, start, end, (40, 40, 230), 4)
    if visitor:
        scenes.draw_object(image, 0, VISITOR, rng)
    return np.clip(rng.uniform(0.75, 1.05) * image + rng.normal(0, 3, image.shape), 0, 255).astype(np.uint8)


def frames_with(box, detector):
    found = (detector(yard(seed, visitor=True)) for seed in range(100, 120))
    return sum(bool((iou(np.array(box), each.xyxy) > 0.3).any()) for each in found)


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


def test_an_empty_scene_video_ends_a_false_alarm_and_spares_real_objects(trained, empty_video, elsewhere, tmp_path):
    trained.save(tmp_path / "old.exd")
    arguments = "--from", tmp_path / "old.exd", "--negatives", empty_video, "-o", tmp_path / "new.exd"
    assert main(["train", *map(str, arguments)]) == 0
    adapted = exdet.load(tmp_path / "new.exd")
    assert frames_with(LOOK_ALIKE, trained) >= 18 and frames_with(LOOK_ALIKE, adapted) <= 2
    assert frames_with(VISITOR, adapted) == frames_with(VISITOR, trained) == 20
    before, after = (evaluate_model(model, elsewhere).evaluation for model in (trained, adapted))
    assert after.ap50 >= before.ap50 - 0.01
    assert after.detections.exemplar_id.max() < trained.model.header["stages"]
    assert "It learned from these photos" in (tmp_path / "new.html").read_text()
    assert main(["info", str(tmp_path / "new.exd")]) == 0


def test_the_scores_that_it_learns_from_are_the_detectors(trained, elsewhere, monkeypatch):
    monkeypatch.setattr(observations, "MOST_COPIES", 1)
    photos = load_dataset(elsewhere).photos[:3]
    seen = observations.observe(trained.model, photos, np.random.default_rng(0), map)
    knots = np.linspace(-32, 32, len(trained.model["confidence"]))
    for index, photo in enumerate(photos):
        best = seen.scores[seen.photos == index].mean(axis=1).max()
        confidence = np.interp(best, knots, trained.model["confidence"]) / 2**24
        assert confidence == pytest.approx(trained(photo.read()).confidence[0], abs=1e-6)


def test_the_services_snapshots_serve_as_negatives(trained, tmp_path):
    snapshots = Snapshots(tmp_path, 1e9)
    for seed in range(3):
        snapshots.save(Frame((yard(seed),), 0.0, seed), [Sighting(LOOK_ALIKE.tolist(), 0.9, "ring", strong=True)])
    snapshots.close()
    assert load_dataset(tmp_path).object_counts().tolist() == [3]
    assert frames_with(LOOK_ALIKE, adapt(trained, negatives=tmp_path)) <= 2


def test_labelled_photos_raise_recall(trained, synthetic_set, elsewhere):
    timid = exdet.Detector(edited(with_min_size(trained.model, 90), threshold=int(0.9995 * 2**24)))
    adapted = adapt(timid, synthetic_set)
    before, after = (evaluate_model(d, elsewhere).evaluation.overall.at(d.threshold) for d in (timid, adapted))
    assert before.recall < 0.7 and after.recall > 0.9 and after.precision > 0.9
    assert 35 <= adapted.min_size <= 44


def test_a_missed_object_is_learned_in_its_own_class(trained, tmp_path):
    cv2.imwrite(str(tmp_path / "0.png"), yard(0))
    found = trained(yard(0))[0]
    timid = exdet.Detector(edited(trained.model, threshold=int((1 + float(found.confidence[0])) / 2 * 2**24)))
    background = load_dataset([], negatives=tmp_path)
    labels = {"boxes": np.float32([LOOK_ALIKE]), "class_ids": np.int32([0]), "ignore": np.array([False])}
    adapted = adapt(timid, replace(background, photos=[replace(background.photos[0], **labels)], class_names=["Ring"]))
    assert adapted.threshold == timid.threshold
    assert frames_with(LOOK_ALIKE, timid) <= 5 and frames_with(LOOK_ALIKE, adapted) == 20
    assert not adapted.model["leaves"][trained.model.header["trees"] :, :, 1].clip(min=0).any()


def test_adapting_again_keeps_the_corrections_up_to_a_limit(trained, empty_video, synthetic_set, monkeypatch):
    once = adapt(trained, negatives=empty_video)
    assert once.model.content.tobytes() == adapt(trained, negatives=empty_video).model.content.tobytes()
    twice = adapt(once, synthetic_set)
    assert frames_with(LOOK_ALIKE, twice) <= 2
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
        (["--from", "person"], "nothing to adapt to"),
        (["--from", "person", "--effort", "2"], "--effort is for a new model"),
        (["--from", "absent.exd"], "cannot read the model absent.exd"),
    ],
)
def test_wrong_commands_are_explained(arguments, message, tmp_path, capsys):
    assert main(["train", *arguments, "-o", str(tmp_path / "new.exd")]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
