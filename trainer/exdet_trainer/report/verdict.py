"""Is the model good enough, and which class is worst?"""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from exdet_trainer.data.wording import counted, listed
from exdet_trainer.evaluation import USELESS_AP, Curve, ModelEvaluation

GOOD, FAIR = 0.9, 0.7  # the lesser of precision and recall
LEAST_OBJECTS, LEAST_PHOTOS = 30, 5  # with fewer, even a perfect score does not show that a model is good
FAILING_RECALL, LEAST_IN_CLASS = 0.5, 5  # a class with these keeps a model from being good
MOST_SEEN = 0.05  # the share of training photos that a fair test can bear
Z = 1.96  # for 95 % confidence


class Grade(StrEnum):
    UNMEASURED = "Not measured"
    UNFAIR = "Not a fair test"
    UNSURE = "Too little data to tell"
    USELESS = "No: it finds next to nothing"
    POOR = "Not yet"
    FAIR = "Usable, with some mistakes"
    GOOD = "Yes, on photos like these"


@dataclass(frozen=True)
class Counts:
    """At the threshold."""

    objects: int
    hits: int
    false_alarms: int

    @classmethod
    def of(cls, curve: Curve, threshold: float) -> "Counts":
        return cls(curve.object_count, *curve.counts_at(threshold))

    @property
    def misses(self) -> int:
        return self.objects - self.hits

    @property
    def detections(self) -> int:
        return self.hits + self.false_alarms

    @property
    def recall(self) -> float | None:
        return self.hits / self.objects if self.objects else None

    @property
    def precision(self) -> float | None:
        return self.hits / self.detections if self.detections else None


@dataclass(frozen=True)
class ClassRow:
    class_id: int
    name: str
    counts: Counts
    curve: Curve
    ap: float


@dataclass(frozen=True)
class Verdict:
    grade: Grade
    reason: str


def class_rows(result: ModelEvaluation) -> list[ClassRow]:
    """The worst first, and those without objects last."""
    evaluation = result.evaluation
    rows = [
        ClassRow(class_id, name, Counts.of(curve, result.threshold), curve, evaluation.class_aps[name])
        for class_id, (name, curve) in enumerate(evaluation.curves.items())
    ]
    return sorted(rows, key=lambda row: (not row.counts.objects, row.curve.ap50, row.ap, -row.counts.objects))


def verdict_on(result: ModelEvaluation) -> Verdict:
    counts, photos = Counts.of(result.evaluation.overall, result.threshold), len(result.dataset.photos)
    if not photos:
        return Verdict(Grade.UNMEASURED, "No photo could be held out from training, as they are too few or too alike.")
    if not counts.objects:
        alarms = f"It gives {counted(counts.false_alarms, 'false alarm')} on {counted(photos, 'photo')}"
        return Verdict(Grade.UNMEASURED, f"{alarms}, but they hold no object to find.")
    facts = f"It finds {counts.hits} of {counted(counts.objects, 'object')}"
    facts += f", with {counted(counts.false_alarms, 'false alarm')} in {counted(photos, 'photo')}."
    if result.seen.photos > MOST_SEEN * photos:
        return Verdict(Grade.UNFAIR, facts)
    low, high = _likely_recall(result)
    least = min(counts.recall or 0, counts.precision or 0)
    is_few = counts.objects < LEAST_OBJECTS or photos < LEAST_PHOTOS
    if is_few and min(high, likely_range(counts.hits, counts.detections)[1]) >= FAIR:
        needed = f"A verdict takes {LEAST_OBJECTS} objects in {LEAST_PHOTOS} photos or more."
        return Verdict(Grade.UNSURE, f"{facts} On others it may find anywhere from {low:.0%} to {high:.0%}. {needed}")
    if result.evaluation.ap50 < USELESS_AP and (counts.recall or 0) < USELESS_AP:
        return Verdict(Grade.USELESS, facts)
    facts += f" On others like them, expect it to find {low:.0%} to {high:.0%}."
    measured = (row for row in class_rows(result) if row.counts.objects >= LEAST_IN_CLASS)
    failing = [row.name for row in measured if row.counts.hits < FAILING_RECALL * row.counts.objects]
    if least >= FAIR and failing:
        return Verdict(Grade.FAIR, f"{facts} But it misses most of {listed(failing)}.")
    return Verdict(Grade.GOOD if least >= GOOD else Grade.FAIR if least >= FAIR else Grade.POOR, facts)


def _likely_recall(result: ModelEvaluation) -> tuple[float, float]:
    """The objects of one photo are found or missed together, so they count as fewer (Kish's design effect)."""
    objects = result.evaluation.objects
    photo, is_found = (
        objects.photo[~objects.ignore],
        objects.confidence[~objects.ignore] >= np.float32(result.threshold),
    )
    errors = is_found - is_found.mean()
    effect = max(np.sum(np.bincount(photo, errors) ** 2) / max(np.sum(errors**2), 1e-9), 1)
    return likely_range(is_found.sum() / effect, len(photo) / effect)


def likely_range(count: float, total: float) -> tuple[float, float]:
    """Wilson's interval for that share."""
    middle, spread = count + Z**2 / 2, Z * math.sqrt(count * (total - count) / (total or 1) + Z**2 / 4)
    return max(middle - spread, 0) / (total + Z**2), (middle + spread) / (total + Z**2)
