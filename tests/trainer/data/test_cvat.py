"""CVAT's own XML, and what is particular to its exports in other formats."""

import pytest

from exdet_trainer.data import load_dataset
from trainer.data.label_writers import coco_labels, ignored_of, objects_of, write, write_clip

BOX = '<box label="cone" xtl="10" ytl="20" xbr="30" ybr="40"/>'
CONE = ("cone", 10, 20, 30, 40)


def images(**shapes):
    return (
        "<annotations>"
        + "".join(f'<image name="{n}.jpg">{each}</image>' for n, each in shapes.items())
        + "</annotations>"
    )


def task(task_id, subset, video, size, start=0):
    fields = f"<id>{task_id}</id><size>{size}</size><subset>{subset}</subset><start_frame>{start}</start_frame>"
    return f"<task>{fields}<frame_filter></frame_filter><source>{video}</source></task>"


def track(task_id, subset, frame, left):
    box = f'<box frame="{frame}" outside="0" xtl="{left}" ytl="2" xbr="30" ybr="40"/>'
    return f'<track label="fox" source="manual" task_id="{task_id}" subset="{subset}">{box}</track>'


def test_cuboids_groups_and_rotated_ellipses_give_their_bounds(load_one):
    faces = {"1": (10, 30, 50, 60), "2": (20, 20, 70, 50)}
    cuboid = " ".join(
        f'xtl{n}="{x}" ytl{n}="{y}" xbl{n}="{x}" ybl{n}="{b}" xtr{n}="{r}" ytr{n}="{y}" xbr{n}="{r}" ybr{n}="{b}"'
        for n, (x, y, r, b) in faces.items()
    )
    shapes = f"""<cuboid label="a" {cuboid}/><ellipse label="a" cx="50" cy="50" rx="10" ry="10" rotation="45"/>
        <polygon label="a" group_id="3" points="5,6;25,8;9,30"/>
        <polygon label="a" group_id="3" points="40,6;60,8;50,9"/>
        <box label="a" group_id="3" xtl="1" ytl="1" xbr="9" ybr="9"/>"""
    expected = [("a", 10, 20, 70, 60), ("a", 40, 40, 60, 60), ("a", 5, 6, 60, 30), ("a", 1, 1, 9, 9)]
    assert objects_of(load_one({"x.xml": images(a=shapes)})) == {"a.jpg": expected}


@pytest.mark.parametrize(
    "shape",
    [
        '<polyline label="cone" points="90,10;140,50"/>',
        '<skeleton label="cone"><points label="tip" outside="0" points="90,10"/></skeleton>',
        '<tag label="cone"/>',
        '<spline label="cone"/>',
    ],
)
def test_a_photo_with_only_a_shape_that_has_no_box_is_not_background(load_one, shape):
    labels = images(a=BOX, b=shape, c='<tag label="night"/>')
    dataset = load_one({"x.xml": labels}, ["a.jpg", "b.jpg", "c.jpg"])
    assert objects_of(dataset) == {"a.jpg": [CONE], "c.jpg": []}
    assert [problem.file for problem in dataset.problems] == ["b.jpg"]


def test_a_line_is_ignored_only_where_it_stands_for_an_object_without_a_box(load_one):
    lines = [("cone", "12,22;28,38"), ("cone", "90,10;140,50"), ("lane", "0,0;199,99")]
    dataset = load_one({"x.xml": images(a=BOX + "".join(f'<polyline label="{n}" points="{p}"/>' for n, p in lines))})
    assert (objects_of(dataset), ignored_of(dataset)) == ({"a.jpg": [CONE]}, {"a.jpg": [("cone", 90, 10, 140, 50)]})


@pytest.mark.parametrize("given", ["", "annotations.xml"])
def test_a_projects_subsets_have_their_own_pictures_and_its_test_subset_is_held_out(tmp_path, load_one, given):
    subsets = ["default", "north", "Test"]
    entries = "".join(f'<image name="1.jpg" subset="{s}" task_id="{at}">{BOX}</image>' for at, s in enumerate(subsets))
    load_one({"annotations.xml": f"<annotations>{entries}</annotations>"}, [f"images/{s}/1.jpg" for s in subsets])
    assert objects_of(load_dataset(tmp_path / given)) == {"images/default/1.jpg": [CONE], "images/north/1.jpg": [CONE]}
    assert list(objects_of(load_dataset(tmp_path / given, purpose="test"))) == ["images/Test/1.jpg"]


def test_each_video_of_a_project_gets_its_own_boxes_at_its_own_frames(tmp_path):
    tasks = task(7, "Test", "c.avi", 6) + task(1, "Train", "a.avi", 4, start=2) + task(2, "Train", "b.avi", 6)
    tracks = track(7, "Test", 1, 7) + track(1, "Train", 3, 1) + track(2, "Train", 6 + 3, 2)
    write(
        tmp_path / "x.xml", f"<annotations><meta><project><tasks>{tasks}</tasks></project></meta>{tracks}</annotations>"
    )
    for name in "abc":
        write_clip(tmp_path / f"{name}.avi", 6)
    assert objects_of(load_dataset(tmp_path)) == {
        "a.avi#3": [("fox", 1, 2, 30, 40)],
        "b.avi#3": [("fox", 2, 2, 30, 40)],
    }
    assert list(objects_of(load_dataset(tmp_path, purpose="test"))) == ["c.avi#1"]


def test_the_boxes_of_a_missing_video_do_not_land_on_another(tmp_path):
    write_clip(tmp_path / "b.avi", 6)
    for left, name in enumerate("ab"):
        write(
            tmp_path / f"{name}.xml",
            f"<annotations><meta>{task(1, '', f'{name}.avi', 6)}</meta>{track(1, '', 3, left)}</annotations>",
        )
    dataset = load_dataset(tmp_path)
    assert objects_of(dataset) == {"b.avi#3": [("fox", 1, 2, 30, 40)]}
    assert [problem.file for problem in dataset.problems] == ["a.xml"]


def test_in_its_coco_a_mask_is_an_object_and_a_box_is_rotated(load_one):
    labels = coco_labels({"a.jpg": [CONE, ("cone", 40, 40, 80, 60)]})
    labels["annotations"][0] |= {
        "iscrowd": 1,
        "segmentation": {"counts": [], "size": []},
        "attributes": {"occluded": False},
    }
    labels["annotations"][1] |= {"segmentation": [], "attributes": {"occluded": False, "rotation": 90.0}}
    assert objects_of(load_one({"x.json": labels})) == {"a.jpg": [CONE, ("cone", 50, 30, 70, 70)]}


def test_in_other_coco_a_mask_among_boxes_is_a_crowd(load_one):
    labels = coco_labels({"a.jpg": [CONE, ("cone", 40, 40, 80, 60), ("ant", 1, 1, 9, 9)]})
    for annotation in labels["annotations"][1:]:
        annotation |= {"iscrowd": 1, "segmentation": {"counts": [], "size": []}}
    dataset = load_one({"x.json": labels})
    assert objects_of(dataset) == {"a.jpg": [CONE]}
    assert "every box of ant is marked as a crowd" in dataset.summary()


def test_its_coco_of_a_project_names_each_subset(load_one):
    boxes = {"north": CONE, "south": ("cone", 1, 1, 9, 9)}
    files = {f"annotations/instances_{name}.json": coco_labels({"1.jpg": [box]}) for name, box in boxes.items()}
    dataset = load_one(files, [f"images/{name}/1.jpg" for name in boxes])
    assert objects_of(dataset) == {f"images/{name}/1.jpg": [box] for name, box in boxes.items()}


@pytest.mark.parametrize(
    "element",
    [
        "<bndbox><xmin>41</xmin><ymin>41</ymin><xmax>80</xmax><ymax>60</ymax></bndbox>"
        "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>",
        "<polygon><pt><x>40</x><y>40</y></pt><pt><x>80</x><y>60</y></pt></polygon><attributes>rotation=90.0</attributes>",
    ],
)
def test_in_its_voc_and_labelme_a_box_is_rotated(load_one, element):
    dataset = load_one({"a.xml": f"<annotation><object><name>cone</name>{element}</object></annotation>"})
    assert objects_of(dataset) == {"a.jpg": [("cone", 50, 30, 70, 70)]}
