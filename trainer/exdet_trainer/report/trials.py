"""What the report runs the model again for. Each trial stops at a time limit, so a report is quick on any data."""

import statistics
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from exdet.detections import Detections
from exdet.detector import Detector
from exdet_export.editing import with_first_stages
from exdet_trainer.evaluation import ModelEvaluation, evaluate

TIMING_SECONDS, MOST_TIMED = 0.15, 20
EXEMPLAR_SECONDS = 0.8
EXEMPLAR_SHARES = (0, 0.05, 0.12, 0.25, 0.5, 1)


class FrameTime(NamedTuple):
    milliseconds: float  # the median, on one thread
    width: int  # of the median photo
    height: int


def frame_time(detector: Detector, result: ModelEvaluation) -> FrameTime:
    times, deadline = [], time.thread_time() + TIMING_SECONDS
    for index in _shuffled(result)[:MOST_TIMED]:
        photo = result.dataset.photos[index]
        frame = photo.read()
        for _ in range(2):  # the first call may have to allocate
            start = time.thread_time()
            detector(frame, result.min_size, result.max_size)
        times.append(FrameTime(1000 * (time.thread_time() - start), photo.width, photo.height))
        if time.thread_time() > deadline:
            break
    return statistics.median_low(times)


def errors_by_exemplars(detector: Detector, result: ModelEvaluation) -> tuple[dict[int, float], int]:
    """1 - AP50 with only the first so many exemplars, and the number of photos that it was measured on."""
    ends = np.r_[0, 1 + np.flatnonzero(detector.model["stages"]["distance_weight"])]  # corrections are not exemplars
    counts = sorted({round(share * (len(ends) - 1)) for share in EXEMPLAR_SHARES})
    detectors = {count: Detector(with_first_stages(detector.model, ends[count])) for count in counts}
    # Large objects are searched for at a coarser scale anyway, and JPEG decodes to that much faster.
    shrink = next(
        shrink for shrink in (8, 4, 2, 1) if shrink == 1 or result.min_size >= 3 * shrink * detector.finest_size
    )
    sizes = result.min_size / shrink, result.max_size and result.max_size / shrink
    found: dict[int, list[Detections]] = {count: [] for count in counts}
    photos, deadline = [], time.thread_time() + EXEMPLAR_SECONDS
    for index in _shuffled(result):
        photos.append(result.dataset.photos[index])
        frame = photos[-1].read(shrink)
        for count, shortened in detectors.items():
            boxes = shortened(frame, *sizes, threshold=0)
            found[count].append(replace(boxes, xyxy=shrink * boxes.xyxy))
        if time.thread_time() > deadline:
            break
    errors = {n: 1 - evaluate(photos, found[n], detector.class_names, **result.evaluation.scoring).ap50 for n in counts}
    return errors, len(photos)


def _shuffled(result: ModelEvaluation) -> list[int]:
    """In a fixed order, which begins with a photo that has objects."""
    order = np.random.default_rng(0).permutation(len(result.dataset.photos)).tolist()
    objects = result.evaluation.objects
    return list(dict.fromkeys([*objects.photo[~objects.ignore][:1].tolist(), *order]))
