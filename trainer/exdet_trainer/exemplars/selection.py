"""The candidate set: which objects may become exemplars."""

from dataclasses import dataclass

import numpy as np

from exdet_trainer.geometry import sizes

OTHER_CLASS = 10
SHAPE_WEIGHT = 0.3  # of a difference in log aspect ratio, against the usual difference in appearance


@dataclass(frozen=True, eq=False)
class Objects:
    """Labelled objects, each only once, in random order."""

    samples: np.ndarray
    descriptors: np.ndarray
    has_views: bool = False  # whether they come in more shapes than classes

    def shapes(self) -> np.ndarray:
        """Log aspect ratios, where those tell views apart; otherwise zeros."""
        return np.log(np.divide(*sizes(self.samples["box"]).T)) * self.has_views

    def distances(self, rows: np.ndarray) -> np.ndarray:
        """(rows, objects): how much they differ in appearance, shape and class. About 1 for two of a class."""
        points = self.descriptors.astype(np.float32)
        squares = (points**2).sum(axis=1)
        appearance = np.sqrt(np.maximum(squares[rows, None] + squares - 2 * points[rows] @ points.T, 0))
        classes, shapes = self.samples["class_id"], self.shapes()
        distances = appearance / (appearance.mean() + 1e-6) + SHAPE_WEIGHT * np.abs(shapes[rows, None] - shapes)
        return distances + np.float32(OTHER_CLASS) * (classes[rows, None] != classes)


def distinct(samples: np.ndarray) -> np.ndarray:
    """One copy of each object. Each class comes once first, so a rare one is not lost."""
    samples = samples[np.sort(np.unique(identities(samples), return_index=True)[1])]
    firsts = np.unique(samples["class_id"], return_index=True)[1]
    return np.concatenate([samples[firsts], np.delete(samples, firsts)])


def identities(samples: np.ndarray) -> np.ndarray:
    """One number for all the copies of an object."""
    return samples["origin"] @ np.array([1 << 32, 1])


def covering(objects: Objects, count: int) -> np.ndarray:
    """Greedy k-medoids: each row in turn most lowers the sum of the objects' distances to their nearest row."""
    classes = objects.samples["class_id"]
    distances = objects.distances(np.arange(len(classes)))
    # Rare classes count for more, and so do elongated objects, in which one shape hides several views.
    weights = np.bincount(classes)[classes].astype(np.float32) ** -0.5 * np.exp(2 * np.abs(objects.shapes()))
    np.fill_diagonal(
        distances, np.sort(distances)[:, :2].max(axis=1).clip(max=1)
    )  # an oddity gains nothing by matching itself
    chosen: list[int] = []
    shortest = np.full(len(classes), distances.max())
    for _ in range(count):
        totals = np.minimum(distances, shortest) @ weights
        totals[chosen] = np.inf
        chosen.append(int(totals.argmin()))
        shortest = np.minimum(shortest, distances[chosen[-1]])
    return np.array(chosen)
