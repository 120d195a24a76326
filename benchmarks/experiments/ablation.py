"""What the exemplar stages add, in whole detectors at equal frame time."""

import time
from dataclasses import replace

import numpy as np
from common import FIGURES, print_table, timing_frames

from exdet_export.cascade import VOTE_UNITS
from exdet_trainer.cascade.thresholds import with_last_threshold
from experiments.detectors import detector_of

RIVALS = {
    "trees on the descriptor's plain values": {"tests": "values", "weak": "tree", "tried": 1},
    "plain channel trees": {"method": "channel-trees"},
    "plain channel trees, four times as many": {"method": "channel-trees", "weak_per_exemplar": 32},
}
VARIATIONS = {
    "random candidates": {"selection": "random"},
    "hierarchy of two levels": {"levels": 2},
    "FloatBoost in both loops": {"floating": "both"},
    "validation curve": {"validation_curve": True},
}
THRESHOLD_MOVES = np.arange(-4, 2.1, 0.5)  # in log-odds


def ablate(subject):
    protocol, default = subject.protocol, subject.default
    frames = timing_frames(subject.test, protocol.timed_at)

    def milliseconds(classifiers):
        """They take turns on each frame, so that a busy machine slows them all alike."""
        detectors = [detector_of(each) for each in classifiers]
        times = np.empty((5, len(frames), len(detectors)))
        for at in np.ndindex(times.shape):
            start = time.thread_time()
            detectors[at[2]](frames[at[1]], protocol.min_size)
            times[at] = time.thread_time() - start
        return 1000 * np.median(times.min(axis=0), axis=0)

    def at_equal_time(classifier):
        """With its focus of attention passing more or fewer proposals."""
        moved = [_with_threshold_moved(classifier, move) for move in THRESHOLD_MOVES]
        wanted, *times = milliseconds([default, *moved])
        return moved[np.abs(np.array(times) - wanted).argmin()]

    def row(name, classifier):
        detector, (wanted, taken) = detector_of(classifier), milliseconds([default, classifier])
        figure, header = FIGURES[protocol.figure](protocol.evaluate(detector, subject.test)), detector.model.header
        return name, figure, f"{taken / wanted:.2f}", header["trees"], round(header["length"] / 1000)

    def rows():
        yield row("the default", default)
        yield row("the focus of attention alone", subject.focus_alone())
        for name, choices in RIVALS.items():
            yield row(name, at_equal_time(subject.classifier(**choices)))
        for name, choices in VARIATIONS.items():
            yield row(f"the default, with {name}", subject.classifier(**choices))

    print_table(f"ablation: {subject.name}", ["model", protocol.figure, "frame time", "weak classifiers", "kB"], rows())


def _with_threshold_moved(classifier, log_odds):
    proposer, votes = classifier.proposer, round(log_odds * VOTE_UNITS)
    cascades = [
        with_last_threshold(each, each.reject_below[-1] - each.even_odds[-1] + votes) for each in proposer.cascades
    ]
    return replace(classifier, proposer=replace(proposer, cascades=cascades))
