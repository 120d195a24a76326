from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import exdet
import scenes
from exdet.cli import main
from exdet_trainer.adaptation import adapt
from exdet_trainer.data import Photo, load_dataset
from exdet_trainer.data.provenance import fingerprints, seen_in_training

RELEASED = Path(__file__).parents[2] / "released/0.1.0"


def with_a_wrong_label(folder):
    """Photos on which the model's detections are false alarms, so that adapting corrects something."""
    dataset = load_dataset(scenes.write_coco(folder, range(900, 904), classes=2))
    kept = (replace(p, boxes=p.boxes[:1], class_ids=p.class_ids[:1], ignore=p.ignore[:1]) for p in dataset.photos)
    return replace(dataset, photos=[replace(photo, name=f"secret {photo.name}") for photo in kept])


def test_a_model_names_no_photo_but_knows_each_under_any_name(trained):
    assert not any(photo.path.name.encode() in trained.model["text"].tobytes() for photo in trained.photos)
    renamed = [replace(photo, name="other") for photo in trained.dataset.photos]
    assert seen_in_training(trained.model.about, renamed) == (len(trained.photos), False)
    assert seen_in_training(trained.model.about, trained.held_out) == (0, False)


@pytest.mark.parametrize("photo_names", [False, True])
def test_an_adapted_model_names_photos_only_on_request(tmp_path, photo_names):
    dataset = with_a_wrong_label(tmp_path)
    adapted = adapt(RELEASED / "default.exd", dataset, photo_names=photo_names)
    text = adapted.model["text"].tobytes()
    assert adapted.corrections and (b"secret" in text, b'"photo":' in text) == (photo_names, photo_names)
    assert seen_in_training(adapted.model.about, dataset.photos).photos == 4


def test_the_option_keeps_the_names(tmp_path, capsys):
    quick = ["--effort", "0.01", "--exemplars", "2", "--proposer", "cascade", "--photo-names"]
    assert main(["train", str(RELEASED / "photos/train.json"), "-o", str(tmp_path / "m.exd"), *quick]) == 0
    capsys.readouterr()
    assert main(["info", str(tmp_path / "m.exd")]) == 0
    printed = capsys.readouterr().out
    assert printed.count(".png") == 2 and "fingerprints" not in printed


def test_a_large_set_is_known_by_a_small_sample():
    random, none = np.random.default_rng(0), np.empty(0)
    photos = [Photo(Path(), "", 1, 1, none, none, none, thumbnail=random.bytes(256)) for _ in range(20_000)]
    about = {"training": {"fingerprints": fingerprints(photos[:10_000])}, "exemplars": []}
    assert len(about["training"]["fingerprints"]) == 3200
    assert seen_in_training(about, photos[5000:15_000]) == (pytest.approx(5000, rel=0.2), True)
    assert seen_in_training(about, photos[10_000:]).photos == 0
    about["training"]["fingerprints"] = fingerprints(photos[-10:], about["training"])
    assert seen_in_training(about, photos[10_000:]) == (10, False)
    assert seen_in_training(about, photos[:10_000]) == (pytest.approx(10_000, rel=0.1), True)


def test_a_released_model_knows_its_photos_by_its_exemplars():
    about = exdet.load(RELEASED / "default.exd").model.about
    train, test = (load_dataset(RELEASED / f"photos/{name}.json").photos for name in ("train", "test"))
    assert seen_in_training(about, train) == (about["training"]["photos"], True)
    assert seen_in_training(about, test).photos == 0
