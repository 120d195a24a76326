"""What a detector returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from exdet.errors import ExdetError


@dataclass(frozen=True, eq=False)
class Detections:
    """Parallel arrays with one row an object, best first."""

    xyxy: np.ndarray  # (n, 4) float32: left, top, right, bottom in pixels; 0-based, far edge exclusive
    confidence: np.ndarray  # (n,) float32 in 0..1
    class_id: np.ndarray  # (n,) int32, an index into class_names
    exemplar_id: np.ndarray  # (n,) int32, the nearest of the model's exemplars
    class_names: Sequence[str] = ()  # the detector's
    track_id: np.ndarray | None = None  # from `exdet.track`: (n,) int32, from 1; 0 until a track is confirmed

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, rows: Any) -> "Detections":
        """Select by an index, a slice, a mask or a list of indices."""
        rows = np.atleast_1d(np.arange(len(self))[rows])
        columns: dict[str, Any] = {
            name: column[rows] for name, column in vars(self).items() if isinstance(column, np.ndarray)
        }
        return replace(self, **columns)

    @property
    def labels(self) -> list[str]:
        """Each row's class name."""
        return [self.class_names[each] if self.class_names else str(each) for each in self.class_id.tolist()]

    def to_supervision(self) -> Any:
        """A `supervision.Detections`, with `class_name` and `exemplar_id` among its data."""
        try:
            import supervision
        except ImportError as error:
            raise ExdetError("to_supervision needs that package: run `pip install supervision`") from error
        return supervision.Detections(
            xyxy=self.xyxy.copy(),
            confidence=self.confidence.copy(),
            class_id=self.class_id.astype(int),
            tracker_id=None if self.track_id is None else np.where(self.track_id, self.track_id, -1).astype(int),
            data={"class_name": np.array(self.labels, str), "exemplar_id": self.exemplar_id.copy()},
        )
