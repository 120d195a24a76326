"""No object becomes background, no box lands on another photo or counts twice, and what is passed over is named."""

import tracemalloc

import numpy as np
import pytest

from exdet.errors import ExdetError
from exdet_trainer.data import load_dataset
from trainer.data import label_writers as writers
from trainer.data.label_writers import coco_labels, ignored_of, objects_of, write, write_picture, write_turned

CONE, YOLO_CONE = ("cone", 10, 20, 30, 40), "0 .1 .3 .1 .2"
NAMES = {"classes.txt": "cone"}
HEADER = "file,label,xmin,ymin,xmax,ymax\n"


def voc(name="", left=11):
    box = f"<bndbox><xmin>{left}</xmin><ymin>21</ymin><xmax>{left + 19}</xmax><ymax>40</ymax></bndbox>"
    return f"<annotation><filename>{name}</filename><object><name>cone</name>{box}</object></annotation>"


@pytest.mark.parametrize(
    ("pictures", "label"),
    [(["b.png.jpg"], "b.png.txt"), (["b.png.jpg", "b.png"], "b.png.txt"), (["b.jpg"], "b.jpg.txt")],
)
def test_a_name_with_two_endings_finds_its_picture(load_one, pictures, label):
    assert objects_of(load_one({label: YOLO_CONE, **NAMES}, pictures))[pictures[0]] == [CONE]


@pytest.mark.parametrize(
    ("files", "unread"),
    [
        ({"b.json": {"objects": [1]}}, "b.json"),
        ({"b.jpg.json": {"objects": [1]}, "b.xml": "<annotation/>"}, "b.jpg.json"),
        ({"b.txt": "cone 10 20 30 40", "b.xml": "<annotation/>"}, "b.txt"),
        ({"more.json": {"photos": ["far/b.jpg"]}}, "more.json"),
        ({"more.json": '{"images": [{"file_name": "b.jpg"'}, "more.json"),
    ],
)
def test_a_photo_whose_labels_were_not_read_is_not_background(load_one, files, unread):
    dataset = load_one({"a.txt": YOLO_CONE, **NAMES, **files}, ["a.jpg", "b.jpg", "c.jpg"])
    assert objects_of(dataset) == {"a.jpg": [CONE], "c.jpg": []}
    assert [problem.file for problem in dataset.problems] == [unread, "b.jpg"]


def test_scenes_with_unread_labels_are_not_crops(load_one):
    with pytest.raises(ExdetError, match="no label format"):
        load_one({"pos/a.json": {"objects": [1]}}, ["pos/a.jpg"])


def test_a_photo_that_one_file_calls_empty_and_another_labels_badly_is_left_out(load_one):
    files = {"one.csv": HEADER + "a.jpg,cone,10,20,30,40\nb.jpg,,,,,", "two.csv": HEADER + "b.jpg,cone,10,20,?,40"}
    assert objects_of(load_one(files, ["a.jpg", "b.jpg"])) == {"a.jpg": [CONE]}


@pytest.mark.parametrize(("files", "picture"), [({"b.txt": YOLO_CONE}, "b (1).jpg"), ({}, "a.png")])
def test_a_picture_that_may_have_lost_its_yolo_file_is_not_background(load_one, files, picture):
    dataset = load_one({"a.txt": YOLO_CONE, **NAMES, **files}, ["a.jpg", picture])
    assert objects_of(dataset) == {"a.jpg": [CONE]}
    assert f"left out 1 picture with no labels ({picture})" in dataset.summary()


@pytest.mark.parametrize(("labelled", "photos"), [(2, 2), (12, 24)])
@pytest.mark.parametrize("tool", ["YOLO", "VIA"])
def test_the_rest_of_an_unfinished_labelling_is_not_background(load_one, tool, labelled, photos):
    pictures = [f"{at}.jpg" for at in range(labelled + 12)]
    region = {"shape_attributes": {"name": "rect", **writers.xywh(*CONE[1:])}}
    via = {name: {"filename": name, "regions": [region] * (at < labelled)} for at, name in enumerate(pictures)}
    dataset = load_one(
        {"x.json": via} if tool == "VIA" else {f"{at}.txt": YOLO_CONE for at in range(labelled)}, pictures
    )
    assert len(dataset.photos) == photos
    assert ("--negatives" in dataset.summary()) == (photos == labelled)


def test_whatever_is_passed_over_is_named(tmp_path, load_one):
    write_picture(tmp_path / ".trash/b.jpg")
    writers.write_clip(tmp_path / "yard.avi", 2)
    files = {"a.xml": voc(), "a.json": {"gps": 1}, "c.dng": b"raw", "c.xml": voc("c.dng"), "README.txt": "ours"}
    summary = load_one(files | {"x.json": {"epochs": 3}}).summary()
    for named in (
        ".trash: it is a hidden",
        "video with no labels (yard.avi)",
        "(a.json, c.dng)",
        "x.json: it is in no",
    ):
        assert named in summary
    assert "c.xml: c.dng is not in a picture format" in summary
    assert "README" not in summary


def test_linked_folders_are_followed_once(tmp_path):
    write_picture(tmp_path / "elsewhere/a.jpg")
    write(tmp_path / "set/labels/a.xml", voc())
    (tmp_path / "set/images").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/loop").symlink_to(tmp_path / "set")
    assert objects_of(load_dataset(tmp_path / "set")) == {"images/a.jpg": [CONE]}


@pytest.mark.parametrize(
    "files",
    [
        {"monday/1.xml": voc("1.jpg", 51), "tuesday/1.xml": voc("1.jpg")},
        {"tuesday/copy.xml": voc("1.jpg", 51), "tuesday/1.xml": voc("1.jpg")},
        {"x.csv": HEADER + "monday/1.jpg,cone,50,20,70,40\ntuesday/1.jpg,cone,10,20,30,40"},
    ],
)
def test_the_boxes_of_a_missing_picture_do_not_land_on_its_namesake(load_one, files):
    dataset = load_one(files, ["monday/2.jpg", "tuesday/1.jpg"])
    assert (objects_of(dataset), len(dataset.problems)) == ({"tuesday/1.jpg": [CONE]}, 1)


def test_a_mask_among_the_labels_is_not_the_photo(load_one):
    dataset = load_one({"annotations/xmls/a.xml": voc("a.jpg")}, ["annotations/masks/a.png", "images/a.jpg"])
    assert objects_of(dataset) == {"images/a.jpg": [CONE]}


def test_pictures_are_found_in_a_neighbouring_folder_but_not_in_another_set(tmp_path):
    labels = write(tmp_path / "tables/x.csv", HEADER + "a.jpg,cone,10,20,30,40")
    write_picture(tmp_path / "other set/a.jpg")
    with pytest.raises(ExdetError, match="no picture"):
        load_dataset(labels)
    write_picture(tmp_path / "Images/day/a.jpg")
    assert objects_of(load_dataset(labels)) == objects_of(load_dataset(labels.parent)) == {"Images/day/a.jpg": [CONE]}


def test_two_peoples_boxes_of_one_object_count_once(load_one):
    files = {"ann.csv": HEADER + "a.jpg,cone,10,20,30,40\na.jpg,cone,12,20,32,40"}
    files["bob.csv"] = HEADER + "a.jpg,cone,7,22,29,43\na.jpg,cone,50,20,70,40"
    assert objects_of(load_one(files)) == {"a.jpg": [CONE, ("cone", 12, 20, 32, 40), ("cone", 50, 20, 70, 40)]}


def test_an_object_that_only_the_format_passed_over_has_is_ignored(load_one):
    dataset = load_one({"a.xml": voc(), "a.txt": YOLO_CONE + "\n1 .5 .5 .2 .2"})
    assert (objects_of(dataset), ignored_of(dataset)) == ({"a.jpg": [CONE]}, {"a.jpg": [("cone", 80, 40, 120, 60)]})


def test_a_photo_in_two_files_is_held_out_once(load_one):
    rows = [f"{name}.jpg,cone,10,20,30,40\n" for name in "ab"]
    dataset = load_one({"all.csv": HEADER + "".join(rows), "test.csv": HEADER + rows[1]}, ["a.jpg", "b.jpg"])
    assert "held out its test split, 1 photo" in dataset.summary()


@pytest.mark.parametrize(
    ("header", "written"),
    [
        ("x,y,w,h", lambda x, y, r, b: (x, y, r, b)),
        ("x,y,w,h", lambda x, y, r, b: ((x + r) / 2, (y + b) / 2, r - x, b - y)),
        ("x1,y1,x2,y2", lambda x, y, r, b: (x, y, r - x, b - y)),
    ],
)
def test_numbers_that_fit_the_pictures_only_in_another_layout_are_read_so(load_one, header, written):
    boxes = [(120, 10, 196, 40), (20, 60, 50, 98), (150, 50, 198, 96), (4, 4, 30, 30)]
    text = f"file,{header}\n" + "".join("a.jpg,{},{},{},{}\n".format(*written(*box)) for box in boxes)
    dataset = load_one({"x.csv": text})
    assert objects_of(dataset) == {"a.jpg": [("object", *box) for box in boxes]}
    assert "3 of 4 do not fit their pictures" in dataset.summary()


def test_boxes_that_pass_the_edge_on_purpose_keep_their_layout(load_one):
    boxes = [("cone", 150, 50, 230, 96), ("cone", 170, 60, 215, 120), ("cone", -20, 4, 30, 30), CONE]
    assert objects_of(load_one({"x.json": coco_labels({"a.jpg": boxes})})) == {"a.jpg": boxes}


def load_turned(folder, photos):
    """Each photo is an EXIF orientation, a box, and the size that the labels state."""
    labels = coco_labels({f"{at}.jpg": [("cone", *box)] for at, (_, box, _) in enumerate(photos)})
    for image, (orientation, _, size) in zip(labels["images"], photos, strict=True):
        write_turned(folder / image["file_name"], orientation)
        image.update(zip(("width", "height"), size, strict=False))
    return load_dataset(write(folder / "x.json", labels)).photos


@pytest.mark.parametrize("size", [(100, 200), ()])
def test_an_upside_down_photo_follows_those_that_were_labelled_without_rotation(tmp_path, size):
    photos = load_turned(tmp_path, [(6, (20, 170, 40, 190), size), (3, (170, 60, 190, 80), (200, 100))])
    assert [writers.brightness_in_box(photo) > 240 for photo in photos] == [True, True]


def test_one_box_beyond_the_stated_size_shows_that_all_were_drawn_upright(tmp_path):
    photos = load_turned(tmp_path, [(6, CONE[1:], (100, 200)), (6, (150, 20, 190, 40), (100, 200))])
    assert [(photo.width, photo.height) for photo in photos] == [(200, 100)] * 2
    assert writers.brightness_in_box(photos[0]) > 240


def test_boxes_for_a_picture_of_another_shape_are_used_only_if_the_stated_size_is_what_is_wrong(load_one):
    labels = coco_labels({"cropped.jpg": [CONE], "a.jpg": [("cone", 150, 20, 190, 40)]})
    labels["images"][0] |= {"width": 300, "height": 300}
    labels["images"][1] |= {"width": 100, "height": 50}
    dataset = load_one({"x.json": labels}, ["a.jpg", "cropped.jpg"])
    assert objects_of(dataset) == {"a.jpg": [("cone", 150, 20, 190, 40)]}
    assert "may have been cropped" in dataset.problems[0].cause


def test_five_thousand_boxes_in_two_files_need_no_table_of_all_pairs(tmp_path):
    write_picture(tmp_path / "a.jpg", writers.texture(0, 1000, 500))
    corners = np.mgrid[:1000:10, :500:10].reshape(2, -1).T.tolist()
    for shift, name in enumerate(("ann.json", "bob.json")):
        write(tmp_path / name, coco_labels({"a.jpg": [("seed", x, y, x + 8 + shift, y + 8) for x, y in corners]}))
    tracemalloc.start()
    try:
        assert load_dataset(tmp_path).object_counts().tolist() == [5000]
        assert tracemalloc.get_traced_memory()[1] < 5000**2  # less than a byte a pair
    finally:
        tracemalloc.stop()
