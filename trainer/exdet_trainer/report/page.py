"""Gather a report's parts and write the page."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import jinja2
import numpy as np

from exdet.detector import Detector
from exdet.errors import ExdetError
from exdet.files import write_atomically
from exdet.model import read_model
from exdet.text import printable
from exdet_trainer.data import Photo
from exdet_trainer.data.wording import counted
from exdet_trainer.evaluation import ModelEvaluation
from exdet_trainer.report import charts, trials
from exdet_trainer.report.advice import Adviser
from exdet_trainer.report.commands import Commands, typed
from exdet_trainer.report.gallery import exhibits
from exdet_trainer.report.mistakes import (
    Mistake,
    WrongPhoto,
    confusions,
    examples,
    false_alarms_of,
    misses_of,
    varied,
    wrong_photos,
)
from exdet_trainer.report.pictures import mistake_picture, photo_picture
from exdet_trainer.report.verdict import Counts, class_rows, verdict_on

# Each picture needs its photo decoded, so large photos get fewer: this many pixels' worth for a row of mistakes.
ROW_PIXELS = 50e6
FEWEST_PICTURES, MOST_PICTURES = 4, 12
MOST_PROBLEMS, MOST_LISTED = 20, 500


def save_report(
    path: str | os.PathLike[str],
    detector: Detector,
    result: ModelEvaluation,
    *,
    trained_on: Sequence[Photo] = (),
    caveat: str = "",
    origin: Sequence[str] = (),
) -> None:
    """Write how `detector` did in `result`. The photos that it was `trained_on` supply its exemplars' pictures.

    If its classes were added to another model, `origin` holds the options of `exdet train` that add them again.
    """
    photos, evaluation = result.dataset.photos, result.evaluation
    pixels = np.mean([photo.width * photo.height for photo in [*photos, *trained_on]])
    shown = int(np.clip(ROW_PIXELS / pixels, FEWEST_PICTURES, MOST_PICTURES))
    misses, false_alarms, verdict = misses_of(result), false_alarms_of(result), verdict_on(result)
    wrong = wrong_photos(misses, false_alarms)
    commands = Commands(result.model_file or str(Path(path).with_suffix(".exd")), result.dataset.source, origin)
    errors, tried = trials.errors_by_exemplars(detector, result) if evaluation.overall.object_count else ({}, 0)
    curves = (chart(evaluation, result.threshold) for chart in (charts.precision_chart, charts.miss_rate_chart))
    page = _template().render(
        title=printable(Path(path).stem),
        detector=detector,
        result=result,
        counts=Counts.of(evaluation.overall, result.threshold),
        verdict=verdict,
        caveat=caveat or result.warning,
        is_held_out=bool(trained_on),
        frame_time=trials.frame_time(detector, result) if photos else None,
        advice=Adviser(detector, result, misses, false_alarms, commands, bool(trained_on)).advise(verdict.grade),
        unsaved=None if _is_saved(detector, commands.model) else commands.model,
        classes=class_rows(result),
        confusions=confusions(false_alarms),
        wrong=wrong,
        wrong_pictures=[(each, photo_picture(each)) for each in varied(wrong, shown // 2)],
        most_listed=MOST_LISTED,
        misses=_section(misses, shown, wrong),
        false_alarms=_section(false_alarms, shown, wrong),
        charts=[*curves, charts.exemplar_chart(errors)] if errors else [],
        plot=(charts.WIDTH, charts.HEIGHT),
        tried=tried,
        exemplars=trials.exemplar_count(detector.model),
        exhibits=exhibits(detector.model, result, [*trained_on, *photos], 2 * shown),
        summary=result.dataset.summary(MOST_PROBLEMS),
    )
    write_atomically(path, page.encode(errors="backslashreplace"))


def _section(mistakes: Sequence[Mistake], shown: int, wrong: Sequence[WrongPhoto]) -> dict[str, object]:
    by_photo = {each.photo: each for each in wrong}
    return {
        "total": len(mistakes),
        "causes": Counter(mistake.cause for mistake in mistakes).most_common(),
        "examples": [
            (each, repeats, mistake_picture(each, by_photo[each.photo])) for each, repeats in examples(mistakes, shown)
        ],
    }


def _is_saved(detector: Detector, name: str) -> bool:
    try:
        return np.array_equal(read_model(name).content, detector.model.content)
    except ExdetError:
        return False


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=counted, typed=typed, percent=lambda share: "\N{EN DASH}" if share is None else f"{100 * share:.1f}"
    )
    return environment.get_template("page.html")
