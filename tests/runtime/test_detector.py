"""The Python interface: frames of every kind, options, threads and errors."""

import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from exdet import ExdetError
from exdet_trainer.geometry import iou
from runtime.reference import ycbcr
from scenes import background, draw_object, scene


def rows(found):
    return np.c_[found.xyxy, found.confidence, found.class_id, found.exemplar_id].tolist()


@pytest.fixture(scope="module")
def frame():
    return scene(100, 2, 333, 241, objects=3)[0]


def padded(frame):
    """The same pixels, in rows that end in noise."""
    room = np.random.default_rng(0).integers(
        256, size=(len(frame), frame.shape[1] + 37, *frame.shape[2:]), dtype=np.uint8
    )
    room[:, 5:-32] = frame
    return room[:, 5:-32]


def with_noise_channel(frame):
    return np.dstack([frame, np.random.default_rng(0).integers(256, size=frame.shape[:2], dtype=np.uint8)])


SAME_PIXELS = {
    "rgb": lambda frame: (frame[..., ::-1].copy(), "rgb"),
    "rgb view": lambda frame: (frame[..., ::-1], "rgb"),
    "bgrx": lambda frame: (with_noise_channel(frame), "bgr"),
    "rgbx": lambda frame: (with_noise_channel(frame[..., ::-1]), "rgb"),
    "three of four channels": lambda frame: (with_noise_channel(frame)[..., :3], "bgr"),
    "padded rows": lambda frame: (padded(frame), "bgr"),
    "bottom up": lambda frame: (frame[::-1].copy()[::-1], "bgr"),
    "right to left": lambda frame: (frame[:, ::-1].copy()[:, ::-1], "bgr"),
    "every other pixel": lambda frame: (frame.repeat(2, 0).repeat(2, 1)[::2, ::2], "bgr"),
    "column major": lambda frame: (np.asfortranarray(frame), "bgr"),
    "read only": lambda frame: (np.frombuffer(frame.tobytes(), np.uint8).reshape(frame.shape), "bgr"),
}


def test_it_finds_the_objects(trained):
    image, boxes, class_ids = scene(100, 2)
    found = trained(image)
    overlaps = iou(boxes[:, None], found.xyxy)
    assert overlaps.max(axis=1).min() > 0.6
    assert found.class_id[overlaps.argmax(axis=1)].tolist() == class_ids.tolist()
    assert (found.xyxy.dtype, found.confidence.dtype, found.class_id.dtype) == (np.float32, np.float32, np.int32)


@pytest.mark.parametrize("kind", SAME_PIXELS)
def test_the_layout_of_the_pixels_changes_nothing(trained, frame, kind):
    other, order = SAME_PIXELS[kind](frame)
    assert rows(trained(other, threshold=0, order=order)) == rows(trained(frame, threshold=0)) != []


def test_grey_is_colour_without_any(trained, frame):
    grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    expected = rows(trained(np.dstack([grey] * 3), threshold=0))
    assert expected
    for same in (grey, grey[..., None], padded(grey), np.dstack([grey] * 3)[..., 1]):
        assert rows(trained(same, threshold=0)) == expected


def test_yuv420_planes(trained, frame):
    even = frame[:240, :332]
    y, u, v = (plane.astype(np.uint8) for plane in ycbcr(even))
    interleaved = np.dstack([u, v])
    for planes in (
        (y, u, v),
        [*map(padded, (y, u, v))],
        (y, padded(u), v),
        (y, interleaved[..., 0], interleaved[..., 1]),
    ):
        assert rows(trained(planes, threshold=0, order="yuv420")) == rows(trained(even, threshold=0)) != []
    odd = np.pad(y, (0, 1), "edge"), np.pad(u, (0, 1)), np.pad(v, (0, 1))
    assert trained(odd, order="yuv420").confidence.tolist() == trained(frame).confidence.tolist()


@pytest.mark.parametrize(
    "shape", [(0, 0), (0, 50), (1, 1), (2, 3), (11, 11), (1, 32768), (32768, 1), (9, 20000), (20000, 5)]
)
@pytest.mark.parametrize("depth", [(), (3,), (4,)])
def test_a_frame_that_holds_no_window_gives_nothing(trained, shape, depth):
    found = trained(np.full(shape + depth, 99, np.uint8), min_size=1, threshold=0)
    assert (found.xyxy.shape, found.confidence.shape) == ((0, 4), (0,))


@pytest.mark.parametrize(
    ("shape", "box"), [((96, 32768), (32600, 20, 32660, 80)), ((32768, 96), (20, 32600, 80, 32660))]
)
def test_the_far_end_of_the_longest_frame(trained, shape, box):
    image = np.full((*shape, 3), 120, np.uint8)
    draw_object(image, 0, box, np.random.default_rng(0))
    assert iou(trained(image).xyxy[0], np.array(box)) > 0.7


@pytest.mark.parametrize("box", [(-11, 90, 59, 160), (261, 90, 331, 160), (120, -11, 190, 59), (120, 181, 190, 251)])
def test_an_object_cut_by_the_edge(trained, box):
    rng = np.random.default_rng(1)
    image = background(rng)
    draw_object(image, 0, box, rng)
    best = trained(image, threshold=0).xyxy[0]
    assert iou(best, np.clip(box, 0, (320, 240) * 2)) > 0.6
    assert (np.clip(best, 0, (320, 240) * 2) == best).all()


def test_the_threshold_only_filters(person, photo):
    photo = photo[::2, ::2]
    everything = person(photo, 40, threshold=0)
    assert len(everything) > 3
    assert (np.diff(everything.confidence) <= 0).all()
    for threshold in (*everything.confidence.tolist(), 1):
        assert rows(person(photo, 40, threshold=threshold)) == rows(everything[everything.confidence >= threshold])
    assert rows(person(photo, 40)) == rows(person(photo, 40, threshold=person.threshold))


def test_sizes_bound_the_search(trained):
    image = np.full((240, 320, 3), 120, np.uint8)
    for box in ((20, 20, 66, 66), (140, 50, 280, 190)):
        draw_object(image, 0, box, np.random.default_rng(0))
    for sizes, height in (({"min_size": 110}, 140), ({"max_size": 50}, 46)):
        best = trained(image, **sizes).xyxy[0]
        assert best[3] - best[1] == pytest.approx(height, rel=0.2)


@pytest.mark.parametrize("threads", [2, 3, 7, 64])
def test_threads_change_nothing(person, photo, threads):
    wide = np.hstack([photo, photo[::-1]])[::2, ::2]
    expected = rows(person(wide, 40, threshold=0))
    assert all(rows(person(wide, 40, threshold=0, threads=threads)) == expected for _ in range(3))


def test_several_threads_share_a_detector(trained):
    frames = [scene(seed, 2, 200 + 13 * seed, 150 + 7 * seed)[0] for seed in range(10)]
    expected = [rows(trained(frame, threshold=0)) for frame in frames]
    with ThreadPoolExecutor(5) as pool:
        assert list(pool.map(lambda frame: rows(trained(frame, threshold=0, threads=2)), frames * 8)) == expected * 8


def test_a_call_keeps_neither_the_frame_nor_a_hold_on_its_result(trained, frame):
    own = frame.copy()
    found, watched = trained(own, threads=2), weakref.ref(own)
    before = rows(found)
    del own
    gc.collect()
    assert watched() is None
    trained(frame[::-1])
    assert rows(found) == before


def test_a_detector_can_be_sent_to_another_process(trained, frame):
    assert rows(pickle.loads(pickle.dumps(trained))(frame)) == rows(trained(frame))


def blank(*shape):
    return np.broadcast_to(np.uint8(0), shape)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (None, {}, "cv2.imread gives None"),
        ([[0]], {}, "list, not a numpy array"),
        (np.zeros((9, 9, 3), np.float32), {}, "float32; scale it"),
        ("photo.jpg", {}, "exdet.read_image"),
        (blank(), {}, r"shape is \(\)"),
        (blank(9), {}, r"shape is \(9,\)"),
        (blank(3, 9, 9), {}, r"shape is \(3, 9, 9\)"),
        (blank(1, 9, 9, 3), {}, r"shape is \(1, 9, 9, 3\)"),
        (blank(2, 32769), {}, "shrink it"),
        (blank(20000, 20000), {}, "shrink it"),
        (blank(9, 9), {"order": "BGR"}, "order is 'BGR'"),
        (blank(9, 9), {"order": "yuv420"}, "tuple of its three planes"),
        ((blank(8, 8), blank(4, 3), blank(4, 3)), {"order": "yuv420"}, "half of y"),
        ((blank(8, 8), blank(4, 4), blank(3, 4)), {"order": "yuv420"}, "half of y"),
        (blank(9, 9), {"min_size": 0}, "min_size is 0"),
        (blank(9, 9), {"min_size": "9"}, "min_size is '9'"),
        (blank(9, 9), {"min_size": 10**400}, "min_size is 1000"),
        (blank(9, 9), {"min_size": 50, "max_size": 40}, "under min_size"),
        (blank(9, 9), {"threshold": 50}, "from 0 to 1"),
        (blank(9, 9), {"threshold": float("nan")}, "threshold is nan"),
        (blank(9, 9), {"threads": 0}, "threads is 0"),
    ],
)
def test_bad_input_gets_one_clear_line(person, given, options, message):
    with pytest.raises(ExdetError, match=message) as error:
        person(given, **options)
    assert "\n" not in str(error.value)
