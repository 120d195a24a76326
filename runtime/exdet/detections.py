"""What a detector returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Detections:
    """Parallel arrays with one row an object, best first."""

    xyxy: np.ndarray  # (n, 4) float32: left, top, right, bottom in pixels; 0-based, far edge exclusive
    confidence: np.ndarray  # (n,) float32 in 0..1
    class_id: np.ndarray  # (n,) int32, an index into the detector's class_names
    exemplar_id: np.ndarray  # (n,) int32, the nearest of the model's exemplars

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, rows: Any) -> "Detections":
        """Select by an index, a slice, a mask or a list of indices."""
        rows = np.atleast_1d(np.arange(len(self))[rows])
        return Detections(self.xyxy[rows], self.confidence[rows], self.class_id[rows], self.exemplar_id[rows])
