"""What `exdet detect` prints and writes."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
from collections import Counter

import cv2
import numpy as np
import pytest
from PIL import Image

from exdet.draw import COLOURS
from exdet.images import encode_image, read_image
from exdet.model import Model
from exdet.sources.video import Video, read_video
from exdet_trainer.data import load_dataset
from scenes import scene


def records(output):
    return [*map(json.loads, output.out.splitlines())]


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_csv_and_totals_agree_with_json(detect, photos, parade):
    found = [(record, each) for record in records(detect(photos, parade, "--json")) for each in record["detections"]]
    table = rows(detect(photos, parade, "--csv").out)
    assert len(table) == len(found) > 60
    for row, (record, each) in zip(table, found, strict=True):
        assert (row["file"], row["class"], row["frame"]) == (
            record["file"],
            each["class"],
            str(record.get("frame", "")),
        )
        assert row["track_id"] == str(each.get("track_id") or "")
        assert [float(row[edge]) for edge in ("left", "top", "right", "bottom")] == pytest.approx(
            each["xyxy"], abs=0.01
        )
    totals = {(row["file"], row["class"]): int(row["count"]) for row in rows(detect(photos, "--totals", "--csv").out)}
    assert len(totals) == 3 * 2
    assert +Counter(totals) == Counter(
        (record["file"], each["class"]) for record, each in found if "frame" not in record
    )


def test_names_stay_text_in_a_spreadsheet(detect, trained, photos, monkeypatch):
    about = {**trained.model.about, "class_names": ["=1+1", "猫;@SUM(A1)"]}
    Model.assemble({**trained.model.header, "checksum": 0}, trained.model.sections, about).save(photos / "odd.exd")
    monkeypatch.chdir(photos)
    shutil.copy("a.jpg", "+a,\u202fb.jpg")
    for _ in range(2):
        detect("+a,\u202fb.jpg", "--totals", "--csv", "out.csv", model="odd.exd")
    content = (photos / "out.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbf")
    names = [(row["file"], row["class"]) for row in rows(content.decode("utf-8-sig"))]
    assert names == [("'+a,\u202fb.jpg", "'=1+1"), ("'+a,\u202fb.jpg", "猫;'@SUM(A1)")]
    (photos / "out.csv").write_bytes(content.replace(b"\n", b"\r\n"))  # as Excel saves it
    assert "--force" in detect("a.jpg", "--csv", "out.csv", status=1).err


def test_a_video_has_ids_and_crossings(detect, parade):
    frames = records(detect(parade, "--json"))
    assert [(frame["frame"], frame["seconds"]) for frame in frames] == [(n, n / 10) for n in range(30)]
    tracks = Counter((each["class"], each["track_id"]) for frame in frames[2:] for each in frame["detections"])
    assert sorted(tracks.values()) == [28, 28]
    output = detect(parade, "--totals", "--json", "--line", "gate=0.5,0,0.5,1", "--line", "0,0.97,1,0.97")
    (totals,) = records(output)
    assert totals["objects"] == {"ring": 1, "tower": 1}
    assert len(totals["crossings"]) == 2 * 2 * 2
    crossed = [tuple(each.values()) for each in totals["crossings"] if each["count"]]
    assert crossed == [("ring", "gate", "right", 1), ("tower", "gate", "left", 1)]
    assert "1 crossed gate left: tower 1" in output.err


@pytest.mark.parametrize("suffix", [".mp4", ".MOV", ".mkv", ".webm", ".avi"])
def test_drawing_a_video_writes_a_video(detect, parade, tmp_path, program, suffix):
    for _ in range(2):
        detect(parade, "--draw", out := tmp_path / f"out{suffix}", "--every", 2)
    assert list(tmp_path.iterdir()) == [out]
    with Video(out) as video:
        drawn = list(video)
        assert (len(drawn), video.rate) == (15, 5)
    changed = np.abs(drawn[-1].astype(int) - list(read_video(parade))[28]).max(axis=2) > 40
    assert changed[91:97, 150:200].any(axis=0).all()  # the ring's trail
    assert changed.mean() < 0.15
    played = subprocess.run([program("ffmpeg"), "-v", "error", "-i", out, "-f", "null", "-"], capture_output=True)
    assert (played.returncode, played.stderr) == (0, b"")


def test_drawing_a_picture_writes_a_picture(detect, photos, tmp_path):
    for _ in range(2):
        detect(photos / "a.png", "--draw", tmp_path / "out.png")
    assert 0 < (read_image(tmp_path / "out.png") != read_image(photos / "a.png")).mean() < 0.2


def test_a_cut_video_gives_what_it_has_and_fails(detect, parade, tmp_path):
    (cut := tmp_path / "cut.avi").write_bytes(parade.read_bytes()[: parade.stat().st_size // 2])
    output = detect(cut, "--json", "--draw", tmp_path / "out.mp4", status=1)
    frames = len(records(output))
    assert f"is damaged or cut short: {frames} of about 30 frames" in output.err
    assert len(list(read_video(tmp_path / "out.mp4"))) == frames > 10


def test_whatever_is_passed_over_is_named(detect, photos):
    (photos / ".cache").mkdir()
    for name in (".cache/a.jpg", "IMG_1.CR2"):
        shutil.copy(photos / "a.jpg", photos / name)
    Image.new("L", (9, 9)).save(photos / "stack.tif", save_all=True, append_images=[Image.new("L", (9, 9))])
    detect(photos / "a.jpg", "--draw", photos / "drawn.jpg")
    output = detect(photos, photos / "*.png", "--json")
    assert len(records(output)) == 4
    notes = [line for line in output.err.splitlines() if line.startswith("passed over")]
    assert all(
        name in note for name, note in zip((".cache", "drawn.jpg", "IMG_1.CR2", "stack.tif"), notes, strict=True)
    )


@pytest.mark.parametrize("option", ["--draw", "--save-labels"])
def test_other_photos_of_the_same_names_are_kept(detect, photos, tmp_path, option):
    (others := tmp_path / "others" / "día").mkdir(parents=True)
    (others / "b.jpg").write_bytes(encode_image(scene(7, 2)[0]))
    before = contents(tmp_path)
    assert "--force" in detect(photos, option, others.parent, status=1).err
    assert contents(tmp_path) == before
    detect(photos, option, others.parent, "--force")
    assert (others / "b.jpg").read_bytes() != before[others / "b.jpg"]


def test_a_backup_is_kept_but_an_unsealed_drawing_is_ours(detect, photos, tmp_path):
    shutil.copytree(photos, out := tmp_path / "out")
    detect(photos / "a.png", "--draw", out, status=1)
    for name in ("a.jpg", "a.png"):
        drawn = cv2.rectangle(read_image(photos / name), (50, 50), (150, 150), COLOURS[1], 2)
        retouched = cv2.circle(drawn.copy(), (250, 200), 9, (0, 0, 0), -1)
        for image, status in ((retouched, 1), (drawn, 0)):
            (out / name).write_bytes(encode_image(image, name[-4:]))
            detect(photos / name, "--draw", out, status=status)


def test_saved_labels_load_as_the_detections(detect, photos, parade, tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    Image.fromarray(np.rot90(scene(104, 2)[0])[..., ::-1]).save(photos / "phone.jpg", exif=exif)
    shutil.copy(parade, photos)
    for _ in range(2):
        found = records(detect(photos, "--save-labels", tmp_path / "set", "--every", 10, "--json"))
    dataset = load_dataset(tmp_path / "set")
    assert len(dataset.photos) == len(found) == 4 + 3
    assert {(photo.width, photo.height) for photo in dataset.photos} == {(320, 240)}
    expected = sorted((each["class"], *each["xyxy"]) for record in found for each in record["detections"])
    loaded = sorted(
        (dataset.class_names[class_id], *box)
        for photo in dataset.photos
        for class_id, box in zip(photo.class_ids, photo.boxes.tolist(), strict=True)
    )
    assert [name for name, *_ in loaded] == [name for name, *_ in expected]
    assert np.allclose([box for _, *box in loaded], [box for _, *box in expected], atol=0.06)
    assert all(json.loads(path.read_bytes())["flags"] == {"model_labelled": True} for path in tmp_path.rglob("*.json"))


def test_labels_go_beside_their_own_pictures_and_corrections_are_kept(detect, photos, parade):
    shutil.copy(parade, photos)
    before = contents(photos)
    for _ in range(2):
        detect(photos, "--save-labels", photos, "--every", 99)
    added = {path.name for path in contents(photos).keys() - before.keys()}
    assert added == {"a.json", "a-png.json", "b.json", "parade-000000.jpg", "parade-000000.json"}
    for path in (photos / "frames/parade-000000.json", photos / "a.json"):
        path.write_text(json.dumps({**json.loads(path.read_bytes()), "shapes": []}))
        before = contents(photos)
        assert path.name in detect(photos, "--save-labels", photos, status=1).err
        assert contents(photos) == before


def test_a_videos_name_makes_no_split_and_other_frames_are_still_read(detect, photos, parade):
    shutil.copy(parade, photos / "test.avi")
    (photos / "frames").mkdir()
    shutil.copy(photos / "a.jpg", photos / "frames/mine-000000.jpg")
    detect(photos, "--save-labels", photos, "--every", 99)
    assert {"test-000000.jpg", "mine-000000.jpg"} <= {photo.path.name for photo in load_dataset(photos).photos}
    assert (photos / "frames/mine-000000.json").exists()


def test_files_are_finished_after_the_reader_has_left(model, parade, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-u", "-m", "exdet", "detect", model, parade, "--draw", tmp_path / "out.avi"]
    subprocess.run(command, stdout=writer, stderr=writer, check=True)
    os.close(writer)
    assert len(list(read_video(tmp_path / "out.avi"))) == 30


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([".", "--draw", "out.jpg"], "can show one input, and there are 4"),
        (["a.jpg", "--draw", "out.mp4"], "cannot draw a picture as out.mp4"),
        (["parade.avi", "--draw", "out.jpg"], "cannot draw a video as out.jpg"),
        (["parade.avi", "--draw", "parade.avi", "--force"], "would replace the input"),
        (["a.jpg", "--csv", "a.png", "--force"], "ends in .csv"),
        (["a.jpg", "--line", "0,0,1,1"], "are for videos"),
        (["parade.avi", "--line", "160,0,160,240"], "in fractions of the picture"),
        (["parade.avi", "--line", "0.5"], "not four numbers"),
        (["parade.avi", "--line", "a=0,0,1,1", "--line", "a=1,0,0,1"], "two lines are called 'a'"),
        (["parade.avi", "--every", "0"], "1 or more"),
        (["a.jpg", "--draw", "set/out", "--save-labels", "set"], "draw outside set"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(detect, photos, parade, monkeypatch, words, message):
    shutil.copy(parade, photos)
    monkeypatch.chdir(photos)
    before = contents(photos)
    (line,) = detect(*words, status=1).err.splitlines()
    assert message in line
    assert contents(photos) == before
