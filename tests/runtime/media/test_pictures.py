"""Reading pictures as phones, cameras and editors write them."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

import exdet
from exdet.errors import ExdetError
from exdet.frames import as_frame
from exdet.images import read_image
from exdet.pixels import BACKGROUND, to_8_bits
from scenes import scene

PICTURE = scene(100, 2)[0]
GREY = cv2.cvtColor(PICTURE, cv2.COLOR_BGR2GRAY)


def pillow():
    return Image.fromarray(PICTURE[..., ::-1])


def turned_by(orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    return exif


def distance(one, other):
    assert one.shape == other.shape
    return np.abs(one.astype(int) - other).mean()


@pytest.mark.parametrize("suffix", [".png", ".tif", ".ppm"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_any_depth_in_a_16_bit_file_gives_the_8_bit_picture(tmp_path, suffix, bits):
    cv2.imwrite(str(path := tmp_path / f"a{suffix}"), PICTURE.astype(np.uint16) << (bits - 8))
    assert np.array_equal(read_image(path), PICTURE)


@pytest.mark.parametrize(
    "levels",
    [29000 + 6 * GREY.astype(np.uint16), 3 * GREY.astype(np.int16) - 200, 20 + GREY.astype(np.float32) / 16],
    ids=["centikelvin", "signed", "degrees"],
)
def test_a_thermal_picture_is_stretched_despite_dead_pixels(tmp_path, levels):
    levels = levels.copy()
    levels[0, :2] = (np.nan, np.inf) if levels.dtype == np.float32 else (0, 32767)
    cv2.imwrite(str(tmp_path / "a.tif"), levels)
    image = read_image(tmp_path / "a.tif")
    assert image.std() >= GREY.std()
    assert np.corrcoef(image[1:, :, 0].ravel(), GREY[1:].ravel())[0, 1] > 0.999


def test_noise_alone_is_not_stretched():
    noise = np.random.default_rng(0).normal(29000, 3, (60, 80)).astype(np.uint16)
    assert to_8_bits(noise).std() == pytest.approx(noise.std(), rel=0.05)


def test_a_16_bit_array_is_mapped_as_its_file_is(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), levels := 7000 + 4 * GREY.astype(np.uint16))
    assert np.array_equal(as_frame(levels, "bgr").planes[0], exdet.read_image(tmp_path / "a.png")[..., 0])


@pytest.mark.parametrize(
    ("name", "mode"), [("a.png", "RGBA"), ("a.png", "LA"), ("a.webp", "RGBA"), ("a.tif", "RGBA"), ("a.gif", "RGBA")]
)
def test_what_is_transparent_becomes_background(tmp_path, name, mode):
    rgba = np.full((40, 60, 4), 255, np.uint8)
    rgba[:, :30] = 20, 200, 20, 0
    Image.fromarray(rgba).convert(mode).save(tmp_path / name, lossless=True)
    image = read_image(tmp_path / name)
    assert (np.unique(image[:, :30]).tolist(), np.unique(image[:, 30:]).tolist()) == ([BACKGROUND], [255])


def test_half_transparent_is_blended_and_an_unused_or_infrared_channel_is_not(tmp_path):
    for name, fourth, expected in [("a.png", 51, 0.2 * PICTURE + 0.8 * BACKGROUND), ("b.png", 0, PICTURE)]:
        cv2.imwrite(str(tmp_path / name), np.dstack([PICTURE, np.full_like(GREY, fourth)]))
        assert np.abs(read_image(tmp_path / name) - expected).max() <= 0.5
    cv2.imwrite(str(tmp_path / "a.tif"), np.dstack([PICTURE, GREY]).astype(np.uint16) << 8)
    assert np.array_equal(read_image(tmp_path / "a.tif"), PICTURE)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".avif", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_agrees_with_pillow(tmp_path, suffix, orientation):
    pillow().resize((64, 48)).save(path := tmp_path / f"a{suffix}", exif=turned_by(orientation), quality=95, speed=10)
    with Image.open(path) as picture:
        assert distance(read_image(path), np.asarray(ImageOps.exif_transpose(picture))[..., ::-1]) < 2
    assert suffix in (".avif", ".tif") or read_image(path, upright=False).shape == (48, 64, 3)


def test_an_iphones_picture_is_read_whatever_its_name(tmp_path, program, monkeypatch):
    pytest.importorskip("pi_heif")
    pillow().save(tmp_path / "a.jpg", quality=95)
    command = [program("heif-enc"), "-q", "90", "-p", "preset=ultrafast", tmp_path / "a.jpg", "-o", tmp_path / "a.heic"]
    subprocess.run(command, check=True, capture_output=True)
    path = (tmp_path / "a.heic").rename(tmp_path / "IMG_1.JPG")
    assert distance(read_image(path), read_image(tmp_path / "a.jpg")) < 4
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(ExdetError, match=r"is HEIC.*pip install"):
        read_image(path)


def test_a_jpeg_may_lack_its_end_marker_but_none_of_its_pixels(tmp_path, capfd):
    pillow().save(path := tmp_path / "a.jfif")
    whole, content = read_image(path), path.read_bytes()
    for same in (content[:-2], content + b"a motion photo's video \xff\xda"):
        path.write_bytes(same)
        assert np.array_equal(read_image(path), whole)
    assert capfd.readouterr().err == ""
    path.write_bytes(content[: len(content) * 9 // 10])
    with pytest.raises(ExdetError, match="not a whole picture"):
        read_image(path)


@pytest.mark.parametrize("suffix", [".png", ".webp", ".avif", ".gif", ".tif", ".bmp"])
def test_a_cut_file_is_named(tmp_path, suffix):
    pillow().save(path := tmp_path / f"a{suffix}", speed=10)
    content = path.read_bytes()
    for length in (0, 7, 30, len(content) // 2):
        path.write_bytes(content[:length])
        with pytest.raises(ExdetError, match=path.name):
            read_image(path)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "CMYK", "YCbCr", "P", "L", "I", "F"])
def test_a_pillow_image_keeps_its_colours(mode):
    frame = as_frame(pillow().convert(mode), "bgr")
    pixels = frame.planes[0][..., :: -1 if frame.pixels.name == "RGB" else 1]
    expected = np.dstack([GREY] * 3) if mode in "LIF" else PICTURE
    assert distance(pixels, expected) < (20 if mode == "P" else 2)
