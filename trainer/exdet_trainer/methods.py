"""The choices of method: what describes a candidate, and how boosting goes."""

import argparse
from dataclasses import dataclass

from exdet_export.classifier import Classifier


@dataclass(frozen=True)
class Method:
    @property
    def learns_descriptor(self) -> bool:
        return True

    def shaped(self, classifier: Classifier) -> Classifier:
        """An untrained classifier, set up for this method."""
        return classifier

    def check(self) -> None:
        """Refuse choices that do not go together."""


def add_method_arguments(parser: argparse.ArgumentParser) -> None:
    """One option for each of `Method`'s fields, None when it is not given."""
