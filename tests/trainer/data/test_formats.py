import json

import pytest

from exdet.errors import ExdetError
from exdet_trainer.data import load_dataset
from trainer.data import label_writers as writers
from trainer.data.label_writers import SCENES, WRITERS, boxes_of, coco_labels, write, write_clip, write_picture

NAMELESS_SCENES = {name: [("object", *box[1:]) for box in boxes] for name, boxes in SCENES.items()}


@pytest.mark.parametrize("writer", WRITERS)
def test_every_format_gives_the_same_boxes_and_changes_no_file(writer, tmp_path):
    folder = tmp_path / "données du chantier"
    writer(folder)
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    dataset = load_dataset(folder)
    assert boxes_of(dataset) == (NAMELESS_SCENES if writer is writers.opencv else SCENES)
    assert dataset.class_names == (["object"] if writer is writers.opencv else ["cone", "stop sign"])
    assert dataset.problems == []
    assert before == {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_label_file_saved_on_windows_can_be_given_directly(writer, tmp_path):
    path = writer(tmp_path)
    mark = b"" if writer is writers.imglab else b"\xef\xbb\xbf"
    path.write_bytes(mark + path.read_bytes().replace(b"\r", b"").replace(b"\n", b" \r\n\r\n"))
    expected = NAMELESS_SCENES if writer is writers.opencv else SCENES
    assert boxes_of(load_dataset(path))["café 1.jpg"] == expected["café 1.jpg"]


def test_coco_drops_categories_without_boxes_and_joins_ids_of_any_type(load_one):
    labels = {
        "images": [{"id": "7", "file_name": "A.JPG", "width": 0, "height": 0}],
        "categories": [{"id": 0, "name": "cones"}, {"id": 1, "name": "cone"}, {"id": 90, "name": "Cone"}],
        "annotations": [
            {"image_id": 7, "category_id": "1", "bbox": ["-5", 2, 30, 40]},
            {"image_id": 7.0, "category_id": 90, "segmentation": [[50, 10, 70, 20, 60, 40]], "iscrowd": 1},
            {"image_id": 7, "category_id": 4, "bbox": [1, 2, 30, 40]},
            {"image_id": 8, "category_id": 1, "bbox": [1, 2, 30, 40]},
        ],
    }
    dataset = load_one({"labels.json": labels})
    assert boxes_of(dataset) == {"a.jpg": [("cone", -5, 2, 25, 42), ("cone", 50, 10, 70, 40)]}
    assert dataset.photos[0].ignore.tolist() == [False, True]
    assert (dataset.photos[0].image_id, dataset.category_ids) == ("7", {"cone": 1})
    assert "no image has the id '8'" in dataset.summary()
    assert "no category has the id '4'" in dataset.summary()


def test_voc_passes_over_parts_and_a_stale_name_and_ignores_difficult_objects(load_one):
    box = "<bndbox><xmin>{}</xmin><ymin>45.75</ymin><xmax>90</xmax><ymax>80</ymax></bndbox>".format
    text = f"""<annotation><filename>old.jpg</filename><size><width>0</width><height>0</height></size>
        <object><part><name>head</name>{box(50)}</part><name>person</name>{box(11)}</object>
        <object><name>person</name><difficult>1</difficult>{box(21)}</object></annotation>"""
    dataset = load_one({"a.xml": text})
    assert boxes_of(dataset) == {"a.jpg": [("person", 10, 44.75, 90, 80), ("person", 20, 44.75, 90, 80)]}
    assert dataset.photos[0].ignore.tolist() == [False, True]


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"a.txt": "1 .25 .5 .1 .2\n1 .25 .5 .1 .2"}, "1"),
        ({"a.txt": "1.0\t0,25\t0,5\t0,1\t0,2", "classes.txt": "cat\ndog\n"}, "dog"),
        ({"a.txt": "1,0.25,0.5,0.1,0.2,0.93", "obj.names": "cat\r\ndog\r\n"}, "dog"),
        ({"a.txt": "1 .2 .4 .3 .5 .25 .6", "data.yaml": "names: {0: yes, 1: no}"}, "no"),
        ({"a.txt": "1 .25 .5 .1 .2 .9 .9 .8 .8", "pose.yml": "names: [a, b]\nkpt_shape: [2, 2]"}, "b"),
    ],
)
def test_yolo_rows_and_names(load_one, files, name):
    assert boxes_of(load_one(files)) == {"a.jpg": [(name, 40, 40, 60, 60)]}


def test_yolo_takes_a_missing_label_file_as_background_but_not_a_broken_one(tmp_path, load_one):
    for name in "bcde":
        write_picture(tmp_path / f"{name}.jpg")
    dataset = load_one(
        {"a.txt": "0 .5 .5 .2 .2", "c.txt": "0 100 50 20 20", "d.txt": "0 .5".encode("utf-16"), "e.txt": "?"}
    )
    assert boxes_of(dataset) == {"a.jpg": [("0", 80, 40, 120, 60)], "b.jpg": []}
    assert "c.txt: it is in no label format that exdet knows; for YOLO" in dataset.summary()
    assert "save it as UTF-8" in dataset.summary()


def test_nothing_in_yaml_is_run(tmp_path, load_one):
    mark = tmp_path / "ran"
    text = f"names: [cone]\ndownload: touch {mark}\nx: !!python/object/apply:os.mkdir ['{mark}']"
    assert load_one({"a.txt": "0 .5 .5 .2 .2", "data.yaml": text}).class_names == ["cone"]
    assert not mark.exists()


def test_cvat_shapes(load_one):
    shapes = """<box label="a" xtl="40" ytl="40" xbr="80" ybr="60" rotation="90"/><points label="a" points="1,1"/>
        <polygon label="a" points="5,6;25,8;9,30"/><ellipse label="a" cx="50" cy="50" rx="10" ry="20"/>"""
    dataset = load_one({"x.xml": f'<annotations><image name="a.jpg">{shapes}</image></annotations>'})
    assert boxes_of(dataset)["a.jpg"] == [("a", 50, 30, 70, 70), ("a", 5, 6, 25, 30), ("a", 40, 30, 60, 70)]


@pytest.mark.parametrize("as_video", [True, False])
def test_cvat_tracks(tmp_path, as_video):
    if as_video:
        write_clip(tmp_path / "yard.avi", 12)
    else:
        for frame in range(12):
            write_picture(tmp_path / "images" / f"frame_{frame:06d}.PNG")
    boxes = (f'<box frame="{n}" outside="{int(n == 9)}" xtl="{n}" ytl="2" xbr="30" ybr="40"/>' for n in (7, 8, 9))
    write(tmp_path / "annotations.xml", f'<annotations><track label="fox">{"".join(boxes)}</track></annotations>')
    photos = load_dataset(tmp_path).photos
    assert [photo.boxes.tolist() for photo in photos] == [[[7, 2, 30, 40]], [[8, 2, 30, 40]]]
    assert photos[0].name == ("yard.avi#7" if as_video else "images/frame_000007.PNG")


def test_labelme_shapes(load_one):
    shapes = [
        {"label": "a", "shape_type": "circle", "points": [[50, 50], [56, 58]]},
        {"label": "a", "shape_type": "point", "points": [[5, 5]]},
        {"label": "a", "points": [[5, 6], [25, 8], [9, 30]]},
    ]
    assert boxes_of(load_one({"a.json": {"shapes": shapes}}))["a.jpg"] == [("a", 40, 40, 60, 60), ("a", 5, 6, 25, 30)]


def test_label_studio_turns_a_box_about_its_corner_in_pixels(load_one):
    region = {"x": 50, "y": 10, "width": 20, "height": 30, "rotation": 90, "rectanglelabels": ["a"]}
    region |= {"original_width": 200, "original_height": 100}
    tasks = [{"image": "/data/local-files/?d=far/a.jpg", "annotation_id": 1, "label": [region]}]
    assert boxes_of(load_one({"min.json": tasks})) == {"a.jpg": [("a", 70, 10, 100, 50)]}


def test_imglab_reads_an_unescaped_apostrophe(tmp_path):
    write_picture(tmp_path / "ann's.jpg")
    box = "<box top='-2' left='3' width='40' height='50'/><box top='9' left='9' width='9' height='9' ignore='1'/>"
    write(tmp_path / "a.xml", f"<dataset><images><image file='ann's.jpg'>{box}</image></images></dataset>")
    (photo,) = load_dataset(tmp_path).photos
    assert (photo.boxes[0].tolist(), photo.ignore.tolist()) == ([3, -2, 43, 48], [False, True])


def test_every_class_ignores_a_kitti_dont_care_region(load_one):
    rows = "".join(f"{name} 0 0 0 {x} 5 90 50 1 1 1 1 1 1 1\n" for name, x in [("Car", 1), ("Van", 2), ("DontCare", 3)])
    dataset = load_one({"label_2/a.txt": rows, "calib/a.txt": "P0: 7 0 6 0 0 7 1 0 0 0 1 0"})
    assert [box[:2] for box in boxes_of(dataset)["a.jpg"]] == [("Car", 1), ("Van", 2), ("Car", 3), ("Van", 3)]
    assert (dataset.photos[0].ignore.tolist(), dataset.problems) == ([False, False, True, True], [])


@pytest.mark.parametrize(
    "text",
    [
        "Site survey;;\n\nFile Name;Label;X Min;Y Min;X Max;Y Max\n;;;;;\na.jpg;cone;10,5;20;30;40\n",
        'sep=,\rimage,xmin,ymin,xmax,ymax,label\r"a.jpg", "10.5",20,30,40, cone \r',
        "class\tx\ty\twidth\theight\tpath\ncone\t10.5\t20\t19.5\t20\tD:\\x\\a.jpg\n",
        "ImageID,LabelName,XMin,XMax,YMin,YMax\na,cone,0.0525,0.15,0.2,0.4\n",
        "image,species,x_center,y_center,w,h\na.jpg,cone,20.25,30,19.5,20\n",
        "image,label,xmin,ymin,xmax,ymax,width,height\na.jpg,cone,10.5,20,30,40,19.5,20\n",
        "image,label,x1,y1,x2,y2\na,cone,.0525,.2,.15,.4\nA,cone,.0525,.2,.15,.4\nTotal,,9,9,9,9\n",
        "Site survey\na.jpg;10.5;20;30;40;cone\n",
    ],
)
def test_csv_as_people_save_it(load_one, text):
    assert boxes_of(load_one({"labels.CSV": text})) == {"a.jpg": [("cone", 10.5, 20, 30, 40)]}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("x.csv", "file;xmin;ymin;xmax;ymax\na.jpg;1;2;1,234;40", "thousands or decimals"),
        ("x.csv", "file,xmin,ymin,xmax,ymax\na.jpg,10,5,20,30,40", "more cells"),
        ("x.csv", "file,a,b,c,d,class\na.jpg,10,20,30,40,cone", "xmin, ymin, xmax and ymax"),
        ("x.csv", "file,xmin,ymin,xmax,ymax\nb.jpg,10,20,30,40", "no picture 'b.jpg'"),
        ("x.dat", "a.jpg 2 1 2 30 40", "count of 2 needs 8 numbers"),
        ("x.json", json.dumps(coco_labels())[:-9], "not valid JSON"),
        ("x.json", "[" * 100_000, "not valid JSON"),
        ("x.json", {"images": 3, "annotations": []}, "wrong kind"),
        ("x.json", {"epochs": 3}, "no label format that exdet knows"),
        ("x.xml", "<annotation><object>", "not valid XML"),
        ("x.xml", "<?xml version='1.0' encoding='none'?><a/>", "not valid XML"),
        ("x.xml", '<!DOCTYPE a [<!ENTITY b "bb"><!ENTITY c "&b;&b;">]><annotation>&c;</annotation>', "entities"),
        ("x.yaml", "names: " + "[" * 100_000, "nested"),
        (
            "x.yaml",
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(99)) + "names: *a99",
            "names",
        ),
        ("x.yaml", "#" * (2**20 + 1), "limit of 1 MB"),
        ("x.yaml", "names: [a]\ntrain: /content/set/train/images", "train is not at "),
        ("x.txt", "a.jpg\n1\n0 0 0 0 0 0\n", "no label format"),
        ("x.txt", "a.jpg 0\nb.jpg 1\n", "no label format"),
        ("x.xml", "<annotation><item><BndBox><xmin>1</xmin></BndBox></item></annotation>", "no label format"),
        ("x.jsonl", '{"file_name": "a.jpg", "text": "a cone"}', "no label format"),
        ("x.json", coco_labels({"a.jpg": []}) | {"annotations": [{"image_id": 10, "caption": "?"}]}, "no label format"),
        ("x.xlsx", b"PK", "save it as CSV"),
        ("x.vec", b"\0" * 12, "info.dat"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_an_unusable_file_is_refused_in_one_line_with_the_cause(tmp_path, name, content, cause):
    write_picture(tmp_path / "a.jpg")
    with pytest.raises(ExdetError, match=cause) as refusal:
        load_dataset(write(tmp_path / name, content))
    assert name in str(refusal.value)
    assert str(refusal.value).isprintable()


@pytest.mark.parametrize(
    ("name", "photos", "objects"),
    [
        ("formats/csv_cards", 3, 5),
        ("formats/imglab_faces", 4, 18),
        ("formats/kitti_txt", 4, 22),
        ("formats/labelme_circuits", 3, 52),
        ("formats/yolo_traffic", 3, 27),
        ("bccd", 292, 3941),
    ],
)
def test_real_files(real_data, name, photos, objects):
    dataset = load_dataset(real_data / name)
    assert (len(dataset.photos), dataset.object_counts().sum(), dataset.problems) == (photos, objects, [])


def test_real_voc_and_coco_agree(real_data):
    from_voc, from_coco = (
        load_dataset(real_data / "bccd" / part, purpose="test") for part in ("Annotations", "test.json")
    )
    assert boxes_of(from_voc) == boxes_of(from_coco)


def test_class_names_that_look_alike_are_one_class(load_one):
    spellings = ["Stop\N{NO-BREAK SPACE}sign ", "\N{FULLWIDTH LATIN SMALL LETTER S}top  sign", "stop sign."]
    spellings += ["stop sign", "stop sign\0"]
    labels = coco_labels({"a.jpg": [(name, at, 0, 50, 50) for at, name in enumerate(spellings)]})
    dataset = load_one({"x.json": labels})
    assert (dataset.class_names, dataset.object_counts().tolist()) == (["stop sign"], [5])


def test_coco_images_with_one_id_or_no_name_are_left_out(load_one):
    labels = coco_labels({"a.jpg": [("cone", 1, 2, 30, 40)], "b.jpg": []})
    labels["images"] += [{"id": 11, "file_name": "c.jpg"}, {"id": 12}]
    dataset = load_one({"x.json": labels})
    assert list(boxes_of(dataset)) == ["a.jpg"]
    assert [problem.cause[:27] for problem in dataset.problems] == [
        "image 3 was left out: its i",
        "image 4 was left out: 'file",
    ]


def test_a_folder_whose_table_lacks_a_column_says_so(load_one):
    with pytest.raises(ExdetError, match=r"x\.csv: .* give it the headings"):
        load_one({"x.csv": "filename,xmin,ymin,xmax\na.jpg,1,2,3"})
