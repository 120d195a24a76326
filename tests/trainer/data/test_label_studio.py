import itertools
import json

import numpy as np
import pytest

from exdet.errors import ExdetError
from exdet_trainer.data import load_dataset
from trainer.data.label_writers import coco_labels, objects_of, write, write_clip, write_table, write_turned, xywh

SIZE = {"original_width": 200, "original_height": 100}
RECTANGLE = {**xywh(5, 20, 15, 40), "rectanglelabels": ["cone"]}
CONE = ("cone", 10, 20, 30, 40)


def task(address, *values, **more):
    return {"data": {"image": address}, "annotations": [{"result": [{**SIZE, **more, "value": v} for v in values]}]}


def packed(values):
    """Runs with lengths of 3, 4, 8 or 16 bits; a short run is written value by value."""
    bits = f"{len(values):032b}{7:05b}" + "".join(f"{width - 1:04b}" for width in (3, 4, 8, 16))
    for value, run in itertools.groupby(values):
        length = len(list(run))
        bits += f"000{length - 1:03b}" + f"{value:08b}" * length if length < 5 else f"111{length - 1:016b}{value:08b}"
    return [int(bits[at : at + 8].ljust(8, "0"), 2) for at in range(0, len(bits), 8)]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("colour", [(255, 255, 255, 255), (9, 0, 200, 128)])
def test_a_brush_mask_gives_the_bounds_of_its_pixels(load_one, seed, colour):
    chance = np.random.default_rng(seed)
    mask = np.zeros((100, 200, 4), np.uint8)
    for x, y in chance.integers(0, (190, 90), (3, 2)):
        mask[y : y + 7, x : x + chance.integers(2, 200)] = colour
    mask[50:53] |= np.uint8(colour) * np.uint8(seed == 0)  # a run that goes on into the next row
    rows, columns = np.nonzero(mask[..., 3])
    brush = {"format": "rle", "rle": packed(mask.ravel().tolist()), "brushlabels": ["cone"]}
    expected = ("cone", columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    assert objects_of(load_one({"x.json": [task("a.jpg", brush)]})) == {"a.jpg": [expected]}


@pytest.mark.parametrize(("degrees", "box"), [(0, (80, 40, 120, 60)), (90, (90, 30, 110, 70))])
def test_an_ellipse_is_a_centre_and_two_radii(load_one, degrees, box):
    ellipse = {"x": 50, "y": 50, "radiusX": 10, "radiusY": 10, "rotation": degrees, "ellipselabels": ["cone"]}
    assert objects_of(load_one({"x.json": [task("a.jpg", ellipse)]})) == {"a.jpg": [("cone", *box)]}


@pytest.mark.parametrize(
    "value",
    [{"x": 5, "y": 5, "width": 0.2, "keypointlabels": ["cone"]}, {"imageDataURL": "data:"}, {"rle": [0, 1, 2]}],
)
def test_a_photo_with_only_an_unreadable_region_is_not_background(load_one, value):
    tasks = [task("a.jpg", RECTANGLE), task("b.jpg", value), task("c.jpg", {"choices": ["nothing here"]})]
    dataset = load_one({"x.json": tasks}, ["a.jpg", "b.jpg", "c.jpg"])
    assert objects_of(dataset) == {"a.jpg": [CONE], "c.jpg": []}
    assert [problem.file for problem in dataset.problems] == ["b.jpg"]


def test_of_two_annotators_the_later_is_read_in_every_export(tmp_path, load_one):
    flat = [
        {"image": "a.jpg", "annotation_id": 9, "annotator": 2, "label": [RECTANGLE]},
        {"image": "a.jpg", "annotation_id": 4, "annotator": 1, "label": [RECTANGLE | {"x": 50}]},
    ]
    assert objects_of(load_one({"min.json": flat})) == {"a.jpg": [CONE]}
    rows = [[*flat[0]], *([*[*each.values()][:-1], json.dumps(each["label"])] for each in flat)]
    assert objects_of(load_dataset(write_table(tmp_path / "x.csv", rows))) == {"a.jpg": [CONE]}
    labels = coco_labels({"a.jpg": [CONE], "again": [("cone", 100, 20, 120, 40)]}) | {
        "info": {"contributor": "Label Studio"}
    }
    labels["images"][1]["file_name"] = "a.jpg"
    assert objects_of(load_dataset(write(tmp_path / "result.json", labels))) == {"a.jpg": [CONE]}


def test_a_rectangle_and_its_separate_label_are_one_box(load_one):
    shape = xywh(5, 20, 15, 40)
    flat = [{"image": "a.jpg", "annotation_id": 1, "box": [shape], "label": [shape | {"labels": ["cone"]}]}]
    assert objects_of(load_one({"min.json": flat})) == {"a.jpg": [CONE]}


def test_regions_go_to_their_own_picture_of_a_task(load_one):
    tasks = [task("", RECTANGLE, item_index=1) | {"data": {"pages": ["a.jpg", "b.jpg"]}}]
    tasks += [task("", RECTANGLE, to_name="right") | {"data": {"left": "c.jpg", "right": "d.jpg"}}]
    assert objects_of(load_one({"x.json": tasks}, [f"{n}.jpg" for n in "abcd"])) == {"b.jpg": [CONE], "d.jpg": [CONE]}


def test_a_cell_that_a_spreadsheet_cut_short_is_not_background(tmp_path, load_one):
    cells = json.dumps([RECTANGLE])
    write_table(
        tmp_path / "x.csv",
        [["annotation_id", "annotator", "image", "label"], [1, 1, "a.jpg", cells], [2, 1, "b.jpg", cells[:30]]],
    )
    dataset = load_one({}, ["a.jpg", "b.jpg"])
    assert (objects_of(dataset), [problem.file for problem in dataset.problems]) == ({"a.jpg": [CONE]}, ["b.jpg"])


@pytest.mark.parametrize("stored", ["front porch (2).jpg", "ffeeddcc__0a1b2c3d-front_porch_2.jpg"])
@pytest.mark.parametrize(
    "files",
    [
        {"x.json": [task("/data/upload/3/0a1b2c3d-front_porch_2.jpg", RECTANGLE)]},
        {"result.json": coco_labels({"images\\99887766__0a1b2c3d-front_porch_2.jpg": [CONE]})},
        {"labels/0a1b2c3d-front_porch_2.txt": "0 .1 .3 .1 .2", "classes.txt": "cone", "notes.json": {}},
    ],
    ids=["JSON", "COCO", "YOLO"],
)
def test_a_picture_is_found_under_its_upload_name(load_one, files, stored):
    dataset = load_one(files, [f"images/{stored}"])
    assert (objects_of(dataset), dataset.problems) == ({f"images/{stored}": [CONE]}, [])


def test_two_uploads_of_one_name_do_not_share_a_picture(load_one):
    tasks = [task(f"/data/upload/1/{prefix * 8}-a.jpg", RECTANGLE) for prefix in "12"] + [task("b.jpg", RECTANGLE)]
    dataset = load_one({"x.json": tasks}, ["a.jpg", "b.jpg"])
    assert (list(objects_of(dataset)), len(dataset.problems)) == (["b.jpg"], 2)


def test_its_coco_states_the_size_of_a_phone_photo_before_rotation(tmp_path):
    write_turned(tmp_path / "a.jpg", 6)
    labels = coco_labels({"a.jpg": [CONE, ("cone", 25, 40, 75, 120)]}) | {"info": {"contributor": "Label Studio"}}
    labels["images"][0] |= {"width": 100, "height": 200}
    labels["annotations"][1]["segmentation"] = [[25, 40, 75, 40, 75, 120]]
    dataset = load_dataset(write(tmp_path / "result.json", labels))
    assert (objects_of(dataset), dataset.problems) == ({"a.jpg": [CONE, ("cone", 50, 20, 150, 60)]}, [])
    assert dataset.photos[0].read()[20:40, 10:30].mean() > 240


def video_task(rate, *sequences):
    def key(frame, x, enabled):
        return {"frame": frame, "time": frame / rate, "enabled": enabled, "x": x, "y": 25, "width": 25, "height": 50}

    tracks = ({"labels": ["fox"], "framesCount": 999, "sequence": [key(*each) for each in keys]} for keys in sequences)
    return [task("/data/upload/1/0a1b2c3d-yard.avi", *tracks)]


def left_edges(dataset):
    return {photo.frame: photo.boxes[:, 0].tolist() for photo in dataset.photos}


def test_video_boxes_move_between_key_frames_while_they_are_enabled(tmp_path):
    write_clip(tmp_path / "yard.avi", 12)
    tasks = video_task(10, [(1, 0, True), (3, 50, False), (7, 25, False)], [(6, 75, True)])
    expected = {0: [0], 1: [16], 2: [32], 5: [48], 6: [16, 48]}
    assert left_edges(load_dataset(write(tmp_path / "x.json", tasks))) == expected


def test_video_frames_are_matched_by_time_when_the_project_has_another_frame_rate(tmp_path):
    write_clip(tmp_path / "yard.avi", 12)  # at 10 a second
    dataset = load_dataset(write(tmp_path / "x.json", video_task(24, [(13, 25, True), (24, 25, False)])))
    assert left_edges(dataset) == {frame: [16] for frame in range(5, 10)}


def test_two_key_frames_cannot_fill_the_memory(tmp_path):
    write_clip(tmp_path / "yard.avi", 2)
    with pytest.raises(ExdetError, match="over 1,000,000 boxes"):
        load_dataset(write(tmp_path / "x.json", video_task(24, [(1, 0, True), (10**8, 0, True)])))
