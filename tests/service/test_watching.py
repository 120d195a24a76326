"""From frames to events: the gate, the tracker, zones and masks."""

import numpy as np
import pytest

from exdet.errors import ExdetError
from exdet.service.gate import Gate
from exdet.service.settings import Settings
from exdet.service.watcher import Watcher
from exdet.sources.frame import Frame
from exdet.tracking.geometry import contains
from exdet.tracking.sightings import Expectation
from service.stand_in import SIZE, RedDetector, scene, walk

FIGURE = (100, 100, 124, 160)
RIGHT_HALF = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]


def watch(images, detector=None, **settings):
    """The reports for pictures that come ten a second."""
    settings = Settings(**{"linger": 0.5} | settings)
    watcher = Watcher({"red": detector or RedDetector()}, settings)
    return [watcher.see(Frame((image,), number / 10, number)) for number, image in enumerate(images)]


def story(images, **settings):
    reports = watch(images, **settings)
    return [(event["event"], event["id"], event["zone"]) for report in reports for event in report.events]


def test_a_walk_is_one_enter_and_one_leave():
    enter, leave = (event for report in watch(walk(), name="door") for event in report.events)
    assert enter.items() >= {"event": "enter", "camera": "door", "frame": 2, "xyxy": [38, 100, 62, 160]}.items()
    assert leave.items() >= {"event": "leave", "id": enter["id"], "class": "person", "seconds": 2.7}.items()


def test_flashes_raise_no_event():
    assert story(([scene(FIGURE)] * 2 + [scene()] * 3) * 10) == []


def test_gaps_and_weak_sightings_do_not_split_a_track():
    images = [scene(FIGURE)] * 3 + [scene()] * 4 + [scene(FIGURE, redness=110)] * 30 + [scene(FIGURE)] * 3
    assert story(images) == [("enter", 1, None)]
    assert story([scene(FIGURE, redness=110)] * 30) == []


def test_two_who_pass_each_other_keep_their_ids():
    reports = watch([scene((x, 100, x + 24, 160), (300 - x, 110, 324 - x, 170)) for x in range(20, 290, 12)])
    assert [event["event"] for report in reports for event in report.events] == ["enter", "enter"]
    assert {number: seen.box[1] for number, seen in reports[-1].objects} == {1: 100, 2: 110}


def test_a_zone_has_its_own_events_inside_those_of_the_picture():
    expected = [("enter", 1, None), ("enter", 1, "drive"), ("leave", 1, "drive"), ("leave", 1, None)]
    assert story(walk(), zones={"drive": RIGHT_HALF}) == expected


def test_dithering_on_a_zone_edge_raises_no_event():
    images = [scene((x, 100, x + 24, 160)) for x in [144, 144, 152, 152] * 10]
    assert story(images, zones={"drive": RIGHT_HALF}) == [("enter", 1, None)]


def test_feet_on_the_bottom_edge_are_in_a_zone_that_reaches_it():
    assert ("enter", 1, "drive") in story([scene((200, 180, 224, 240))] * 3, zones={"drive": RIGHT_HALF})


def test_polygons_may_be_concave():
    notched = [[0, 0], [1, 0], [1, 1], [0.5, 0.3], [0, 1]]
    assert contains(notched, np.array([0.1, 0.5, 0.5, 0.9]), np.array([0.6, 0.6, 0.2, 0.6])).tolist() == [1, 0, 1, 1]


@pytest.mark.parametrize(
    "limit", [{"masks": {"tree": RIGHT_HALF}}, {"min_size": 70}, {"max_size": 50}, {"threshold": 0.9}]
)
def test_masks_and_limits_silence_an_object(limit):
    images = [scene((200, 100, 224, 160), redness=200)] * 5
    assert story(images)
    assert not story(images, **limit)


@pytest.mark.parametrize("limit", [{"min_size": 80}, {"max_size": 45}])
def test_size_limits_hold_when_the_detector_strays_outside_them(limit):
    class Straying(RedDetector):
        def __call__(self, frame, **_):
            return super().__call__(frame, min_size=1)

    assert not story([scene(FIGURE)] * 5, detector=Straying(), **limit)


@pytest.mark.parametrize(
    ("second", "classes", "message"),
    [("blue", ["cat"], "classes must be among"), ("blue", ["person"], "b has no class"), ("person", None, "b has no")],
)
def test_classes_that_do_not_suit_the_models_are_refused(second, classes, message):
    with pytest.raises(ExdetError, match=message):
        Watcher({"a": RedDetector(), "b": RedDetector(second)}, Settings(classes=classes))


def test_two_models_share_a_camera_and_its_ids():
    watcher = Watcher({"red": RedDetector(), "blue": RedDetector("blue")}, Settings())
    reports = []
    for number, image in enumerate(walk(empty=0)):
        image[20:80, 150:174] = (255, 0, 0)
        reports.append(watcher.see(Frame((image,), number / 10, number)))
    assert all([(id, seen.label) for id, seen in each.objects] == [(1, "person"), (2, "blue")] for each in reports[2:])


def test_the_model_chooses_the_sizes_unless_the_user_has():
    class Recording(RedDetector):
        def __call__(self, frame, **options):
            asked.add(options["min_size"])
            return super().__call__(frame, **options)

    for min_size in (None, 50):
        asked = set()
        watch(walk(), Recording(), min_size=min_size)
        assert asked == {min_size}


def test_a_crossing_is_an_event_and_a_count():
    reports = watch(walk(), lines={"gate": [[0.5, 0], [0.5, 1]]})
    _, cross, _ = (event for report in reports for event in report.events)
    assert cross.items() >= {"event": "cross", "id": 1, "line": "gate", "direction": "right"}.items()
    assert (reports[0].crossings, reports[-1].crossings) == ({}, {("gate", "person", "right"): 1})


@pytest.mark.parametrize("sigma", [2, 10])
def test_a_still_noisy_scene_is_scanned_only_now_and_then(sigma):
    noise, detector = np.random.default_rng(0), RedDetector()
    watch((np.uint8(scene() + noise.normal(0, sigma, (*SIZE[::-1], 1))) for _ in range(60)), detector)
    assert detector.pixels / np.prod(SIZE) < 3


def test_movement_under_a_mask_is_not_scanned():
    detector = RedDetector()
    watch([scene((x, 100, x + 24, 160)) for x in range(180, 290, 9)], detector, masks={"tree": RIGHT_HALF})
    assert detector.pixels == np.prod(SIZE)


def test_someone_who_stands_still_is_kept_at_no_cost_until_they_go():
    detector = RedDetector()
    reports = watch([scene(FIGURE)] * 100 + [scene()], detector)
    assert [len(report.objects) for report in reports[2:]] == [1] * 98 + [0]
    assert detector.pixels / np.prod(SIZE) < 5


def test_someone_who_stands_still_is_seen_once_while_another_passes():
    reports = watch(scene((150, 30, 174, 90), (x, 100, x + 24, 160)) for x in range(20, 290, 9))
    assert all(len(report.objects) == 2 for report in reports[2:])
    assert sum(len(report.events) for report in reports) == 2


def test_the_full_scan_finds_what_arrived_without_a_change_in_brightness():
    hidden = scene()
    hidden[100:160, 100:124] = (75, 0, 255)
    assert story([scene()] + [hidden] * 20) == []
    assert story([scene()] + [hidden] * 40) == [("enter", 1, None)]


def test_gated_scanning_reports_what_full_scanning_does():
    images = [scene()] * 2 + walk()
    gated, full = RedDetector(), RedDetector()
    seen = [report.objects for report in watch(images, gated)]
    assert seen == [report.objects for report in watch(images, full, full_scan=0)]
    assert gated.pixels < full.pixels / 3


@pytest.mark.parametrize(("still", "enters"), [(20, 23), (21, 23), (22, 25)])
def test_a_long_still_scene_is_looked_at_every_other_frame(still, enters):
    enter, _ = (event for report in watch([scene()] * still + walk()) for event in report.events)
    assert enter["frame"] == enters


def test_an_object_that_a_crop_cuts_is_scanned_again_whole():
    gate, tall = Gate(RedDetector(), ["person"], Settings()), (100, 20, 160, 220)
    frame = Frame((scene(tall),), 0.0, 0)
    gate.scan(frame)
    assert [seen.box for seen in gate.scan(frame, [Expectation((110, 30, 130, 70), "person")])] == [tall]


def test_frames_may_be_tiny_odd_or_change_size():
    sizes = [(3, 3), (3, 3), (321, 241), (321, 241), (321, 241), (640, 480)]
    assert story([scene(FIGURE, size=size) for size in sizes]) == [("enter", 1, None)]
