"""What training returns."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from exdet.detector import Detector
from exdet_export.classifier import Classifier
from exdet_export.quantise import quantise
from exdet_trainer.data import Dataset, Photo
from exdet_trainer.evaluation import USELESS_AP, Evaluation, ModelEvaluation
from exdet_trainer.evaluation.reach import Reach
from exdet_trainer.report import save_report


class Trained(Detector):
    """A detector, with how it did on the photos that were held out."""

    def __init__(
        self,
        classifier: Classifier,
        dataset: Dataset,
        photos: Sequence[Photo],
        held_out: Sequence[Photo],
        validation: Evaluation,
    ) -> None:
        super().__init__(quantise(classifier))
        self.classifier = classifier
        self.dataset, self.photos, self.held_out, self.validation = dataset, photos, held_out, validation
        self._file: str | None = None

    def save(self, path: str | os.PathLike[str]) -> None:
        super().save(path)
        self._file = os.fspath(path)  # for the report's commands

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page with a verdict, what to do next, the mistakes, the curves and the exemplars."""
        self.dataset.protect(Path(path))
        held_out = replace(self.dataset, photos=list(self.held_out))
        result = ModelEvaluation(self.validation, held_out, self.threshold, Reach.of(self), model_file=self._file)
        save_report(path, self, result, trained_on=self.photos)

    def verdict(self) -> str:
        """The held-out figures in words, with plain warnings of objects out of reach and of having learned nothing."""
        return "\n".join([*Reach.of(self).warnings(self.dataset.photos, self.class_names), self._figures()])

    def _figures(self) -> str:
        overall = self.validation.overall
        if not overall.object_count:
            return "WARNING: no photo could be held out, so this model is unmeasured. Add varied photos."
        point = overall.at(self.threshold)
        text = (
            f"on {len(self.held_out)} held-out photos with {overall.object_count} objects: "
            f"AP50 {100 * self.validation.ap50:.1f}; at threshold {self.threshold:.2f} it finds {point.recall:.0%}, "
            f"with {point.false_per_image:.2f} false alarms a photo"
        )
        if self.validation.ap50 < USELESS_AP:
            text += "\nWARNING: this model learned next to nothing. `exdet check` shows whether the boxes fit."
        return text


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped the run. `model` is usable, though weaker than a finished one."""

    def __init__(self, model: Trained) -> None:
        super().__init__()
        self.model = model
