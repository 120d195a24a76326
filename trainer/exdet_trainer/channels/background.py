"""General background: what the base's first layers made of everyday scenes.

A user's photos nearly all hold the object, so from them alone a model learns to box whatever stands out.
"""

from dataclasses import dataclass

import numpy as np

# In pixels. A scene is used whole: a part would lack the marks that a picture's edges leave, and be told by that.
SCENE_SIDE = 224


@dataclass(frozen=True, eq=False)
class Background:
    depth: int  # the layers that the scenes have been through
    levels: np.ndarray  # (components, scenes, rows, columns) int8: rounded principal components of that tensor
    basis: np.ndarray  # (components + 1, channels), whose last row is the mean
    holds: np.ndarray  # (scenes, the base's classes) bool

    def __len__(self) -> int:
        return len(self.holds)

    def __getitem__(self, scenes: np.ndarray | slice) -> "Background":
        return Background(self.depth, self.levels[:, scenes], self.basis, self.holds[scenes])

    def without(self, is_unwanted: np.ndarray) -> "Background":
        """Less the scenes that hold any of these classes."""
        return self[self.holds[:, is_unwanted].sum(axis=1) == 0]

    def scene(self, index: int) -> np.ndarray:
        """The tensor, as (rows, columns, channels)."""
        return np.tensordot(self.levels[:, index].astype(np.float32), self.basis[:-1], (0, 0)) + self.basis[-1]
