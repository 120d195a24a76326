"""Features as rows of bytes, and their histograms."""

from dataclasses import dataclass

import numpy as np

from exdet_trainer.kernels import BINS, kernels


@dataclass(frozen=True, eq=False)
class Table:
    """A feature is a pair of rows, and its value their difference, in bins two wide with zero in the middle."""

    rows: np.ndarray  # (rows, samples) uint8, C-contiguous

    @classmethod
    def of_bins(cls, bins: np.ndarray) -> tuple["Table", np.ndarray]:
        """A table, and its features, for values of (features, samples) that are already binned."""
        rows = np.concatenate([2 * bins.astype(np.uint8), np.full((1, bins.shape[1]), BINS, np.uint8)])
        return cls(np.ascontiguousarray(rows)), np.stack([np.arange(len(bins)), np.full(len(bins), len(bins))], axis=1)

    def bins(self, feature: np.ndarray) -> np.ndarray:
        return np.clip((self.rows[feature[0]].astype(np.int16) + BINS - self.rows[feature[1]]) >> 1, 0, BINS - 1)

    def histograms(self, features: np.ndarray, samples: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """The sums of `terms`, of (samples, 2, classes), by feature and bin."""
        sums = np.zeros((len(features), BINS, *terms.shape[1:]), np.float32)
        features, samples = np.ascontiguousarray(features, np.int32), np.ascontiguousarray(samples, np.int32)
        terms = np.ascontiguousarray(terms, np.float32)
        stride, width = self.rows.shape[1], 2 * terms.shape[2]
        kernels().sum_by_bin(self.rows, stride, features, len(features), samples, len(samples), terms, width, sums)
        return sums
