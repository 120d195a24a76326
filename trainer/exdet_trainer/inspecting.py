"""Read what a finished model makes of a picture, short of its final boxes."""

import numpy as np

from exdet import workspace
from exdet.abi import BOX, Step
from exdet.frames import as_frame
from exdet.model import Model
from exdet.scanner import Scanner
from exdet_trainer.shards import SAMPLE, Shard, describe, poses_of


class Inspector(Scanner):
    """Keeps the last picture's pyramid. Not for several threads at once."""

    def judge(self, model: Model, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The candidates before and after the exemplar stages, as `abi.BOX` records."""
        self.begin(model, as_frame(image, "bgr"))
        self.work(Step.CANDIDATES)
        self._model, self._plan = model, np.frombuffer(self.space, workspace.PLAN, 1)[0]
        candidates = np.frombuffer(self.space, BOX, self._plan["candidate_count"], self._plan["candidates_at"])
        before = candidates.copy()
        self.work(Step.EXEMPLARS)
        return before, candidates.copy()

    def descriptors(self, boxes: np.ndarray, mirrored: np.ndarray | bool = False) -> np.ndarray:
        """Of boxes in the last picture, which must have been large enough to search."""
        assert self._plan["octaves"] or not len(boxes)
        samples, poses = np.zeros(len(boxes), SAMPLE), poses_of(self._model, boxes, 0, mirrored)
        shard = Shard(self.space[self._plan["pyramid_at"] :], samples, samples, samples, samples, windows=0)
        return describe(self._model, shard.patches(self._model, samples, poses))
