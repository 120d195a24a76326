"""What to try next. Each piece of advice is a finding and a remedy; `backticks` mark what to type."""

from collections.abc import Iterator, Sequence

import numpy as np

from exdet.detector import Detector
from exdet_trainer.data.wording import counted, listed
from exdet_trainer.evaluation import USELESS_AP, ModelEvaluation
from exdet_trainer.geometry import sizes
from exdet_trainer.report.mistakes import Cause, Mistake, share_of

FEW_OBJECTS = 50
COMMON = 0.25  # a cause of this share of the mistakes is worth a remedy
GOOD = 0.95  # precision or recall that needs none
Advice = Iterator[tuple[str, str]]


def advise(
    detector: Detector,
    result: ModelEvaluation,
    misses: Sequence[Mistake],
    false_alarms: Sequence[Mistake],
    errors: dict[int, float],
) -> Advice:
    evaluation = result.evaluation
    objects, point = evaluation.overall.object_count, evaluation.overall.at(result.threshold)
    if not objects:
        yield "Nothing was measured but false alarms.", "Add labelled photos, taken at different times and places."
    elif evaluation.ap50 < USELESS_AP:
        yield (
            "The model finds next to nothing here.",
            "Run `exdet check` and look at its contact sheet: the boxes must sit on the objects, and every object "
            "needs one. If they do, label more photos.",
        )
        yield from _on_size(detector, misses)
        return
    if objects and point.recall < GOOD:
        yield from _on_size(detector, misses)
        yield from _on_misses(result, misses)
    if point.precision < GOOD:
        yield from _on_false_alarms(false_alarms)
    yield from _on_classes(result)
    yield from _on_exemplars(errors)
    yield from _on_speed(result)
    if 0 < objects < FEW_OBJECTS:
        yield (
            f"These figures rest on only {counted(objects, 'object')}.",
            "Expect them to be off by several points; `exdet eval` on more labelled photos will settle them.",
        )
    if min(point.precision, point.recall) >= GOOD:
        yield "Few mistakes are left on these photos.", "Try it on the camera that it is for, with `exdet run`."


def _on_size(detector: Detector, misses: Sequence[Mistake]) -> Advice:
    if (share := share_of(Cause.SMALL, misses)) >= COMMON:
        least = int(np.quantile([sizes(miss.box)[1] for miss in misses if miss.cause == Cause.SMALL], 0.1))
        verb = "Detect with" if least >= detector.finest_size else "Move the camera closer, or train again with"
        yield f"{share:.0%} of the misses are smaller than was searched.", f"{verb} `--min-size {max(least, 4)}`."


def _on_misses(result: ModelEvaluation, misses: Sequence[Mistake]) -> Advice:
    curve = result.evaluation.overall
    lower = np.floor(100 * curve.threshold_for_best_f1(recall_weight=2)) / 100
    point = curve.at(lower)
    if point.recall >= curve.at(result.threshold).recall + 0.03:
        yield (
            f"{share_of(Cause.WEAK, misses):.0%} of the misses were found, but under the threshold.",
            f"If a miss costs more than a false alarm, `--threshold {lower:.2f}` finds {point.recall:.0%} of the "
            f"objects, with {point.false_per_image:.2f} false alarms a photo.",
        )
    if (share := share_of(Cause.CUT, misses)) >= COMMON:
        yield (
            f"{share:.0%} of the misses touch the photo's edge.",
            "Objects that are cut off are hard to find: give the camera a wider view.",
        )
    if (share := share_of(Cause.UNSEEN, misses)) >= COMMON:
        yield (
            f"{share:.0%} of the misses were not found at any threshold.",
            "Look at them below, and label more photos of the views and the light that they have in common.",
        )


def _on_false_alarms(false_alarms: Sequence[Mistake]) -> Advice:
    remedies = {
        Cause.BACKGROUND: (
            "are where nothing is labelled",
            "If those below are real objects, label them: a missing box teaches the model to miss. If not, give "
            "photos or video of such places to `--negatives`.",
        ),
        Cause.PLACE: (
            "are on or beside an object, but fit it badly",
            "Check that the boxes are tight, and drawn by one rule where objects overlap.",
        ),
        Cause.CLASS: (
            "are objects given the wrong class",
            "Merge classes that you need not tell apart, or label more of those that are confused.",
        ),
    }
    for cause, (finding, remedy) in remedies.items():
        if (share := share_of(cause, false_alarms)) >= COMMON:
            yield f"{share:.0%} of the false alarms {finding}.", remedy


def _on_classes(result: ModelEvaluation) -> Advice:
    evaluation = result.evaluation
    curves = sorted(evaluation.curves.items(), key=lambda each: each[1].ap50)
    if weak := [name for name, curve in curves if curve.object_count and curve.ap50 < evaluation.ap50 - 0.1]:
        yield f"Well behind the other classes: {listed(weak, 5)}.", "New labels will do most good there."


def _on_exemplars(errors: dict[int, float]) -> Advice:
    counts = sorted(errors)
    if len(counts) > 2 and errors[counts[-2]] - errors[counts[-1]] >= 0.02:
        yield (
            f"The error was still falling between {counts[-2]} and {counts[-1]} exemplars.",
            f"Train with `--exemplars {min(2 * counts[-1], 1000)}`, or with a higher `--effort`.",
        )


def _on_speed(result: ModelEvaluation) -> Advice:
    objects = result.evaluation.objects
    heights = sizes(objects.xyxy[~objects.ignore])[:, 1]
    if len(heights) and heights.min() > 1.5 * result.min_size:
        yield (
            f"No object here is under {heights.min():.0f} px tall, and the search starts at {result.min_size:g}.",
            f"If that holds for your camera, `--min-size {0.9 * heights.min():.0f}` is faster.",
        )
