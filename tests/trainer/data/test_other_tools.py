"""What is particular to each of the smaller formats."""

import json
import math

import numpy as np
import pytest

from exdet_trainer.data import load_dataset
from trainer.data import label_writers as writers
from trainer.data.label_writers import SCENES, boxes_of, ignored_of, objects_of, write, write_clip, xywh

CONE = ("cone", 10, 20, 30, 40)


def shape(label, *points, **more):
    return {"label": label, "points": points or [[10, 20], [30, 40]], "shape_type": "polygon", **more}


def test_labelme_joins_a_group_and_knows_its_reserved_labels(load_one):
    shapes = [
        shape("cone", [10, 20], [30, 25], group_id=0),
        shape("cup", [50, 50], [60, 60], group_id=0),
        shape("cone", [15, 35], [20, 40], group_id=0),
        shape("cone", [70, 70], [80, 80], group_id=None),
        shape("_background_"),
        shape("__ignore__", [100, 10], [140, 50]),
    ]
    dataset = load_one({"a.json": {"shapes": shapes}})
    assert objects_of(dataset) == {"a.jpg": [CONE, ("cup", 50, 50, 60, 60), ("cone", 70, 70, 80, 80)]}
    assert ignored_of(dataset) == {"a.jpg": [("cone", 100, 10, 140, 50), ("cup", 100, 10, 140, 50)]}


def test_labelme_flags_mark_a_models_labels_and_skipped_pictures(tmp_path, load_one):
    files = {
        "a.json": {"shapes": [shape("cone")], "flags": {"model_labelled": True}},
        "b.json": {"shapes": [shape("cone")], "flags": {"model_labelled": False, "skipped": False}},
        "c.json": {"shapes": [], "flags": None},
        "d.json": {"shapes": [shape("cone")], "flags": {"skipped": True}},
        "d.txt": "0 .5 .5 .2 .2",
    }
    dataset = load_one(files, [f"{name}.jpg" for name in "abcd"])
    assert objects_of(dataset) == {"a.jpg": [CONE], "b.jpg": [CONE], "c.jpg": []}
    assert [photo.model_labelled for photo in dataset.photos] == [True, False, False]
    assert "3 photos (1 of them background, 1 of them model-labelled)" in dataset.summary()
    assert "left out 1 picture flagged as skipped (d.jpg)" in dataset.summary()
    assert "d.jpg" not in objects_of(load_dataset([tmp_path, tmp_path / "d.txt"]))


@pytest.mark.parametrize(("text", "boxes"), [("0 .5 .5 .2 .2", [("0", 80, 40, 120, 60)]), ("", [])])
def test_a_persons_labels_go_before_a_models(load_one, text, boxes):
    dataset = load_one({"a.json": {"shapes": [shape("cone")], "flags": {"model_labelled": True}}, "a.txt": text})
    assert (boxes_of(dataset), dataset.photos[0].model_labelled) == ({"a.jpg": boxes}, False)


def test_labelme_xml_skips_deleted_objects_and_reads_masks(load_one):
    box = "<segm><box><xmin>10</xmin><ymin>20</ymin><xmax>30</xmax><ymax>40</ymax></box></segm>"
    objects = "".join(
        f"<object><name>{n}</name><deleted>{d}</deleted>{box}</object>" for n, d in [("cone", 0), ("cup", 1)]
    )
    assert boxes_of(load_one({"a.xml": f"<annotation>{objects}</annotation>"})) == {"a.jpg": [CONE]}


@pytest.mark.parametrize(
    "keypoints", [".25 .45 2 .25 .55 2", ".25 .45 1 0 0 0", ".25 .45 2", ".25 .45 .26 .55", ".25 .45 .9 .26 .55 .8"]
)
def test_yolo_key_points_need_no_data_yaml(load_one, keypoints):
    assert boxes_of(load_one({"a.txt": f"0 .25 .5 .1 .2 {keypoints}"})) == {"a.jpg": [("0", 40, 40, 60, 60)]}


@pytest.mark.parametrize("corners", [3, 4, 5, 8])
@pytest.mark.parametrize("count", [1, 20])
def test_yolo_polygons_of_one_length_are_not_key_points(tmp_path, load_one, corners, count):
    chance = np.random.default_rng(corners)
    for _ in range(10):
        angles = chance.uniform(0, 7, (count, 1)) + np.linspace(0, 2 * np.pi, corners, endpoint=False)
        circles = np.stack([np.cos(angles), np.sin(angles)], -1)
        polygons = (chance.uniform(0.1, 0.9, (count, 1, 2)) + chance.uniform(0.04, 0.1, (count, 1, 2)) * circles).round(
            4
        )
        dataset = load_one({"a.txt": "\n".join("0 " + " ".join(map(str, each.ravel())) for each in polygons)})
        expected = np.hstack([polygons.min(1), polygons.max(1)]) * [200, 100, 200, 100]
        assert dataset.photos[0].boxes == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("names", "name"),
    [("# ours\n#1 bolt\n#2 bolt\n", "#2 bolt"), ("0 cat\n1: dog\n", "dog"), ("1 euro\n2 euro", "2 euro")],
)
def test_a_list_of_classes_keeps_its_numbering(load_one, names, name):
    assert load_one({"a.txt": "1 .5 .5 .2 .2", "classes.txt": names}).class_names == [name]


def test_a_keras_list_may_have_the_name_of_a_list_of_classes(load_one):
    assert boxes_of(load_one({"labels.txt": "a.jpg 10,20,30,40,0"})) == {"a.jpg": [("0", *CONE[1:])]}


def test_dota_bounds_an_oriented_box_and_ignores_a_difficult_one(load_one):
    dataset = load_one({"a.txt": "20 20 30 30 20 40 10 30 cone\n50 50 60 50 60 60 50 60 cone 1"})
    assert (objects_of(dataset), ignored_of(dataset)) == ({"a.jpg": [CONE]}, {"a.jpg": [("cone", 50, 50, 60, 60)]})


def test_mot_from_cvat_has_class_names_and_the_pictures_own_names(tmp_path):
    expected = {name: boxes for name, boxes in SCENES.items() if boxes}
    assert boxes_of(load_dataset(writers.mot(tmp_path))) == boxes_of(load_dataset(tmp_path)) == expected


def test_mot_sequences_keep_their_own_frames_and_ignore_what_cannot_be_seen(load_one):
    files = {
        "one/gt/gt.txt": "2,1,11,21,20,20,1,1,0.8\n2,2,51,51,9,9,1,1,0.02\n2,3,71,71,9,9,0,7,1\n",
        "one/det/det.txt": "2,-1,1,1,50,50,0.9,-1,-1,-1\n",
        "two/gt/gt.txt": "1,1,11,21,20,20,1,-4.1,-7.3,0\n2,1,1,1,9,9,1,-4.1,-7.3,0\n",
    }
    dataset = load_one(files, ["one/img1/000001.jpg", "one/img1/000002.jpg", "two/img1/00000001.jpg"])
    box = ("object", *CONE[1:])
    assert objects_of(dataset) == {"one/img1/000002.jpg": [box], "two/img1/00000001.jpg": [box]}
    assert [each[1] for each in ignored_of(dataset)["one/img1/000002.jpg"]] == [50, 70]
    assert [problem.file for problem in dataset.problems] == ["two/gt/gt.txt", "one/det/det.txt"]


@pytest.mark.parametrize(("name", "first"), [("gt/gt.txt", 1), ("yard.txt", 1), ("yard.csv", 0)])
def test_mot_labels_of_a_video(tmp_path, name, first):
    write_clip(tmp_path / "yard.avi", 5)
    write(tmp_path / name, f'{first},1,11,21,20,20,1,-1,-1,-1\n"{first + 3}",1,11,21,20,20,1,-1,-1,-1\n')
    assert list(objects_of(load_dataset(tmp_path))) == ["yard.avi#0", "yard.avi#3"]


def test_edge_impulse_holds_out_its_testing_category(tmp_path, load_one):
    boxes = [{"label": "cone", **xywh(*CONE[1:])}]
    files = [
        {"path": f"{n}.jpg", "category": c, "boundingBoxes": boxes} for n, c in [("a", "training"), ("b", "testing")]
    ]
    dataset = load_one({"info.labels": {"files": [*files, {"path": "c.jpg"}]}}, ["a.jpg", "b.jpg", "c.jpg"])
    assert objects_of(dataset) == objects_of(load_dataset(tmp_path / "info.labels")) == {"a.jpg": [CONE]}
    assert list(objects_of(load_dataset(tmp_path, purpose="test"))) == ["b.jpg"]


def test_a_table_may_state_the_splits(load_one):
    text = "file,label,xmin,ymin,xmax,ymax,split\na.jpg,cone,10,20,30,40,train\nb.jpg,cone,10,20,30,40,TEST"
    assert objects_of(load_one({"x.csv": text}, ["a.jpg", "b.jpg"])) == {"a.jpg": [CONE]}


def test_open_images_names_may_have_a_header_and_further_columns(load_one):
    boxes = "ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\na,/m/01,.05,.15,.2,.4,0\na,/m/01,.5,.9,.5,.9,1"
    dataset = load_one({"bbox.csv": boxes, "class-descriptions.csv": "DisplayName,LabelName,Note\ncone,/m/01,orange"})
    assert (objects_of(dataset), dataset.problems) == ({"a.jpg": [CONE]}, [])


def test_create_ml_from_labelimg_has_a_file_for_each_picture(load_one):
    box = {"label": "cone", "coordinates": {"x": 20, "y": 30, "width": 20, "height": 20}}
    files = {f"{name}.json": [{"image": f"{name}.jpg", "annotations": [box]}] for name in ("a", "test_tube")}
    assert objects_of(load_one(files, ["a.jpg", "test_tube.jpg"])) == {"a.jpg": [CONE], "test_tube.jpg": [CONE]}


def test_hugging_face_objects_may_be_a_list_and_have_names(load_one):
    lines = [{"file_name": "a.jpg", "objects": [{"bbox": [10, 20, 20, 20], "label": "cone"}]}, {"file_name": "b.jpg"}]
    assert objects_of(load_one({"metadata.jsonl": "\n".join(map(json.dumps, lines))}, ["a.jpg", "b.jpg"])) == {
        "a.jpg": [CONE]
    }


def test_a_via_project_with_several_attributes_and_shapes(load_one):
    shapes = [
        {"name": "circle", "cx": 20, "cy": 30, "r": 10},
        {"name": "ellipse", "cx": 50, "cy": 50, "rx": 20, "ry": 10, "theta": math.pi / 2},
        {"name": "polygon", "all_points_x": [1, 9, 5], "all_points_y": [2, 2, 8]},
    ]
    attributes = {"quality": "good", "Type": {"cup": False, "cone": True}}
    entries = {
        "a": {
            "filename": "a.jpg",
            "regions": {
                str(at): {"shape_attributes": s, "region_attributes": attributes} for at, s in enumerate(shapes)
            },
        },
        "b": {"filename": "b.jpg", "regions": [{"shape_attributes": {"name": "point", "cx": 5, "cy": 5}}]},
    }
    dataset = load_one({"project.json": {"_via_settings": {}, "_via_img_metadata": entries}}, ["a.jpg", "b.jpg"])
    assert objects_of(dataset) == {"a.jpg": [CONE, ("cone", 40, 30, 60, 70), ("cone", 1, 2, 9, 8)]}
    assert "took the attribute 'Type' as the class" in dataset.summary()


def test_via_3_labels_pictures_and_moments_of_a_video(tmp_path, load_one):
    write_clip(tmp_path / "yard.avi", 8)
    project = {
        "attribute": {"1": {"aname": "what", "options": {"0": "cup", "1": "cone"}}},
        "file": {"1": {"fname": "a.jpg"}, "2": {"fname": "yard.avi"}},
        "view": {"1": {"fid_list": ["1"]}, "2": {"fid_list": [2]}},
        "metadata": {
            "a": {"vid": "1", "z": [], "xy": [7, 10, 20, 30, 20, 30, 40], "av": {"1": "1"}},
            "b": {"vid": "2", "z": [0.56], "xy": [2, 10, 20, 20, 20], "av": {"1": "1"}},
            "c": {"vid": "2", "z": [0.1, 0.3], "xy": [], "av": {}},
        },
    }
    assert objects_of(load_one({"project.json": project})) == {"a.jpg": [CONE], "yard.avi#5": [CONE]}


def test_vott_frames_of_a_video_and_unvisited_pictures(tmp_path, load_one):
    write_clip(tmp_path / "back yard.avi", 8)
    regions = [{"tags": ["cone"], "boundingBox": {"left": 10, "top": 20, "width": 20, "height": 20}}]
    assets = [
        ({"path": "file:C:/back%20yard.avi", "type": 2, "state": 2}, []),
        ({"path": "file:C:/back%20yard.avi#t=0.3", "type": 3, "timestamp": 0.3}, regions),
        ({"path": "file:C:/a.jpg", "type": 1, "state": 0}, []),
    ]
    dataset = load_one({f"{at}-asset.json": {"asset": a, "regions": r} for at, (a, r) in enumerate(assets)})
    assert (objects_of(dataset), dataset.problems) == ({"back yard.avi#3": [CONE]}, [])
