"""What the report runs the model again for. Each trial stops at a time limit, so a report is quick on any data."""

import math
import statistics
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from exdet.detections import Detections
from exdet.detector import Detector
from exdet.errors import ExdetError
from exdet.model import Model
from exdet_export.editing import with_first_stages
from exdet_trainer.data import Photo
from exdet_trainer.evaluation import ModelEvaluation, evaluate

TIMING_SECONDS, MOST_TIMED = 0.15, 20
SEARCH_SECONDS, MOST_SEARCHED = 0.5, 20
EXEMPLAR_SECONDS = 0.8
EXEMPLAR_SHARES = (0, 0.05, 0.12, 0.25, 0.5, 1)


class FrameTime(NamedTuple):
    milliseconds: float  # the median, on one thread
    width: int  # of the median photo
    height: int


class Search(NamedTuple):
    """How a search from another size compares with the evaluation's."""

    photos: int  # that it was tried on
    hits: int  # gained
    false_alarms: int  # gained
    slowdown: float
    photo: Photo  # the one in which it gains most
    min_size: int  # in that photo


def frame_time(detector: Detector, result: ModelEvaluation) -> FrameTime:
    times, deadline = [], time.thread_time() + TIMING_SECONDS
    for index in _shuffled(result)[:MOST_TIMED]:
        photo = result.dataset.photos[index]
        seconds = _timed(detector, photo.read(), result.reach.given_size, result.max_size)[1]
        times.append(FrameTime(1000 * seconds, photo.width, photo.height))
        if time.thread_time() > deadline:
            break
    return statistics.median_low(times)


def resized_search(
    detector: Detector, result: ModelEvaluation, photos: Sequence[Photo], factor: float
) -> Search | None:
    """With the least size in each photo times `factor`. None if the detector refuses that."""
    rows, min_sizes, deadline = [], [], time.thread_time() + SEARCH_SECONDS
    with suppress(ExdetError):
        for photo in photos[:MOST_SEARCHED]:
            min_sizes.append(max(round(factor * result.reach.searched(photo)), math.ceil(result.reach.finest_size), 1))
            frame, row = photo.read(), []
            for min_size in (result.reach.given_size, min_sizes[-1]):
                found, seconds = _timed(detector, frame, min_size, result.max_size)
                curve = evaluate([photo], [found], detector.class_names, **result.evaluation.scoring).overall
                row.append((*curve.counts_at(0), seconds))
            rows.append(row)
            if time.thread_time() > deadline:
                break
        before, after = np.array(rows).transpose(1, 2, 0)
        hits, false_alarms, _ = after - before
        best, slowdown = int(np.argmax(2 * hits - false_alarms)), after[2].sum() / max(before[2].sum(), 1e-9)
        return Search(len(rows), int(hits.sum()), int(false_alarms.sum()), slowdown, photos[best], min_sizes[best])
    return None


def _timed(detector: Detector, frame: np.ndarray, *sizes: float | None) -> tuple[Detections, float]:
    """The second call is timed, as the first may have to allocate. Windows counts CPU time too coarsely for a frame."""
    clock = time.perf_counter if sys.platform == "win32" else time.thread_time
    detector(frame, *sizes)
    start = clock()
    return detector(frame, *sizes), clock() - start


def errors_by_exemplars(detector: Detector, result: ModelEvaluation) -> tuple[dict[int, float], int]:
    """1 - AP50 with only the first so many exemplars, and the number of photos that it was measured on."""
    models = (Model.join([_shortened(part, share) for part in detector.model.parts]) for share in EXEMPLAR_SHARES)
    detectors = {exemplar_count(model): Detector(model) for model in models}
    found: dict[int, list[Detections]] = {count: [] for count in detectors}
    photos, deadline = [], time.thread_time() + EXEMPLAR_SECONDS
    for index in _shuffled(result):
        photos.append(result.dataset.photos[index])
        frame = photos[-1].read()
        for count, shortened in detectors.items():
            found[count].append(shortened(frame, result.reach.given_size, result.max_size, threshold=0))
        if time.thread_time() > deadline:
            break
    errors = {n: 1 - evaluate(photos, found[n], detector.class_names, **result.evaluation.scoring).ap50 for n in found}
    return errors, len(photos)


def exemplar_count(model: Model) -> int:
    return sum(int(np.count_nonzero(part["stages"]["distance_weight"])) for part in model.parts)


def _shortened(part: Model, share: float) -> Model:
    ends = np.r_[0, 1 + np.flatnonzero(part["stages"]["distance_weight"])]  # corrections are not exemplars
    return with_first_stages(part, ends[round(share * (len(ends) - 1))])


def _shuffled(result: ModelEvaluation) -> list[int]:
    """In a fixed order, which begins with a photo that has objects."""
    order = np.random.default_rng(0).permutation(len(result.dataset.photos)).tolist()
    objects = result.evaluation.objects
    return list(dict.fromkeys([*objects.photo[~objects.ignore][:1].tolist(), *order]))
