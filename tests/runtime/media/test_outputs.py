"""exdet replaces its own earlier output, and nothing else."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image

from exdet import outputs
from exdet.errors import ExdetError
from exdet.files import replacing, require_replaceable
from exdet.images import WRITTEN_SUFFIXES, encode_image, read_image, write_image
from exdet.model import BUILT_IN
from exdet.seals import is_sealed, sealed
from scenes import scene

PICTURE = scene(100, 2)[0]
TESTS = [test for name, test in vars(outputs).items() if name.startswith("is_") and "sealed" not in name]


@pytest.mark.parametrize("suffix", sorted(WRITTEN_SUFFIXES))
def test_a_seal_harms_no_reader_and_breaks_with_any_change(tmp_path, suffix):
    write_image(path := tmp_path / f"a{suffix}", PICTURE, "drawing")
    plain = cv2.imdecode(np.frombuffer(encode_image(PICTURE, suffix), np.uint8), cv2.IMREAD_COLOR)
    assert np.array_equal(read_image(path), plain)
    with Image.open(path) as picture:
        picture.verify()
    assert is_sealed(path, "drawing")
    assert not is_sealed(path, "sheet")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert not is_sealed(path, "drawing")


def test_sealed_json_is_json(tmp_path):
    (path := tmp_path / "a.json").write_bytes(sealed(b'{"shapes": [1]}', "labels"))
    assert json.loads(path.read_bytes())["shapes"] == [1]
    assert is_sealed(path, "labels")
    path.write_bytes(path.read_bytes().replace(b"[1]", b"[2]"))
    assert not is_sealed(path, "labels")


@pytest.mark.parametrize(
    "content",
    [
        b"notes",
        b"<!doctype html><title>My notes on an exdet report</title>",
        b'{"images": [], "annotations": []}',
        b'[{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 0.91234}]',
        b'[{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 1.0}]',
        b'[{"image_id": 1, "caption": "a cat"}]',
        b"\x08\x09\x12\x07pytorch",
        b"PK\x05\x06" + bytes(18),
        b"\x7fELF",
        encode_image(PICTURE),
        encode_image(np.zeros((900, 1600, 3), np.uint8)),
    ],
    ids=lambda content: ascii(content[-12:]),
)
def test_no_test_takes_another_programs_file_for_ours(tmp_path, content):
    (path := tmp_path / "contact-sheet.jpg").write_bytes(content)
    assert len(TESTS) >= 8
    for test in TESTS:
        with pytest.raises(ExdetError, match="--force"):
            require_replaceable(path, test, force=False)
        require_replaceable(path, test, force=True)


def test_one_kind_of_output_does_not_replace_another():
    assert {test for test in TESTS if test(BUILT_IN / "car.exd")} == {outputs.is_model, outputs.is_bundle_file}


def test_nothing_is_lost_with_an_empty_file_but_a_folder_is_never_replaced(tmp_path):
    (tmp_path / "empty").touch()
    require_replaceable(tmp_path / "empty", outputs.is_model, force=False)
    with pytest.raises(ExdetError, match="give a file name"):
        require_replaceable(tmp_path, outputs.is_model, force=True)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "a.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"a.txt": "old"}
