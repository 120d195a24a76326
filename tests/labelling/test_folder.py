"""What reaches the output folder, from which sources, and what training then reads there."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image

import scenes
from exdet.cli import main
from exdet.errors import ExdetError
from exdet_trainer.data import load_dataset
from exdet_trainer.labelling.folder import LabelFolder
from exdet_trainer.labelling.labels import Box, Status
from labelling.rig import files_of, opened, saved, write_photos, write_video

CAT, DOG = Box("cat", (10, 10, 60, 70)), Box("dog", (100, 20, 180, 90))
PROPOSED = Box("cat", (200, 100, 260, 170), 0.6, proposed=True)


def keys(folder):
    return {str(each.name): each.key for each in folder.pictures()}


def test_training_reads_only_what_was_confirmed(tmp_path):
    with opened(tmp_path / "out", write_photos(tmp_path / "in", range(5))) as (folder, _):
        key = keys(folder)
        folder.save(key["0.jpg"], [], [CAT, PROPOSED], Status.CONFIRMED)
        folder.save(key["1.jpg"], [], [], Status.CONFIRMED)
        folder.save(key["2.jpg"], [], [DOG, PROPOSED])
        folder.save(key["3.jpg"], [], [DOG], Status.SKIPPED)
        before = {each.key: each.labels for each in folder.pictures()}
    photos = load_dataset(tmp_path / "out").photos
    assert {each.name: each.boxes.tolist() for each in photos} == {"0.jpg": [list(CAT.edges)], "1.jpg": []}
    with opened(tmp_path / "out", tmp_path / "in") as (folder, _):
        assert {each.key: each.labels for each in folder.pictures()} == before
        assert folder.get(key["2.jpg"]).labels == (Status.DRAFT, (DOG, PROPOSED))


def test_two_tabs_keep_each_others_work(tmp_path):
    with opened(tmp_path / "out", write_photos(tmp_path / "in", [0])) as (folder, _):
        [key], moved, bird = keys(folder).values(), CAT._replace(edges=(15, 40, 65, 99)), Box("bird", (1, 1, 9, 9))
        folder.save(key, [], [CAT, bird], Status.CONFIRMED)
        folder.save(key, [CAT, bird], [moved])
        for _ in range(2):  # the second tab's, which is sent again
            labels = folder.save(key, [CAT, bird], [CAT, bird, DOG]).labels
            assert (labels.status, set(labels.boxes)) == (Status.CONFIRMED, {moved, DOG})
        again = DOG._replace(edges=(101, 20, 180, 91))
        assert set(folder.save(key, [], [again]).labels.boxes) == {moved, again}


def test_different_pictures_of_one_name_stay_apart(tmp_path):
    first, second = write_photos(tmp_path / "a", [0]), write_photos(tmp_path / "b", [1])
    (second / "1.jpg").rename(second / "0.jpg")
    cv2.imwrite(str(second / "0.png"), scenes.scene(2)[0])
    for source in (first, second, first, second):
        with opened(tmp_path / "out", source) as (folder, _):
            for picture in folder.pictures():
                folder.save(picture.key, [], [CAT], Status.CONFIRMED)
    copies = [content for name, content in files_of(tmp_path / "out").items() if not name.endswith(".json")]
    assert sorted(copies) == sorted([*files_of(first).values(), *files_of(second).values()])
    assert len(load_dataset(tmp_path / "out").photos) == 3


def test_turned_and_deep_pictures_are_trained_on_as_they_were_shown(tmp_path):
    (tmp_path / "in").mkdir()
    exif, image = Image.Exif(), scenes.scene(0)[0]
    for orientation in (3, 6):
        exif[0x112] = orientation
        Image.fromarray(image).save(tmp_path / f"in/{orientation}.jpg", exif=exif)
    cv2.imwrite(str(tmp_path / "in/deep.tif"), image[..., 0].astype(np.uint16) * 16)
    (tmp_path / "in/broken.jpg").write_bytes(b"not a picture")
    with opened(tmp_path / "out", tmp_path / "in") as (folder, intake):
        shown = {str(each.name): each.read(np.inf) for each in folder.pictures()}
        for key in keys(folder).values():
            folder.save(key, [], [CAT], Status.CONFIRMED)
    assert shown["6.jpg"].shape == (320, 240, 3) and ["broken.jpg" in each for each in intake.problems] == [True]
    photos = load_dataset(tmp_path / "out").photos
    assert len(photos) == 3 and all(np.array_equal(each.read(), shown[each.name]) for each in photos)


def test_a_video_gives_each_scene_once_even_if_little_changes(tmp_path):
    rng, still = np.random.default_rng(0), scenes.scene(0)[0]
    with_mouse = cv2.circle(still.copy(), (50, 30), 6, (255, 255, 255), -1)
    images = [image for image in (still, with_mouse, still, scenes.scene(1)[0]) for _ in range(10)]
    noisy = [
        np.clip(image + rng.normal(rng.uniform(-3, 3), 3, image.shape), 0, 255).astype(np.uint8) for image in images
    ]
    clip = write_video(tmp_path / "test.avi", noisy)  # whose name must not make a test split
    for _ in range(2):
        with opened(tmp_path / "out", clip) as (folder, _):
            assert sorted(keys(folder)) == ["test-000000.jpg", "test-000010.jpg", "test-000030.jpg"]
            folder.save(keys(folder)["test-000010.jpg"], [], [CAT], Status.CONFIRMED)
    assert [each.name for each in load_dataset(tmp_path / "out").photos] == ["test-000010.jpg"]


def test_a_set_is_copied_whole_for_review_and_left_as_it_was(tmp_path):
    labels = scenes.write_coco(tmp_path / "set", range(4), classes=2)
    content = json.loads(labels.read_text())
    content["annotations"][0]["iscrowd"] = 1
    labels.write_text(json.dumps(content))
    scenes.write_coco(tmp_path / "set", [10, 11], classes=2, name="test.json")
    write_photos(tmp_path / "set", [20])
    before = files_of(tmp_path / "set")
    with opened(tmp_path / "out", tmp_path / "set") as (folder, _):
        statuses = [each.labels.status for each in folder.pictures()]
    assert sorted(statuses) == [Status.NEW] + [Status.UNREVIEWED] * 6

    def objects(place, purpose):
        dataset = load_dataset(place, purpose=purpose)
        return {
            photo.path.name: [
                (dataset.class_names[own], box.tolist(), ignore)
                for own, box, ignore in zip(photo.class_ids, photo.boxes, photo.ignore, strict=True)
            ]
            for photo in dataset.photos
        }

    for purpose in ("train", "test"):
        assert objects(tmp_path / "out", purpose) == objects(tmp_path / "set", purpose)
    for boxes in ([CAT], []):  # a correction outlives opening the set again
        with opened(tmp_path / "out", tmp_path / "set") as (folder, _):
            picture = folder.get(keys(folder)["1.png"])
            assert len(folder.pictures()) == 7
            assert CAT in folder.save(picture.key, [], [*boxes, PROPOSED]).labels.boxes
    assert len(saved(tmp_path / "out", "1.png")[1]) == 3 and files_of(tmp_path / "set") == before


def test_a_copy_that_a_kill_left_without_labels_gets_them(tmp_path):
    labels = scenes.write_coco(tmp_path / "set", range(2))
    for _ in range(2):
        with opened(tmp_path / "out", labels):
            assert len(saved(tmp_path / "out", "1.png")[1]) == 2
        (tmp_path / "out/1.json").unlink()


def test_saved_detections_of_a_video_are_reviewed_and_not_offered_twice(tmp_path):
    clip = write_video(tmp_path / "clip.avi", [scenes.scene(seed)[0] for seed in range(4)])
    assert main(["detect", "face", str(clip), "--every", "2", "--save-labels", str(tmp_path / "found")]) == 0
    for output in ("out", "found"):
        with opened(tmp_path / output, clip, tmp_path / "found") as (folder, _):
            statuses = {each.name.name: each.labels.status for each in folder.pictures()}
        assert [statuses[name] for name in sorted(statuses)] == [Status.MODEL_LABELLED, Status.NEW] * 2


def test_every_real_format_can_be_reviewed(real_data, tmp_path):
    places = [place for place in (real_data / "formats").iterdir() if place.is_dir()]
    for place in places:
        with opened(tmp_path / place.name, place):
            pass
        ours, theirs = load_dataset(tmp_path / place.name), load_dataset(place)
        assert (ours.class_names, ours.object_counts().tolist()) == (
            theirs.class_names,
            theirs.object_counts().tolist(),
        )
    assert places


def test_labels_that_saving_would_harm_are_refused(tmp_path):
    scenes.write_coco(tmp_path / "coco", [0])
    with pytest.raises(ExdetError, match="holds COCO labels"):
        LabelFolder(tmp_path / "coco")
    polygon = {"label": "cat", "shape_type": "polygon", "points": [[1, 1], [50, 9], [9, 50]]}
    (write_photos(tmp_path / "drawn", [0]) / "0.json").write_text(json.dumps({"shapes": [polygon]}))
    with pytest.raises(ExdetError, match=r"0\.json is not a LabelMe file of plain rectangles"):
        LabelFolder(tmp_path / "drawn")


def test_photos_can_be_labelled_where_they_are_and_classes_renamed(tmp_path):
    with opened(write_photos(tmp_path, range(2)), tmp_path) as (folder, _):
        key = keys(folder)
        folder.save(key["0.jpg"], [], [CAT, DOG], Status.CONFIRMED)
        folder.save(key["1.jpg"], [], [CAT._replace(label="CAT")], Status.CONFIRMED)
        assert folder.class_counts() == {"cat": 2, "dog": 1}
        folder.rename_class("cat", " Katze ")
        assert folder.rename_class("dog", "katze") == "Katze" and folder.class_counts() == {"Katze": 3}
        for name in ("", "__ignore__", "a\x1bb"):
            with pytest.raises(ExdetError):
                folder.add_class(name)
    assert sorted(files_of(tmp_path)) == ["0.jpg", "0.json", "1.jpg", "1.json"]
    assert load_dataset(tmp_path).class_names == ["Katze"]
