import os
import sys
from pathlib import Path

import pytest

from exdet.folders import expanded, list_folder


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [folder / name for name in names]


def test_hidden_things_are_left_out_and_numbers_sort_as_numbers(tmp_path):
    wanted = make(tmp_path, "f2.jpg", "F10.jpg", "a/1.jpg", "a/b/1.jpg", "c/1.jpg")
    make(tmp_path, "._f2.jpg", ".thumbs/f2.jpg", "a/@eaDir/1.jpg", "out/1.jpg")
    listing = list_folder(tmp_path, leave_out=[tmp_path / "out", tmp_path])
    assert listing.files == wanted
    assert [path.name for path, _ in listing.passed_over] == [".thumbs", "@eaDir"]


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_links_are_followed_once_and_broken_ones_named(tmp_path):
    make(tmp_path, "elsewhere/1.jpg", "photos/2.jpg")
    photos = tmp_path / "photos"
    for name, target in {"linked": "../elsewhere", "up": ".", "broken.jpg": "none", "circle": "circle"}.items():
        (photos / name).symlink_to(target)
    os.mkfifo(photos / "pipe.jpg")
    listing = list_folder(photos)
    assert listing.files == [photos / "2.jpg", photos / "linked/1.jpg"]
    assert [path.name for path, _ in listing.passed_over] == ["broken.jpg", "circle", "pipe.jpg"]


def test_wildcards_and_the_home_folder(tmp_path, monkeypatch):
    photos = make(tmp_path, "trip [2026]/2.jpg", "trip [2026]/10.jpg", "trip [2026]/notes.txt")[:2]
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    assert expanded(tmp_path / "trip [2026]/*.jpg") == expanded(Path("~/trip*/*.jp?")) == photos
    assert expanded(tmp_path / "*.png") == [tmp_path / "*.png"]
