"""Gather a report's parts and write the page."""

import os
from collections.abc import Sequence
from pathlib import Path

import jinja2
import numpy as np

from exdet.detector import Detector
from exdet.files import write_atomically
from exdet.text import printable
from exdet_trainer.data import Photo
from exdet_trainer.data.wording import counted
from exdet_trainer.evaluation import ModelEvaluation
from exdet_trainer.report import charts, trials
from exdet_trainer.report.advice import advise
from exdet_trainer.report.gallery import exhibits
from exdet_trainer.report.mistakes import distinct, false_alarms_of, misses_of
from exdet_trainer.report.pictures import mistake_picture

# Each picture needs its photo decoded, so large photos get fewer: this many pixels' worth for a row of mistakes.
ROW_PIXELS = 50e6
FEWEST_PICTURES, MOST_PICTURES = 4, 12
MOST_PROBLEMS = 20


def save_report(
    path: str | os.PathLike[str],
    detector: Detector,
    result: ModelEvaluation,
    *,
    trained_on: Sequence[Photo] = (),
    caveat: str = "",
) -> None:
    """Write how `detector` did in `result`. The photos that it was `trained_on` supply its exemplars' pictures."""
    photos, evaluation = result.dataset.photos, result.evaluation
    pixels = np.mean([photo.width * photo.height for photo in [*photos, *trained_on]])
    shown = int(np.clip(ROW_PIXELS / pixels, FEWEST_PICTURES, MOST_PICTURES))
    misses, false_alarms = misses_of(result), false_alarms_of(result)
    errors, tried = trials.errors_by_exemplars(detector, result) if evaluation.overall.object_count else ({}, 0)
    drawn = [
        charts.precision_chart(evaluation, result.threshold),
        charts.miss_rate_chart(evaluation, result.threshold),
    ]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=counted, percent=lambda share: f"{100 * share:.1f}")
    page = environment.get_template("page.html").render(
        title=printable(Path(path).stem),
        detector=detector,
        result=result,
        caveat=caveat,
        is_held_out=bool(trained_on),
        frame_time=trials.frame_time(detector, result) if photos else None,
        charts=[*drawn, charts.exemplar_chart(errors)] if errors else [],
        plot=(charts.WIDTH, charts.HEIGHT),
        tried=tried,
        exemplars=np.count_nonzero(detector.model["stages"]["distance_weight"]),
        advice=list(advise(detector, result, misses, false_alarms, errors)),
        exhibits=exhibits(detector.model, result, [*trained_on, *photos], 2 * shown),
        misses=[(each, mistake_picture(each, "miss")) for each in distinct(misses, shown)],
        false_alarms=[(each, mistake_picture(each, "alarm")) for each in distinct(false_alarms, shown)],
        summary=result.dataset.summary(MOST_PROBLEMS),
    )
    write_atomically(path, page.encode(errors="backslashreplace"))
