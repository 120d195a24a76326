"""What to do next. Each piece of advice is a finding, a remedy, and a whole command that applies it."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from exdet.detector import Detector
from exdet.layout import Descriptor
from exdet_trainer.data import Photo
from exdet_trainer.data.wording import counted, listed
from exdet_trainer.evaluation import USELESS_AP, ModelEvaluation, Outcome
from exdet_trainer.evaluation.classes import main_part
from exdet_trainer.geometry import sizes
from exdet_trainer.options.settings import LEAST_OBJECTS, LEAST_PHOTOS
from exdet_trainer.report import trials
from exdet_trainer.report.commands import Command, Commands
from exdet_trainer.report.mistakes import Cause, Mistake, of_cause
from exdet_trainer.report.verdict import Counts, Grade, class_rows

COMMON = 0.2  # a cause of this share of the misses, or of the false alarms, is worth a remedy
RARE = 0.05  # misses or false alarms that need none, for each object
LEAST_GAIN = 0.1  # of the commoner kind of mistake, that a new threshold must remove
WORTH_TRAINING, WORTH_A_NEW_START = 0.1, 0.25  # mistakes for each object
MOST_ADVICE, MOST_FILES = 4, 3
MOST_COST = 2  # the mistakes of one kind that a remedy may add, for each of the other that it removes
TRAINABLE_SHARE, UNLABELLED_SHARE = 0.3, 0.2  # guesses at what these remedies remove, which only order the advice
WEAK = 0.9  # a class under this share of the mean AP50
MORE_EFFORT, USUAL_EFFORT, MOST_EFFORT = 3, 1, 3  # a factor, and the range that is advised
MORE_HELD_OUT = 0.3
THRESHOLDS = sorted((percent / 100 for percent in range(1, 100)), key=lambda each: abs(each - 0.5))  # ties go to 0.5
SMALL_QUANTILE, FINER = 0.1, (0.4, 0.7)  # a finer search starts at these small misses, within such a factor
COARSER_SLACK, WORTHWHILE_SPEED_UP = 0.9, 1.3


@dataclass(frozen=True)
class Advice:
    title: str
    text: str
    command: Command
    stake: float = math.inf  # about how many mistakes it removes


@dataclass(frozen=True, eq=False)
class Adviser:
    detector: Detector
    result: ModelEvaluation
    misses: Sequence[Mistake]
    false_alarms: Sequence[Mistake]
    commands: Commands
    is_held_out: bool  # whether the photos are those that this model's training held out

    def advise(self, grade: Grade) -> list[Advice]:
        """What promises most comes first."""
        remedies = [self._threshold, self._finer_search, self._labels, self._training]
        steps = {
            Grade.UNMEASURED: [self._test_split, self._more_held_out, self._negatives],
            Grade.UNFAIR: [self._test_split, self._fair_test],
            Grade.UNSURE: [self._test_split, self._more_held_out, *remedies],
            Grade.USELESS: [self._check, self._finer_search, self._training],
            Grade.GOOD: [self._test_split, self._export, *remedies, self._coarser_search],
        }.get(grade, remedies)
        advice = sorted((each for step in steps for each in step()), key=lambda each: -each.stake)
        return advice[:MOST_ADVICE] or list(self._look())

    @property
    def _counts(self) -> Counts:
        return Counts.of(self.result.evaluation.overall, self.result.threshold)

    @property
    def _training_record(self) -> dict[str, Any]:
        return main_part(self.detector.model, self.result.dataset).about["training"]

    @property
    def _settings(self) -> dict[str, Any]:
        """Those that training again should repeat: none of a built-in model, or of one that knows nothing here."""
        training, is_file = self._training_record, bool(Path(self.commands.model).suffix)
        is_own = self.is_held_out or (is_file and self.result.evaluation.ap50 >= USELESS_AP)
        match training:
            case {"settings": {"effort": int() | float(), "validation": float()} as settings} if is_own:
                return {**settings, "terms": training.get("terms", "")}
        return {}

    def _common(self, cause: Cause, mistakes: Sequence[Mistake]) -> list[Mistake]:
        own = of_cause(cause, mistakes)
        return own if len(own) >= COMMON * len(mistakes) and len(mistakes) > RARE * self._counts.objects else []

    def _detect(self, photos: Sequence[Photo], output: str = "draw", **options: float) -> Command:
        """On those that occur most often, and searching as the evaluation did."""
        searched = {"min_size": self.result.reach.given_size, "max_size": self.result.max_size}
        chosen = [photo for photo, _ in Counter(photos).most_common(MOST_FILES)]
        return self.commands.detect(chosen, output, **{k: round(v) for k, v in searched.items() if v} | options)

    def _export(self) -> Iterator[Advice]:
        text = "This writes a bundle for a Raspberry Pi 4. Other targets are pi5, pi3, pi-zero2 and onnx."
        yield Advice("Put it on your device", text, self.commands.export())

    def _look(self) -> Iterator[Advice]:
        if photos := [each.photo for each in (*self.misses, *self.false_alarms)] or self.result.dataset.photos:
            text = "This draws them. Give it new photos or a video too, from the camera that the model is for."
            yield Advice("Look at its boxes", text, self._detect(photos))

    def _check(self) -> Iterator[Advice]:
        if self.commands.source.paths:
            text = "This draws a contact sheet. The boxes must sit on the objects, and every object needs one."
            yield Advice("Check the labels", text, self.commands.check())

    def _test_split(self) -> Iterator[Advice]:
        if paths := self.commands.source.test_split():
            text = "Your data has a test split, which played no part in training."
            yield Advice("Measure it on your test photos", text, self.commands.evaluate(paths))

    def _fair_test(self) -> Iterator[Advice]:
        source, is_adapted = self.commands.source, "adapted" in self._training_record
        if self._can_train_on_these() and not is_adapted and not source.test_split():
            text = "Give exdet eval other labelled photos. If you have none, training holds some out for its report."
            yield Advice("Measure on photos that it has not seen", text, self.commands.train(source.paths))

    def _more_held_out(self) -> Iterator[Advice]:
        paths, settings = self.commands.source.paths, self._settings
        if self.is_held_out and paths and not self.commands.source.test_split():
            text = "Add labelled photos from other times and places, and train again."
            if self.result.dataset.photos and settings["validation"] < MORE_HELD_OUT:
                text += " This also holds out more of them, which gives firmer figures."
                settings["validation"] = MORE_HELD_OUT
            yield Advice("Measure on more photos", text, self.commands.train(paths, **settings))

    def _threshold(self) -> Iterator[Advice]:
        """Moved against the commoner kind of mistake."""
        now, evaluation = self._counts, self.result.evaluation
        is_lower = now.misses > now.false_alarms
        weights = (MOST_COST, -1) if is_lower else (1, -MOST_COST)
        threshold = max(THRESHOLDS, key=lambda each: np.dot(weights, evaluation.overall.counts_at(each)))
        then, judged = Counts.of(evaluation.overall, threshold), evaluation.detections
        found, alarms = then.hits - now.hits, then.false_alarms - now.false_alarms
        gain, cost = (found, alarms) if is_lower else (-alarms, -found)
        if gain <= LEAST_GAIN * max(now.misses, now.false_alarms, COMMON * now.objects):
            return
        low, high = np.sort(np.array([threshold, self.result.threshold], np.float32))
        changes = (low <= judged.confidence) & (judged.confidence < high)
        helped = judged.photo[changes & (judged.outcome == (Outcome.HIT if is_lower else Outcome.FALSE))]
        text = f"At {threshold:g} it finds {_changed(then.hits, now.hits, 'object')}, "
        text += f"and gives {_changed(then.false_alarms, now.false_alarms, 'false alarm')}."
        title = "Lower the threshold" if is_lower else "Raise the threshold"
        if cost >= gain:
            title += ", if misses cost more" if is_lower else ", if false alarms cost more"
        command = self._detect([self.result.dataset.photos[index] for index in helped], threshold=threshold)
        yield Advice(title, f"{text} exdet run takes the same option.", command, gain - cost)

    def _finer_search(self) -> Iterator[Advice]:
        if not (small := self._common(Cause.SMALL, self.misses)):
            return
        shares = [sizes(miss.box)[1] / self.result.reach.searched(miss.photo) for miss in small]
        photos = [photo for photo, _ in Counter(miss.photo for miss in small).most_common()]
        factor = float(np.clip(np.quantile(shares, SMALL_QUANTILE), *FINER))
        trial = trials.resized_search(self.detector, self.result, photos, factor)
        if trial and trial.hits > max(trial.false_alarms / MOST_COST, 0):
            text = (
                f"Small size explains {len(small)} of {counted(len(self.misses), 'miss')}. Tried on "
                f"{counted(trial.photos, 'photo')} with such misses, a finer search found {trial.hits} more, with "
                f"{counted(max(trial.false_alarms, 0), 'more false alarm')}, and took {trial.slowdown:.1f} times as "
                f"long. The size is for frames of {trial.photo.width}x{trial.photo.height}."
            )
            command = self._detect([trial.photo], min_size=trial.min_size)
            stake = (trial.hits - trial.false_alarms) * len(photos) / trial.photos
            yield Advice("Search for smaller objects", text, command, stake)

    def _coarser_search(self) -> Iterator[Advice]:
        photos = [photo for photo in self.result.dataset.photos if (~photo.ignore).any()]
        shortest = min(sizes(p.boxes[~p.ignore])[:, 1].min() / self.result.reach.searched(p) for p in photos)
        if COARSER_SLACK * shortest < WORTHWHILE_SPEED_UP:
            return
        trial = trials.resized_search(self.detector, self.result, photos, COARSER_SLACK * float(shortest))
        if trial and trial.hits >= 0 >= trial.false_alarms and trial.slowdown * WORTHWHILE_SPEED_UP <= 1:
            text = (
                f"Every object here is well above the least size searched. Tried on {counted(trial.photos, 'photo')}, "
                f"a coarser search lost nothing and was {1 / trial.slowdown:.1f} times as fast. "
                f"The size is for frames of {trial.photo.width}x{trial.photo.height}."
            )
            yield Advice("Make it faster", text, self._detect([trial.photo], min_size=trial.min_size), -math.inf)

    def _negatives(self) -> Iterator[Advice]:
        """Only where no photo has an object. Among labelled ones, an empty photo often shows one that has no box."""
        model, given = main_part(self.detector.model, self.result.dataset), self.result.reach.given_size
        counts = Counter(
            each.photo for each in self.false_alarms if each.photo.frame is None and not len(each.photo.boxes)
        )
        can_adapt = model.header["descriptor"] == Descriptor.LEARNED and model["stages"]["distance_weight"].any()
        if worst := [photo for photo, _ in counts.most_common(2 * MOST_FILES) if can_adapt]:
            text = f"This corrects it on the worst {counted(len(worst), 'photo')}. Add any others, or a video of the "
            text += "empty scene, and then measure the new model on labelled photos."
            yield Advice("Teach it the background", text, self.commands.adapt(worst, min_size=given))

    def _labels(self) -> Iterator[Advice]:
        if len(background := self._common(Cause.BACKGROUND, self.false_alarms)) >= MOST_FILES:
            text = (
                f"{len(background)} false alarms are where nothing is labelled. Any that is a real object needs a "
                "box. This saves the model's boxes on the worst photos, to correct in LabelMe."
            )
            command = self._detect([each.photo for each in background], "save-labels")
            yield Advice("See whether labels are missing", text, command, UNLABELLED_SHARE * len(background))

    def _training(self) -> Iterator[Advice]:
        mistakes, source = len(self.misses) + len(self.false_alarms), self.commands.source
        if mistakes <= (WORTH_TRAINING if self._settings else WORTH_A_NEW_START) * self._counts.objects:
            return
        average, stake = self.result.evaluation.ap50, TRAINABLE_SHARE * mistakes
        weak = [row.name for row in class_rows(self.result) if row.counts.objects and row.curve.ap50 < WEAK * average]
        wanted = "photos like those that it gets wrong" + (f", above all of {listed(weak)}" if weak else "")
        if paths := source.paths if self.is_held_out else source.training_split():
            effort = self._settings.get("effort", 0)
            more = max(effort, USUAL_EFFORT, min(MORE_EFFORT * effort, MOST_EFFORT))
            text = f"Add {wanted}." if effort else "This learns from the training split that goes with these photos."
            text += f" This also trains longer: at effort {more:g}, where this model had {effort:g}." * (
                more > effort > 0
            )
            command = self.commands.train(paths, **self._settings | {"effort": more})
            yield Advice("Label more, and train again" if effort else "Train on your own photos", text, command, stake)
        elif self._can_train_on_these():
            text = f"It needs {wanted}. This trains a new model on the photos here, less some to measure on. "
            text += "Put any other training photos in the command too."
            yield Advice("Train on photos like these", text, self.commands.train(source.paths), stake)

    def _can_train_on_these(self) -> bool:
        source, labelled = self.commands.source, sum(not photo.ignore.all() for photo in self.result.dataset.photos)
        is_whole = bool(source.paths) and not source.splits & {"test", "validation"}
        return is_whole and self._counts.objects >= LEAST_OBJECTS and labelled >= LEAST_PHOTOS


def _changed(then: int, now: int, noun: str) -> str:
    return counted(then, noun) + (", as now" if then == now else f" instead of {now}")
