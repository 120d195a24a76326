"""Coverage-guided fuzzing of the label readers. Any error but ExdetError, or an unsound data set, is a finding.

    pip install atheris
    python benchmarks/fuzz_labels.py -runs=100000

Other arguments go to libFuzzer; give the path of a saved finding to repeat it.
"""

import functools
import json
import os
import random
import re
import sys
import tempfile
from pathlib import Path

import atheris
import numpy as np
from helpers import from_tests

label_writers = from_tests("trainer.data.label_writers")


with atheris.instrument_imports(include=["exdet_trainer.data"], enable_loader_override=False):
    from exdet.errors import ExdetError
    from exdet_trainer.data import Dataset, load_dataset
    from exdet_trainer.data.checking import inspection

# An input's first byte chooses its file name, and whether the file or its folder is loaded.
NAMES = ["x.json", "x.xml", "x.csv", "x.txt", "café 1.txt", "data.yaml", "classes.txt", "test.txt", "bg.txt"]
NAMES += ["x.jsonl", "x.labels", "gt.txt", "clip.txt", "classes.csv"]
VALUE = re.compile(rb'"[^"]*"|\[[^][]*]|[\w.-]+')
AWKWARD = [
    *[
        "0",
        "-1",
        "1e8",
        "1e999",
        "1e-320",
        "NaN",
        "9" * 400,
        "1,234",
        "\N{SUPERSCRIPT TWO}",
        "null",
        "true",
        "[]",
        "{}",
    ],
    *[
        "[[]]",
        '""',
        '"0"',
        '"1e8"',
        '"-5"',
        '"."',
        '".."',
        '"/"',
        ".jpg",
        "clip.avi",
        '"clip.avi"',
        "images",
        "\x1b[2J",
    ],
    *[r'"\ud800.jpg"', r'"\u0000.jpg"', f'"{"a" * 300}.jpg"', "a" * 300, "*a", "&a [*a]", "!!set {a}", "? [a]"],
]
MORE_SEEDS = [
    ("data.yaml", "path: .\ntrain: [images]\nval: ../images\ntest: test.txt\nkpt_shape: [1, 2]\nnames: {0: a, 1: b}"),
    ("classes.txt", "a\nb\n"),
    ("test.txt", "images/empty.jpg\nb&w\n"),
    ("bg.txt", "images/empty.jpg\n"),
    ("café 1.txt", "0 .1 .1 .5 .2 .3 .9\n"),
    ("x.csv", "title\nimage;x;y;w;h;ignore\nempty.jpg;0,1;0,1;0,5;0,5;0\n"),
    (
        "x.xml",
        '<annotations><meta><source>clip.avi</source></meta><track label="a">'
        '<box frame="1" xtl="1" ytl="2" xbr="30" ybr="40" rotation="9"/><polygon frame="2" points="1,2;30,4;9,40"/>'
        '<ellipse frame="0" cx="20" cy="20" rx="9" ry="9"/></track></annotations>',
    ),
    (
        "x.json",
        '[{"image":"empty.jpg","annotation_id":1,"label":[{"x":5,"y":5,"width":20,"height":20,"rotation":9,'
        '"original_width":200,"original_height":100,"labels":["a"]},{"points":[[1,2],[30,40]]}]}]',
    ),
    ("x.json", '{"imagePath":"empty.jpg","shapes":[{"shape_type":"circle","points":[[20,20],[25,25]]}]}'),
    ("café 1.txt", "0 .25 .5 .1 .2 .25 .45 2 .25 .55 2\n"),
    ("café 1.txt", "0 .25 .5 .1 .2 .25 .45 .26 .55\n"),
    ("clip.txt", "1,1,11,21,20,20,1,1,0.8\n2,2,5,5,9,9,0,7,0.02\n"),
    ("classes.csv", "LabelName,DisplayName\n/m/01,cone\n"),
    (
        "x.xml",
        "<annotations><meta><project><tasks><task><id>1</id><size>2</size><subset>Train</subset><start_frame>0"
        "</start_frame><frame_filter>step=1</frame_filter><source>clip.avi</source></task></tasks></project></meta>"
        '<image id="1" name="frame_000001" task_id="1" subset="Train"><tag label="a"/>'
        '<polygon label="a" group_id="1" points="1,2;9,9"/>'
        '<skeleton label="a"><points outside="0" points="20,20;30,30"/></skeleton></image></annotations>',
    ),
]
SIZE = {"original_width": 200, "original_height": 100}
KEY_FRAME = {"frame": 1, "time": 0.1, "enabled": True, "x": 5, "y": 5, "width": 30, "height": 30, "rotation": 9}
VOTT_REGIONS = [{"type": "POLYGON", "tags": ["a"], "points": [{"x": 1, "y": 2}, {"x": 30, "y": 40}]}]
JSON_SEEDS = [
    *(
        [{"data": {"image": name}, "annotations": [{"result": [{**SIZE, "value": value}]}]}]
        for name, value in [
            ("empty.jpg", {"x": 50, "y": 50, "radiusX": 9, "radiusY": 9, "rotation": 9, "ellipselabels": ["a"]}),
            ("empty.jpg", {"rle": [0, 1, 56, 128, 57, 27, 255, 255, 255, 255, 231, 15, 224, 0], "labels": ["a"]}),
            ("clip.avi", {"labels": ["a"], "sequence": [KEY_FRAME, KEY_FRAME | {"frame": 3, "time": 0.3, "x": 50}]}),
        ]
    ),
    {"asset": {"path": "file:clip.avi#t=0.1", "type": 3, "timestamp": 0.1}, "regions": VOTT_REGIONS},
    {"files": [{"path": "empty.jpg", "category": "training", "boundingBoxes": [KEY_FRAME | {"label": "a"}]}]},
    {
        "attribute": {"1": {"aname": "class", "options": {"0": "a"}}},
        "file": {"1": {"fname": "clip.avi"}},
        "view": {"1": {"fid_list": ["1"]}},
        "metadata": {"a": {"vid": "1", "z": [0.1], "xy": [4, 20, 20, 9, 9], "av": {"1": "0"}}},
    },
    {
        "imagePath": "empty.jpg",
        "flags": {"model_labelled": True, "skipped": False},
        "shapes": [{"label": label, "group_id": 1, "points": [[1, 2], [30, 40]]} for label in ("a", "a", "__ignore__")],
    },
]


def write_seeds(corpus: Path, scratch: Path) -> None:
    seeds = [(name, text.encode()) for name, text in MORE_SEEDS]
    seeds += [("x.json", json.dumps(labels).encode()) for labels in JSON_SEEDS]
    for writer in (*label_writers.WRITERS, label_writers.mot):
        path = writer(scratch / writer.__name__)
        name = f"x{path.suffix}".replace(".info", ".txt") if path.name not in NAMES else path.name
        seeds.append((name, path.read_bytes()))
    for position, (name, content) in enumerate(seeds):
        for whole_folder in (0, 1):
            choice = bytes([2 * NAMES.index(name) + whole_folder])
            label_writers.write(corpus / f"{position}-{whole_folder}", choice + content)


def check(dataset: Dataset) -> None:
    assert all(line.isprintable() for line in dataset.summary().split("\n"))
    assert dataset.object_counts().all()
    for photo in dataset.photos:
        assert not Path(photo.name).is_absolute()
        assert np.isfinite(photo.boxes).all()
        assert (photo.boxes[:, 2:] > photo.boxes[:, :2]).all()
        assert all(0 <= class_id < len(dataset.class_names) for class_id in photo.class_ids)


def load_one(folder: Path, content: bytes) -> None:
    if not content:
        return
    path = folder / NAMES[content[0] // 2 % len(NAMES)]
    path.write_bytes(content[1:])
    try:
        check(load_dataset(folder if content[0] % 2 else path))
    except ExdetError as error:
        assert str(error).isprintable()
    finally:
        path.unlink()


def mutate(content: bytes, most: int, seed: int) -> bytes:
    """Random bytes rarely leave a file well-formed, so half the time one value is swapped for an awkward one."""
    chance = random.Random(seed)
    values = list(VALUE.finditer(content, 1))
    if not values or chance.random() < 0.5:
        return atheris.Mutate(content, most)
    old, new = chance.choice(values), chance.choice([chance.choice(AWKWARD).encode(), chance.choice(values)[0]])
    return (content[: old.start()] + new + content[old.end() :])[:most]


def main() -> None:
    inspection.preview_picture = functools.cache(inspection.preview_picture)  # the pictures never change
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        folder = scratch / "data" / "set"
        label_writers.write_pictures(folder / "images")
        label_writers.write_clip(folder / "clip.avi", 3)
        label_writers.write(folder / "labels" / "b&w.txt", "1 .5 .5 .2 .2")
        write_seeds(scratch / "corpus", scratch)
        corpus = [] if any(map(os.path.isfile, sys.argv[1:])) else [str(scratch / "corpus")]
        atheris.Setup(
            [sys.argv[0], "-timeout=10", *sys.argv[1:], *corpus],
            functools.partial(load_one, folder),
            custom_mutator=mutate,
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main()
