"""Which of several models reports which class."""

from collections.abc import Mapping, Sequence

from exdet.detector import Detector
from exdet.errors import ExdetError


def share_classes(detectors: Mapping[str, Detector], wanted: Sequence[str] | None) -> list[tuple[Detector, list[str]]]:
    """Each class goes to the first model that has it, so that no object is reported twice."""
    known = dict.fromkeys(label for detector in detectors.values() for label in detector.class_names)
    if not set(wanted or ()) <= set(known):
        raise ExdetError(f"classes must be among the model's: {', '.join(map(repr, known))}")
    shares, left = [], list(dict.fromkeys(wanted or known))
    for name, detector in detectors.items():
        labels = [label for label in left if label in detector.class_names]
        if not labels:
            raise ExdetError(f"{name} has no class to add: each is left out by classes, or found by an earlier model")
        left = [label for label in left if label not in labels]
        shares.append((detector, labels))
    return shares
