import json

import cv2
import numpy as np
import pytest

import exdet_trainer
import scenes
from exdet.cli import main
from exdet_trainer.channels.base import Base
from exdet_trainer.channels.mosaics import Source
from exdet_trainer.channels.start import likeness
from exdet_trainer.channels.tuning import FAINTLY_LIKE
from exdet_trainer.data import load_dataset
from exdet_trainer.evaluation import evaluate_model


def test_the_base_is_saved_whole(tmp_path):
    base = Base.load()
    base.save(tmp_path / "base.npz")
    again = Base.load(tmp_path / "base.npz")
    assert (again.network.layers, again.class_names, again.terms) == (base.network.layers, base.class_names, base.terms)
    assert all(map(np.array_equal, again.network.weights, base.network.weights))
    np.testing.assert_array_equal(again.background.scene(7), base.background.scene(7))


def test_a_model_tells_what_it_started_from(trained_channels, synthetic_set, tmp_path, capsys):
    trained_channels.save(tmp_path / "m.exd")
    main(["info", str(tmp_path / "m.exd")])
    assert "COCO" in capsys.readouterr().out
    alone = exdet_trainer.train(synthetic_set, proposer="channels", pretrained=False, effort=0.4, progress=False)
    assert "base" not in alone.model.about["training"]
    assert alone.validation.ap50 > 0.5


@pytest.mark.parametrize("threshold", [0.05, 0.3, 0.6])
def test_the_threshold_only_filters_though_fewer_boxes_are_judged(trained_channels, threshold):
    for seed in range(100, 110):
        image = scenes.scene(seed, classes=2)[0]
        every, found = trained_channels(image, threshold=0), trained_channels(image, threshold=threshold)
        wanted = every[every.confidence >= threshold]
        assert len(every) > len(found)
        np.testing.assert_array_equal(np.c_[found.xyxy, found.confidence], np.c_[wanted.xyxy, wanted.confidence])


def test_objects_of_six_to_twelve_pixels_are_found(tmp_path):
    def write(seeds, name):
        images, annotations = [], []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            image = scenes.background(rng, 640, 480)
            for column in range(4):
                side = int(rng.integers(6, 13))
                left, top = 40 * column + int(rng.integers(28)), int(rng.integers(108))
                scenes.draw_object(image, 0, 4 * np.array([left, top, left + side, top + side]), rng)
                annotations.append({"image_id": seed, "category_id": 0, "bbox": [left, top, side, side]})
            cv2.imwrite(str(tmp_path / f"{seed}.png"), cv2.resize(image, (160, 120), interpolation=cv2.INTER_AREA))
            images.append({"id": seed, "file_name": f"{seed}.png"})
        coco = {"images": images, "annotations": annotations, "categories": [{"id": 0, "name": "dot"}]}
        (tmp_path / name).write_text(json.dumps(coco))
        return tmp_path / name

    train, test = write(range(40), "train.json"), write(range(40, 60), "test.json")
    model = exdet_trainer.train(train, effort=0.3, progress=False)
    measured = evaluate_model(model, test).evaluation.ap50
    assert measured > 0.85
    assert abs(model.validation.ap50 - measured) < 0.12


def test_scenes_with_people_are_no_background_for_pedestrians(real_data):
    base, photos = Base.load(), load_dataset(real_data / "inria/train.json").photos
    sources = [Source.of(photo, 277 / photo.side) for photo in photos if len(photo.boxes)][:20]
    is_like = likeness(base, sources, 1, 256, np.random.default_rng(0))[0, :-1] > FAINTLY_LIKE
    kept = base.background.without(is_like)
    assert len(kept) > 100
    assert not kept.holds[:, base.class_names.index("person")].any()


def test_varied_objects_get_channels_and_many_steady_ones_keep_the_cascade(
    synthetic_set, tmp_path, capsys, monkeypatch
):
    assert len(exdet_trainer.train(synthetic_set, effort=0.02, progress=False).model["channels"])
    monkeypatch.setattr("exdet_trainer.pipeline.choice.LEAST_OBJECTS", 50)
    model = exdet_trainer.train(scenes.write_coco(tmp_path, range(40)), effort=0.1)
    assert not len(model.model["channels"])
    assert "keeping the stump cascade" in capsys.readouterr().err
