"""Tables 1 and 2, the test on badly cropped objects, Figure 2, and the galleries of exemplars."""

import cv2
import numpy as np
from common import print_table
from matplotlib.figure import Figure

from exdet_trainer import CropClassifier
from experiments.baselines import PBT, SADB


def error_rates(scores, labels):
    """Misses and false alarms, in per cent."""
    return 100 * np.mean(scores[labels == 1] <= 0), 100 * np.mean(scores[labels == 0] > 0)


def spread(values):
    return f"{np.mean(values):.1f} ± {np.std(values, ddof=min(len(values) - 1, 1)):.1f}"


def methods(numbers, seed):
    exemplars, stumps = numbers.mfec
    return {
        "SFEC": CropClassifier(method="sfec", exemplars=numbers.sfec, seed=seed),
        "MFEC": CropClassifier(method="mfec", exemplars=exemplars, weak_per_exemplar=stumps, seed=seed),
        "SADB": SADB(exemplars * stumps, seed),
        "PBT": PBT(seed),
        "default": CropClassifier(mirror=True, effort=0.4, seed=seed),
    }


def reproduce(numbers, train_pool, test_pool, seeds, folder):
    rates, curves = {}, []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        train, test = train_pool.draw(numbers.train, rng), test_pool.draw(numbers.test, rng)
        fitted = {name: method.fit(*train) for name, method in methods(numbers, seed).items()}
        for name, method in fitted.items():
            misplaced = 100 * np.mean(method.decision_function(test_pool.misplaced) <= 0)
            rates.setdefault(name, []).append((*error_rates(method.decision_function(test[0]), test[1]), misplaced))
        staged = fitted["SFEC"].staged_decision_function
        curves.append([[error_rates(scores, labels) for scores in staged(crops)] for crops, labels in (train, test)])
        for name in ("SFEC", "MFEC", "default") if seed == 0 else ():
            _gallery(train[0], fitted[name].exemplars_, folder / f"{numbers.title}-{name}.png")
    rows = ([name, *map(spread, np.transpose(each))] for name, each in rates.items())
    print_table(numbers.title, ["method", "misses", "false alarms", "misses, badly cropped"], rows)
    _figure_2(np.mean(curves, axis=0), numbers.title, folder)


def _gallery(crops, exemplars, path):
    tiles = crops[list(dict.fromkeys(exemplars))]
    tiles = np.concatenate([tiles, np.full((-len(tiles) % 10, *tiles.shape[1:]), 255, np.uint8)])
    cv2.imwrite(str(path), np.vstack([np.hstack(row) for row in np.split(tiles, len(tiles) // 10)]))


def _figure_2(curves, title, folder):
    """`curves` is (training or test, exemplars, misses or false alarms)."""
    figure, counts = Figure(figsize=(9, 3.5), layout="constrained"), np.arange(1, curves.shape[1] + 1)
    for axes, name, curve in zip(figure.subplots(1, 2, sharey=True), ("training", "test"), curves, strict=True):
        axes.plot(counts, curve, label=["misses", "false alarms"])
        axes.set(title=f"SFEC on {title}: {name} error", xlabel="exemplars", ylabel="per cent")
        axes.legend()
    figure.savefig(folder / f"{title}-figure-2.png")
    rows = ([count, *curves[:, count - 1].ravel().tolist()] for count in (1, 5, 10, 20, 30))
    headings = ["exemplars", "training misses", "training false alarms", "test misses", "test false alarms"]
    print_table(f"Figure 2: SFEC on {title}", headings, rows)
