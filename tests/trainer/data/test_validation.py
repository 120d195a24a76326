import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from exdet_trainer.data import Dataset, Photo, load_dataset, split_validation
from trainer.data.label_writers import texture, write_picture


def photo(name, thumbnail, class_ids=(0,), frame=None):
    boxes = np.tile(np.float32([0, 0, 9, 9]), (len(class_ids), 1))
    pixels = np.clip(thumbnail, 0, 255).astype(np.uint8).tobytes()
    ignore = np.zeros(len(class_ids), bool)
    return Photo(Path(name), name, 16, 16, boxes, np.int32(class_ids), ignore, frame=frame, thumbnail=pixels)


def random_thumbnails(count):
    return np.random.default_rng(0).integers(0, 256, (count, 16, 16))


def split(photos, share=0.2, seed=0, classes="a", **options):
    training, validation = split_validation(Dataset(photos, list(classes)), share, seed, **options)
    assert len(training) + len(validation) == len({*training, *validation}) == len(photos)
    return training, validation


def test_the_share_holds_for_objects_and_background_and_follows_the_seed():
    photos = [photo(str(n), thumbnail, [0] * (n < 50)) for n, thumbnail in enumerate(random_thumbnails(150))]
    validation = split(photos)[1]
    assert (len(validation), sum(len(each.boxes) for each in validation)) == (30, 10)
    assert split(photos)[1] == validation != split(photos, seed=1)[1]
    assert len(split(photos, most=12)[1]) == 12
    assert split(photos, share=0)[1] == split(photos[:1])[1] == []


@pytest.mark.parametrize("seed", range(3))
def test_copies_and_mirror_images_stay_together(tmp_path, seed):
    for scene in range(20):
        image = texture(scene)
        for name, copy in {"a": image, "b": image[:, ::-1], "c": image[2:, 3:] // 2}.items():
            write_picture(tmp_path / "pos" / f"{name}-{scene}.jpg", copy)
    sides = split_validation(load_dataset(tmp_path), 0.2, seed)
    trained, validated = ({each.name.partition("-")[2] for each in side} for side in sides)
    assert (len(trained), len(validated), len(sides[1])) == (16, 4, 12)


def test_clips_and_augmented_copies_stay_together_however_they_thumbnail():
    frames = [photo(f"{n // 5}.mp4", thumbnail, frame=n % 5) for n, thumbnail in enumerate(random_thumbnails(50))]
    copies = [photo(f"{n // 5}.rf.{n:032x}.jpg", thumbnail) for n, thumbnail in enumerate(random_thumbnails(50))]
    for photos in (frames, copies):
        trained, validated = ({each.name[0] for each in side} for side in split(photos))
        assert (len(trained), len(validated)) == (8, 2)


def test_a_fixed_camera_validates_on_its_last_run_with_the_mirror_images():
    scenes = random_thumbnails(1) + random_thumbnails(50) // 8
    photos = [photo(f"frame{n}.jpg", thumbnail) for n, thumbnail in enumerate(scenes)]
    photos += [photo(f"flipped{n}.jpg", thumbnail[:, ::-1]) for n, thumbnail in enumerate(scenes)]
    expected = {f"{kind}{n}.jpg" for kind in ("frame", "flipped") for n in range(40, 50)}
    assert {each.name for each in split(photos)[1]} == expected


@pytest.mark.parametrize("seed", range(5))
def test_every_class_trains_and_validates_if_it_can(seed):
    class_ids = [0] * 60 + [1, 1, 2]
    photos = [photo(str(n), thumbnail, [class_ids[n]]) for n, thumbnail in enumerate(random_thumbnails(63))]
    trained, validated = ({each.class_ids[0] for each in side} for side in split(photos, 0.1, seed, "abc"))
    assert (trained, validated) == ({0, 1, 2}, {0, 1})


@pytest.mark.parametrize("scenes", [1, 100, 10_000])
def test_the_split_of_many_photos_needs_no_table_of_all_pairs(scenes):
    thumbnails = random_thumbnails(scenes)
    photos = [photo(str(n), thumbnails[n % scenes]) for n in range(10_000)]
    tracemalloc.start()
    try:
        assert len(split(photos)[1]) == 200
        assert tracemalloc.get_traced_memory()[1] < len(photos) ** 2  # less than a byte a pair
    finally:
        tracemalloc.stop()
