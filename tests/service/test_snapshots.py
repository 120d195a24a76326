import errno
import json
import os
import zipfile
from contextlib import closing

import numpy as np
import pytest

from exdet.errors import ExdetError
from exdet.images import read_image
from exdet.service import label_files
from exdet.service.snapshots import Snapshots
from exdet.sources.frame import Frame
from exdet.tracking.sightings import Sighting
from service.stand_in import scene

FRAME = Frame((scene((0, 100, 24, 160)),), 0.0, 0)
SEEN = [Sighting((-3.0, 100.0, 24.0, 160.0), 0.9, '../cône "1"', True)]


def save(folder, count=1, cap=10**6):
    with closing(Snapshots(folder, cap)) as snapshots:
        return [snapshots.save(FRAME, SEEN) for _ in range(count)]


def pictures(folder):
    return sorted(path.name for path in folder.glob("*.jpg"))


def used(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


def test_a_snapshot_is_a_clean_picture_with_labelme_labels(tmp_path):
    (name,) = save(tmp_path)
    labels = json.loads((tmp_path / name).with_suffix(".json").read_text())
    assert labels.items() >= {"imagePath": name, "imageData": None, "imageWidth": 320, "imageHeight": 240}.items()
    (shape,) = labels["shapes"]
    assert shape.items() >= {"label": SEEN[0].label, "shape_type": "rectangle", "points": [[0, 100], [24, 160]]}.items()
    assert np.abs(read_image(tmp_path / name).astype(int) - FRAME.bgr()).mean() < 0.5


def test_the_cap_holds_across_runs_and_keeps_the_newest(tmp_path):
    names = save(tmp_path)
    cap = 3.5 * used(tmp_path)
    names += save(tmp_path, 5, cap) + save(tmp_path, 1, cap)
    assert pictures(tmp_path) == names[-3:]
    assert used(tmp_path) <= cap


def test_the_cap_spares_other_files_and_corrected_snapshots(tmp_path):
    corrected = (tmp_path / save(tmp_path)[0]).with_suffix(".json")
    cap = 2.5 * used(tmp_path)
    corrected.write_text(corrected.read_text().replace("160.0", "161.0"))
    for name in ("0.jpg", "0.json", "exdet-best.jpg"):
        (tmp_path / name).write_bytes(b"mine")
    before = set(tmp_path.iterdir())
    save(tmp_path, 6, cap)
    assert before < set(tmp_path.iterdir())
    assert len(list(tmp_path.iterdir())) == len(before) + 4


def write_labels(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("annotations/instances.json", content * 20)
    else:
        path.write_text(content, "utf-16" if path.suffix == ".CSV" else "utf-8")


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("{}.txt", "0 0.5 0.5 0.1 0.1"),
        ("{}.xml", "<annotation/>"),
        ("{}.jpg.json", "[]"),
        ("labels/train/{}.txt", ""),
        ("../labels/{}.txt", ""),
        ("../Annotations/{}.xml", ""),
        ("_annotations.coco.json", '"file_name": "{}.jpg"'),
        ("export/project-1.json", '"image": "/data/upload/1/8c1f03aa-{}.jpg"'),
        ("boxes.CSV", "C:\\snapshots\\{}.jpg;1;2;3;4;cat"),
        ("task.zip", '"file_name": "{}.jpg"'),
    ],
)
def test_the_cap_spares_snapshots_labelled_in_another_format_while_it_runs(tmp_path, file, content):
    folder = tmp_path / "images"
    labelled, other = save(folder, 2)
    with closing(Snapshots(folder, 1.25 * used(folder))) as snapshots:
        write_labels(folder / file.format(labelled[:-4]), content.format(labelled[:-4]))
        newest = [snapshots.save(FRAME, SEEN) for _ in range(4)][-2:]
    assert pictures(folder) == [labelled, *newest]
    assert other not in newest


def test_a_name_is_found_wherever_blocks_end_and_a_log_of_events_labels_nothing(tmp_path, monkeypatch):
    labelled, logged = save(tmp_path, 2)
    (tmp_path / "events.jsonl").write_text(json.dumps({"snapshot": logged}) + " " * 200)
    (tmp_path / "list.txt").write_text(labelled)
    for size in range(1, 70):
        monkeypatch.setattr(label_files, "BLOCK_BYTES", size)
        assert label_files.LabelFiles(tmp_path).stems() == {labelled[:-4]}


def test_the_cap_spares_a_snapshot_whose_labels_were_taken_away(tmp_path):
    (name,) = save(tmp_path)
    cap = 1.5 * used(tmp_path)
    (tmp_path / name).with_suffix(".json").unlink()
    assert [name, save(tmp_path, 3, cap)[-1]] == pictures(tmp_path)


def test_a_disk_that_something_else_keeps_full_costs_one_snapshot_not_all(tmp_path, monkeypatch):
    def fsync(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    names = save(tmp_path, 4)
    monkeypatch.setattr(os, "fsync", fsync)
    save(tmp_path, 6)
    assert pictures(tmp_path) == names[1:]


@pytest.mark.parametrize("room", [0, 1, 5])
def test_a_full_disk_leaves_whole_snapshots_only(tmp_path, monkeypatch, caplog, room):
    def fsync(_):
        if len(list(tmp_path.iterdir())) > room:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    names = save(tmp_path, 6)
    assert pictures(tmp_path) == names[6 - room // 2 :]
    assert len(list(tmp_path.iterdir())) == room // 2 * 2
    assert caplog.text.count("being lost") == (room < 2)


def test_what_a_power_cut_left_is_cleared(tmp_path):
    partial = tmp_path / ".exdet-0123456789ab.partial"
    partial.touch()
    os.utime(partial, (0, 0))
    save(tmp_path, 0)
    assert not partial.exists()


def test_an_unusable_folder_is_refused_at_the_start(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ExdetError, match="choose another folder"):
        save(tmp_path / "file")
