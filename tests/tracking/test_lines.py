import itertools

import numpy as np
import pytest

from exdet import Detections
from exdet.tracking.lines import directions
from exdet.tracking.sightings import Sighting, as_sightings
from exdet.tracking.tracker import Tracker

SIZE = (400, 300)
UPRIGHT, LEVEL = [[0.5, 0], [0.5, 1]], [[0, 0.5], [1, 0.5]]


def standing_at(x, y, label="person"):
    return Sighting((x - 20, y - 40, x + 20, y), 0.9, label, True)


def crossings(line, path, **options):
    """The directions in which feet that follow `path` cross."""
    tracker, events = Tracker(lines={"gate": line}, **options), []
    for number, feet in enumerate(path):
        events += tracker.update([standing_at(*feet)] if feet else [], number / 10, SIZE)
    found = [event.direction for event in events + tracker.clear() if event.kind == "cross"]
    assert tracker.crossings == {("gate", "person", way): found.count(way) for way in found}
    return found


def through(*corners):
    legs = itertools.pairwise(corners)
    return [tuple(point) for a, b in legs for point in np.linspace(a, b, int(np.hypot(*np.subtract(a, b)) / 8) + 2)]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("line", "ways"),
    [
        (UPRIGHT, ["right", "left"]),
        (LEVEL, ["down", "up"]),
        ([[0.6, 0], [0.4, 1]], ["right", "left"]),
        ([[0, 0.6], [1, 0.4]], ["down", "up"]),
    ],
)
def test_directions_are_as_they_look_whichever_end_comes_first(line, ways, order):
    assert crossings(line[::order], through((100, 80), (300, 220), (100, 80))) == ways
    assert directions(line[::order]) == tuple(ways[::-1])


def test_passing_the_end_of_a_line_is_no_crossing():
    short = [[0.5, 0], [0.5, 0.5]]
    assert crossings(short, through((100, 200), (300, 200))) == []
    lap = [(100, 100), (300, 100), (300, 200), (100, 200)]
    assert crossings(short, through(*lap, *lap)) == ["right", "right"]


def test_lingering_on_a_line_counts_once_or_not_at_all():
    jitter = [(x, 100) for x in [196] * 5 + [204] * 5] * 10
    assert crossings(UPRIGHT, jitter) == []
    assert crossings(UPRIGHT, through((100, 100), (196, 100)) + jitter + through((204, 100), (300, 100))) == ["right"]
    assert crossings(UPRIGHT, through((100, 100), (196, 100)) + jitter + through((196, 100), (100, 100))) == []


def test_a_line_at_the_edge_of_the_picture_counts_both_ways():
    edge = [[0, 0.98], [1, 0.98]]
    assert crossings(edge, through((100, 200), (100, 300)) + [None] * 40) == ["down"]
    assert crossings(edge, through((100, 300), (100, 200))) == ["up"]


def test_a_crossing_counts_when_hidden_or_before_confirmation_but_not_for_a_flash():
    walk = through((100, 100), (300, 100))
    assert crossings(UPRIGHT, [None if 170 < x < 230 else (x, y) for x, y in walk]) == ["right"]
    assert crossings(UPRIGHT, [(185, 100), (215, 100), (235, 100)]) == ["right"]
    assert crossings(UPRIGHT, [(185, 100), (215, 100)]) == []


@pytest.mark.parametrize("seed", range(20))
def test_crossings_of_a_random_walk_alternate_and_add_up_to_where_it_ends(seed):
    steps = np.random.default_rng(seed).integers(-9, 10, 300)
    path = through((150, 100), (199.5, 100)) + [(x, 100) for x in 199.5 + np.cumsum(steps)]
    found = crossings(UPRIGHT, path)
    assert found == (["right", "left"] * len(found))[: len(found)]
    assert len(found) % 2 == (path[-1][0] > 200)


def test_ids_follow_the_rows_of_detections():
    boxes, ids = np.float32([[0, 0, 40, 40], [100, 0, 140, 40], [200, 0, 240, 40]]), np.int32([1, 0, 0])
    found, tracker = Detections(boxes, np.float32([0.9, 0.4, 0.8]), ids, ids), Tracker(confirm=2)
    for now, expected in enumerate([[0, 0, 0], [1, 0, 2]]):
        sightings = as_sightings(found, ["cat", "dog"], 0.5)
        tracker.update(sightings, now, SIZE)
        assert tracker.ids(sightings) == expected
    assert tracker.counts() == {(None, "dog"): 1, (None, "cat"): 1}
