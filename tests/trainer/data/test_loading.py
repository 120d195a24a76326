import os
import pickle
import shutil
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from exdet.errors import ExdetError
from exdet.images import encode_image
from exdet_trainer.data import load_dataset
from trainer.data import label_writers as writers
from trainer.data.label_writers import (
    SCENES,
    boxes_of,
    brightness_in_box,
    coco_labels,
    texture,
    write,
    write_clip,
    write_picture,
    write_turned,
)

BOX = ("cone", 10, 20, 30, 40)


def names(dataset):
    return [photo.name for photo in dataset.photos]


def write_yolo(folder, *pictures):
    for picture in pictures:
        write_picture(folder / f"{picture}.jpg")
        write(folder / f"{picture.replace('images', 'labels')}.txt", "0 .5 .5 .2 .2")


def test_labels_in_two_formats_are_read_once_and_the_test_split_of_either_counts(tmp_path):
    writers.voc(tmp_path)
    write(tmp_path / "all.json", coco_labels())
    write(tmp_path / "ImageSets/Main/test.txt", "b&w\n")
    training, test = load_dataset(tmp_path), load_dataset(tmp_path, purpose="test")
    assert boxes_of(training) == {name: SCENES[name] for name in ("café 1.jpg", "empty.jpg")}
    assert names(test) == ["JPEGImages/b&w.png"]
    for note in ("read as COCO (all.json)", "passed over Pascal VOC", "held out its test split, 1 photo"):
        assert note in training.summary()


@pytest.mark.parametrize(
    ("folders", "trained", "tested"),
    [
        ("train valid test", "train valid", "test"),
        ("train val2017", "train", "val2017"),
        ("monday contest", "contest monday", "contest monday"),
    ],
)
def test_training_and_testing_share_no_split(tmp_path, folders, trained, tested):
    write_yolo(tmp_path, *(f"{folder}/images/test_tube" for folder in folders.split()))
    for purpose, expected in (("train", trained), ("test", tested)):
        assert [name.split("/")[0] for name in names(load_dataset(tmp_path, purpose=purpose))] == expected.split()


def test_a_test_split_is_trained_on_only_when_it_is_named(tmp_path):
    write_yolo(tmp_path, "images/test/a")
    with pytest.raises(ExdetError, match="in a test split"):
        load_dataset(tmp_path)
    assert names(load_dataset(tmp_path / "labels/test")) == ["images/test/a.jpg"]


@pytest.mark.parametrize(
    "paths",
    [
        "train: ../one/images\ntest: ../two/images",
        "path: /content/set\ntrain: one/images\ntest: [two/images]",
        "train: C:\\set\\one\\images\nval: two.txt\ntest: ../test/images",
    ],
)
def test_yaml_paths_resolve_beside_the_yaml(tmp_path, paths):
    write_yolo(tmp_path, "one/images/a", "two/images/a", "unlisted/images/a")
    write(tmp_path / "two.txt", "./two/images/a.jpg")
    config = write(tmp_path / "data.yaml", f"{paths}\nnames: [cone]")
    assert names(load_dataset(config)) == ["one/images/a.jpg"]
    assert names(load_dataset(config, purpose="test")) == names(load_dataset(tmp_path, purpose="test"))
    assert names(load_dataset(config, purpose="test")) == ["two/images/a.jpg"]


def test_a_yaml_may_stand_apart_from_its_data(tmp_path):
    write_yolo(tmp_path / "sets/cones", "images/train/a")
    config = write(tmp_path / "configs/cones.yaml", "path: ../sets/cones\ntrain: images/train\nnames: [cone]")
    assert boxes_of(load_dataset(config)) == {"a.jpg": [("cone", 80, 40, 120, 60)]}


def test_pictures_of_one_name_are_told_apart_or_refused(tmp_path):
    for folder in ("train", "test"):
        write_picture(tmp_path / folder / "a.jpg")
    table = "file,xmin,ymin,xmax,ymax\na.jpg,1,2,30,40"
    assert names(load_dataset(write(tmp_path / "train_labels.csv", table))) == ["train/a.jpg"]
    with pytest.raises(ExdetError, match="both hold a picture"):
        load_dataset(write(tmp_path / "labels.csv", table))


def test_a_name_matches_as_macos_spells_it(tmp_path):
    write_picture(tmp_path / unicodedata.normalize("NFD", "café.JPG"))
    write(tmp_path / "._labels.json", b"\0\5")
    write(tmp_path / "labels.json", coco_labels({"café.jpg": [BOX]}))
    dataset = load_dataset(tmp_path)
    assert (len(dataset.photos), dataset.problems) == (1, [])


def test_several_arguments_combine_without_repeats(tmp_path):
    labels = writers.coco(tmp_path)
    more = write(
        tmp_path / "more.csv", "file,class,xmin,ymin,xmax,ymax\nb&w.png,CONE,151,41,170,100\nb&w.png,ant,1,1,9,9"
    )
    dataset = load_dataset([labels, str(more), labels])
    assert dataset.class_names == ["ant", "cone", "stop sign"]
    assert boxes_of(dataset) == SCENES | {"b&w.png": [*SCENES["b&w.png"], ("ant", 1, 1, 9, 9)]}


def test_crop_folders(tmp_path):
    for name in ("Positives/cat/a.png", "Positives/dog/b.png", "neg/c.png", "drafts/d.png"):
        write_picture(tmp_path / name, texture(1, 50, 20))
    expected = {"a.png": [("cat", 0, 0, 50, 20)], "b.png": [("dog", 0, 0, 50, 20)], "c.png": []}
    assert boxes_of(load_dataset(tmp_path)) == expected
    assert boxes_of(load_dataset([tmp_path / "Positives", tmp_path / "neg"])) == expected
    with pytest.raises(ExdetError, match="put crops in pos/"):
        load_dataset(tmp_path / "drafts")


def test_unlabelled_scenes_are_neither_crops_nor_background(tmp_path):
    for name in ("a", "b"):
        write_picture(tmp_path / f"pos/{name}.jpg")
    write(tmp_path / "info.dat", "pos/a.jpg 1 1 2 30 40")
    write(tmp_path / "all.txt", "pos/a.jpg\npos/b.jpg")
    dataset = load_dataset(tmp_path)
    assert names(dataset) == ["pos/a.jpg"]
    assert "left out 1 picture with no labels (pos/b.jpg)" in dataset.summary()


def test_negatives_alone_load_and_their_labels_are_disregarded(tmp_path):
    writers.labelme(tmp_path / "false")
    listing = write(tmp_path / "bg.txt", str(write_picture(tmp_path / "wall.png")))
    dataset = load_dataset([], negatives=[tmp_path / "false", listing])
    assert names(dataset) == ["false/b&w.png", "false/café 1.jpg", "false/empty.jpg", "wall.png"]
    assert dataset.class_names == []
    assert all(photo.boxes.shape == (0, 4) for photo in dataset.photos)
    assert load_dataset([]).summary() == "0 photos, 0 objects"


def test_a_clip_is_sampled_evenly_and_read_in_any_order_by_any_thread(tmp_path):
    photos = load_dataset([], negatives=write_clip(tmp_path / "yard.avi", 250)).photos
    assert (len(photos), photos[0].frame, photos[-1].frame) == (100, 1, 248)
    photos = [*photos, *photos[::-7], pickle.loads(pickle.dumps(photos[50]))]
    with ThreadPoolExecutor(3) as pool:
        brightness = list(pool.map(lambda photo: photo.read(2).mean(), photos))
    assert np.abs(np.array(brightness) - [photo.frame for photo in photos]).max() < 3


def test_coco_labels_of_a_clip(tmp_path):
    write_clip(tmp_path / "yard.avi", 5)
    labels = coco_labels({"yard.avi": [BOX]})
    labels["images"] = [{"id": 10, "frame_index": 4, "file_name": "yard.avi"}]
    labels["images"] += [{"id": frame, "file_name": "yard.avi"} for frame in (2, 99)]
    dataset = load_dataset(write(tmp_path / "yard.json", labels))
    assert names(dataset) == ["yard.avi#4", "yard.avi#2"]
    assert "has no frame 99" in str(dataset.problems[0])


def test_bad_boxes_and_pictures_are_listed_and_the_rest_is_kept(tmp_path):
    flawed = [
        ("cone", 50, 50, 40, 60),
        ("cone", 5, 5, 5, 9),
        ("cone", 300, 0, 320, 20),
        ("cone", float("nan"), 0, 9, 9),
    ]
    scenes = {"good.jpg": [BOX, *flawed], "no boxes left.jpg": flawed[:1], "cut.jpg": [BOX], "cut.png": [BOX]}
    for name in scenes:
        path = write_picture(tmp_path / name)
        if name.startswith("cut"):
            path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    write(tmp_path / "blank.jpg", b"")
    dataset = load_dataset(write(tmp_path / "x.json", coco_labels(scenes | {"blank.jpg": [], "gone.jpg": [BOX]})))
    assert boxes_of(dataset) == {"good.jpg": [BOX]}
    files = ["x.json", *["good.jpg"] * 4, "no boxes left.jpg", "cut.jpg", "cut.png", "blank.jpg"]
    assert [problem.file for problem in dataset.problems] == files
    assert str(tmp_path) not in dataset.summary()
    assert "and 7 more" in dataset.summary(2)


def test_boxes_follow_a_picture_that_was_resized_after_labelling(tmp_path):
    write_picture(tmp_path / "a.jpg")
    labels = coco_labels({"a.jpg": [BOX]})
    labels["images"][0] |= {"width": 400, "height": 200}
    dataset = load_dataset(write(tmp_path / "x.json", labels))
    assert boxes_of(dataset) == {"a.jpg": [("cone", 5, 10, 15, 20)]}
    assert "scaled" in dataset.problems[0].cause


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied(tmp_path, orientation, suffix):
    write_turned(tmp_path / f"a.{suffix}", orientation)
    (photo,) = load_dataset(write(tmp_path / "x.json", coco_labels({f"a.{suffix}": [BOX]}))).photos
    assert (photo.width, photo.height) == (200, 100)
    assert min(brightness_in_box(photo), brightness_in_box(photo, 2)) > 240


def test_a_stated_size_reveals_labels_drawn_without_rotation(tmp_path):
    write_turned(tmp_path / "a.jpg", 6)
    labels = coco_labels({"a.jpg": [("cone", 20, 170, 40, 190)]})
    labels["images"][0] |= {"width": 100, "height": 200}
    (photo,) = load_dataset(write(tmp_path / "x.json", labels)).photos
    assert (photo.width, photo.height) == (100, 200)
    assert brightness_in_box(photo) > 240


def test_labels_for_a_picture_that_was_turned_since_are_not_used(tmp_path):
    write_picture(tmp_path / "a.jpg")
    labels = coco_labels({"a.jpg": [BOX]})
    labels["images"][0] |= {"width": 100, "height": 200}
    with pytest.raises(ExdetError, match=r"it is 200x100, but x\.json says 100x200"):
        load_dataset(write(tmp_path / "x.json", labels))


def test_a_half_turn_needs_the_option_except_in_imglab(tmp_path):
    write_turned(tmp_path / "a.jpg", 3)
    labels = write(tmp_path / "x.json", coco_labels({"a.jpg": [("cone", 170, 60, 190, 80)]}))
    assert brightness_in_box(load_dataset(labels).photos[0]) < 10
    assert brightness_in_box(load_dataset(labels, exif="ignore").photos[0]) > 240
    image = "<image file='a.jpg'><box top='60' left='170' width='20' height='20'/></image>"
    labels = write(tmp_path / "x.xml", f"<dataset><images>{image}</images></dataset>")
    assert brightness_in_box(load_dataset(labels).photos[0]) > 240


@pytest.mark.parametrize("size", [(1, 1), (37, 21)])
@pytest.mark.parametrize(
    ("mode", "colour", "name"),
    [
        ("I;16", 128 * 257, "a.png"),
        ("I;16", 128 * 257, "a.tif"),
        ("CMYK", (0, 0, 0, 127), "a.jpg"),
        ("P", (128, 128, 128), "a.png"),
        ("RGBA", (128, 128, 128, 40), "a.png"),
        ("L", 128, "a.jpg"),
    ],
)
def test_odd_pictures_read_as_bgr_at_every_shrink(tmp_path, mode, colour, name, size):
    Image.new(mode, size, colour).save(tmp_path / name)
    (photo,) = load_dataset([], negatives=tmp_path / name).photos
    assert (photo.width, photo.height) == size
    for shrink in (1, 2, 4, 8):
        image = photo.read(shrink)
        assert (image.shape, image.dtype) == ((-(-size[1] // shrink), -(-size[0] // shrink), 3), np.uint8)
        assert np.abs(image.astype(int) - 128).max() <= 2


def test_a_jpeg_past_the_size_limit_is_refused_from_its_header(tmp_path):
    content = write_picture(tmp_path / "a.jpg").read_bytes()
    at = content.index(b"\xff\xc0") + 5
    write(tmp_path / "a.jpg", content[:at] + (20000).to_bytes(2) * 2 + content[at + 4 :])
    with pytest.raises(ExdetError, match="megapixels"):
        load_dataset([], negatives=tmp_path)


def test_the_trainer_has_opencv_refuse_a_large_picture_from_its_header(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 20000 20000 255 ")
    result = subprocess.run(
        [sys.executable, "-m", "exdet", "train", "--from", "person", "--negatives", ".", "-o", "m.exd"],
        cwd=tmp_path,
        env={name: value for name, value in os.environ.items() if not name.startswith("OPENCV")},
        capture_output=True,
        text=True,
    )
    assert "is too large" in result.stderr


def test_terminal_escapes_in_names_stay_text(tmp_path):
    write_picture(tmp_path / "a.jpg")
    scenes = {"a.jpg": [("\x1b[2J<b>", 1, 1, 9, 9)], "\x1b]0;x\x07\n\0.jpg": [BOX]}
    dataset = load_dataset(write(tmp_path / "x.json", coco_labels(scenes)))
    assert dataset.class_names == ["\\x1b[2J<b>"]
    assert all(line.isprintable() for line in dataset.summary().split("\n"))


def test_a_missing_path_and_a_vanished_picture_are_explained(tmp_path):
    with pytest.raises(ExdetError, match="nowhere: No such file"):
        load_dataset(tmp_path / "nowhere")
    photo = load_dataset(writers.coco(tmp_path)).photos[0]
    shutil.rmtree(tmp_path / "images")
    with pytest.raises(ExdetError, match="cannot read"):
        photo.read(4)


def test_labels_whose_picture_is_missing_do_not_land_on_a_test_photo(tmp_path):
    write_yolo(tmp_path, "train/images/1", "test/images/2")
    write(tmp_path / "train/labels/2.txt", "0 .1 .1 .1 .1")
    dataset = load_dataset(tmp_path, purpose="test")
    assert boxes_of(dataset) == {"2.jpg": [("0", 80, 40, 120, 60)]}
    assert [problem.file for problem in dataset.problems] == ["train/labels/2.txt"]


def test_crops_join_the_only_named_class(tmp_path):
    write_picture(tmp_path / "pos/a.png")
    write_picture(tmp_path / "b.png")
    write(tmp_path / "x.json", coco_labels({"b.png": [BOX]}))
    dataset = load_dataset(tmp_path)
    assert (dataset.class_names, dataset.object_counts().tolist()) == (["cone"], [2])
    assert "boxes without a class are taken as cone (pos/a.png)" in dataset.notes


def test_a_picture_moved_among_the_negatives_loses_its_labels(tmp_path):
    writers.labelme(tmp_path)
    (tmp_path / "false").mkdir()
    (tmp_path / "b&w.png").rename(tmp_path / "false/b&w.png")
    assert boxes_of(load_dataset(tmp_path, negatives=tmp_path / "false")) == SCENES | {"b&w.png": []}


def test_a_bare_stream_is_counted_and_rewound(tmp_path):
    frames = (encode_image(np.full((48, 64, 3), 5 * index, np.uint8)) for index in range(12))
    photos = load_dataset([], negatives=write(tmp_path / "caméra.mjpeg", b"".join(frames))).photos
    assert [round(photo.read().mean() / 5) for photo in photos[::-1]] == list(range(12))[::-1]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_video_whose_name_is_not_unicode_is_refused(tmp_path):
    write_clip(tmp_path / "a.avi", 2).rename(tmp_path / "\udce9.avi")
    with pytest.raises(ExdetError, match="give it a name in UTF-8"):
        load_dataset([], negatives=tmp_path)


@pytest.mark.parametrize("path", ["..", "../far/away/in/another/place"])
def test_a_yaml_does_not_start_a_search_of_everything_above_it(tmp_path, path):
    write_yolo(tmp_path / "set", "images/a")
    (tmp_path / "far/away/in/another/place").mkdir(parents=True)
    config = write(tmp_path / "set/data.yaml", f"train: images\ntest: {path}\nnames: [cone]")
    with pytest.raises(ExdetError, match="do not lie together"):
        load_dataset(config)


def test_a_clip_whose_frame_rate_varies_gives_the_right_frames_in_any_order(tmp_path, program):
    slowing = ["-vf", "setpts='if(lt(N,150),N,150+(N-150)*5)/25/TB'", "-fps_mode", "vfr", "-qscale:v", "2"]
    even, uneven = write_clip(tmp_path / "even.avi", 250), tmp_path / "uneven.mp4"
    subprocess.run(
        [program("ffmpeg"), "-v", "error", "-r", "25", "-i", even, *slowing, "-c:v", "mpeg4", uneven], check=True
    )
    photos = load_dataset([], negatives=uneven).photos[::-3]
    assert len(photos) > 30
    assert [photo.read().mean() for photo in photos] == pytest.approx([photo.frame for photo in photos], abs=4)
