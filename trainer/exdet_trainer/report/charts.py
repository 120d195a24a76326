"""Line charts, laid out for the template to draw as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exdet_trainer.evaluation import Curve, Evaluation

WIDTH, HEIGHT = 300, 220  # of the plotting area
MOST_CLASS_LINES = 6


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Sequence[float]  # the first and the last are its ends
    is_logarithmic: bool = False

    def share(self, values: np.ndarray | float) -> np.ndarray:
        low, high = self.ticks[0], self.ticks[-1]
        values = np.clip(values, low, high)
        return np.log(values / low) / np.log(high / low) if self.is_logarithmic else (values - low) / (high - low)


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    x: Axis
    y: Axis
    lines: list[tuple[str, np.ndarray, np.ndarray]]  # name, xs and ys; the first is the main one
    dots: list[tuple[float, float]]

    def points(self, xs: np.ndarray, ys: np.ndarray) -> str:
        """Rounded to the pixel and without repeats, so a curve's size does not grow with the data."""
        places = np.rint(np.c_[WIDTH * self.x.share(xs), HEIGHT * (1 - self.y.share(ys))]).astype(int)
        return " ".join(dict.fromkeys(f"{x},{y}" for x, y in places.tolist()))


def precision_chart(evaluation: Evaluation, threshold: float) -> Chart:
    lines = [
        (name, 100 * np.r_[0, curve.recall], 100 * np.maximum.accumulate(np.r_[0, curve.precision][::-1])[::-1])
        for name, curve in _drawn(evaluation)
    ]
    point, ticks = evaluation.overall.at(threshold), range(0, 101, 20)
    dots = [(100 * point.recall, 100 * point.precision)]
    return Chart("Precision and recall", Axis("recall, %", ticks), Axis("precision, %", ticks), lines, dots)


def miss_rate_chart(evaluation: Evaluation, threshold: float) -> Chart:
    x = Axis("false alarms a photo", (0.01, 0.1, 1, 10), is_logarithmic=True)
    y = Axis("objects missed, %", (1, 2, 5, 10, 20, 50, 100), is_logarithmic=True)
    rates = np.geomspace(x.ticks[0], x.ticks[-1], WIDTH)
    lines = [
        (name, rates, np.array([100 - 100 * curve.recall_at(rate) for rate in rates]))
        for name, curve in _drawn(evaluation)
    ]
    point = evaluation.overall.at(threshold)
    return Chart("Miss rate", x, y, lines, [(point.false_per_image, 100 - 100 * point.recall)])


def exemplar_chart(errors: dict[int, float]) -> Chart:
    counts, percentages = np.array(list(errors)), 100 * np.array(list(errors.values()))
    x, y = Axis("exemplars used", _round_ticks(counts.max())), Axis("100 - AP50", _round_ticks(percentages.max()))
    dots = list(zip(counts, percentages, strict=True))
    return Chart("Error against exemplars", x, y, [("", counts, percentages)], dots)


def _drawn(evaluation: Evaluation) -> list[tuple[str, Curve]]:
    """All classes pooled, then the weakest."""
    measured = sorted((each for each in evaluation.curves.items() if each[1].object_count), key=lambda e: e[1].ap50)
    return [("all classes", evaluation.overall), *(measured[:MOST_CLASS_LINES] if len(measured) > 1 else [])]


def _round_ticks(top: float) -> range:
    step = next(digit * 10**power for power in range(5) for digit in (1, 2, 5) if top <= 5 * digit * 10**power)
    return range(0, max(int(np.ceil(top / step)), 1) * step + 1, step)
