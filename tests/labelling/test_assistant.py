"""Learning from the labels, measuring that, and choosing the next picture."""

from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
import pytest

from exdet_trainer.labelling.assistant import Assistant
from exdet_trainer.labelling.labels import Box, Labels, Status, overlaps
from exdet_trainer.labelling.order import doubt, next_picture, suspicion
from exdet_trainer.labelling.picture import Picture
from exdet_trainer.labelling.quality import WINDOW, measured
from exdet_trainer.workers import workers
from labelling.rig import opened, true_boxes, write_photos

CAT = Box("cat", (10, 10, 60, 70))


def picture(name, look, status=Status.NEW, boxes=()):
    thumbnail = np.random.default_rng(look).integers(0, 256, 256, np.uint8).tobytes()
    return Picture(PurePosixPath(name), Path(name), (320, 240), thumbnail, Labels(status, tuple(boxes)))


def test_the_order():
    blank = replace(picture("blank", 0), thumbnail=bytes(256))
    new = [blank, picture("again", 0), picture("sure", 1), picture("unsure", 2)]
    reviews = [picture("fine", 3, Status.UNREVIEWED), picture("suspect", 4, Status.UNREVIEWED)]
    pictures = [picture("done", 0, Status.CONFIRMED), *new, *reviews, picture("draft", 5, Status.DRAFT)]
    doubts = {each.key: 0.9 * (each.name.name in ("unsure", "suspect")) for each in pictures}
    offered = {}
    while each := next_picture(pictures, doubts, offered):
        offered[each.key] = each.name.name
    names = list(offered.values())
    assert names[:4] == ["draft", "suspect", "unsure", "sure"] and names[6:] == ["fine"]


def test_doubt_and_suspicion():
    def found(score, box=CAT):
        return [box._replace(score=score)]

    assert doubt(found(0.4), 0.4) > max(doubt(found(0.9), 0.4), doubt(found(0.1), 0.4)) > doubt([], 0.4)
    assert suspicion([CAT], found(0.8), 0.4) == 0 == suspicion([CAT._replace(ignore=True)], found(0.8), 0.4)
    assert suspicion([], found(0.8), 0.4) == 0.8
    assert suspicion([CAT], [], 0.4) == 1 == suspicion([CAT], found(0.8, CAT._replace(label="dog")), 0.4)


@pytest.mark.parametrize(("earlier", "later", "has_levelled"), [(6, 11, False), (11, 11, True), (2, 2, False)])
def test_when_more_labels_have_stopped_helping(earlier, later, has_levelled):
    labelled = picture("a", 0, Status.CONFIRMED, [CAT])
    trials = [(labelled, [CAT._replace(score=0.5)] * (at < hits)) for hits in (earlier, later) for at in range(WINDOW)]
    quality = measured(trials, [])[0]
    assert (quality.has_levelled, quality.found, quality.objects) == (has_levelled, later, WINDOW)
    assert measured(trials[1:], [])[0].has_levelled is None


def test_three_photos_give_proposals_and_only_unseen_ones_measure_them(tmp_path):
    with opened(tmp_path / "out", write_photos(tmp_path / "in", range(12))) as (folder, _), workers() as map_:
        assistant, pictures = Assistant(map_), sorted(folder.pictures(), key=lambda each: each.name)

        def save(index, status, *more):
            folder.save(pictures[index].key, [], [*true_boxes(pictures[index].name), *more], status)

        save(0, Status.CONFIRMED), save(1, Status.CONFIRMED), save(2, Status.DRAFT), save(3, Status.SKIPPED)
        assert assistant.learn(folder.pictures()) is None
        save(2, Status.CONFIRMED)
        advice = assistant.learn(folder.pictures())
        assert (advice.photos, advice.quality) == (3, None)
        found = np.concatenate([overlaps(true_boxes(each.name), advice.proposals(each)) for each in pictures[4:]])
        assert np.mean(found > 0.5) > 0.6

        folder.save(pictures[10].key, [], true_boxes(pictures[10].name), Status.UNREVIEWED)
        folder.save(pictures[11].key, [], [], Status.UNREVIEWED)  # its rings have no boxes
        doubts = assistant.survey(folder.pictures(), np.inf)
        assert doubts[pictures[11].key] > doubts[pictures[10].key] and not assistant.survey(folder.pictures())

        save(4, Status.CONFIRMED, Box("corner", (0, 0, 40, 40)))
        advice = assistant.learn(folder.pictures())
        assert advice.detector.class_names == ["ring", "corner"]
        assert (advice.photos, advice.quality.photos, advice.quality.objects) == (6, 3, 5)
