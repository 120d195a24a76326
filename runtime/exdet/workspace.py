"""The records that the kernels keep in a workspace, and a reader for them. Offsets count bytes from its start."""

import numpy as np

from exdet.abi import BOX, BOX_SHIFT

MAX_OCTAVES = 10
SMALLEST_CELL = 3
MAX_LEVELS = 4 * MAX_OCTAVES + 1
POSE_SHIFT = 12


def _record(names: str) -> np.dtype:
    return np.dtype([(name, "<i4") for name in names.split()])


# The workspace starts with the plan. The proposer keeps a plan of its own, at `proposer_at`.
# Each further part of a model has a whole workspace of its own, at `next_plan`.
PLAN = _record(
    "next_task done_tasks min_size octaves band_rows"
    " peaks peak_limit proposal_limit crowd_score stage_limit least_confidence proposal_count overflows box_count"
    " proposer_at pyramid_at pyramid_bytes proposals_at judged_at keys_at boxes_at scratch_at scratch_bytes"
    " next_plan first_class first_exemplar threshold"
)
# The pyramid starts with three planes an octave: brightness, then two of colour at half its size.
# Their offsets count from the pyramid's start, so a copy of it stands alone.
PLANE = _record("at width height stride")
EDGES = _record("left top right bottom")
# All that a proposer hands on. Edges are as in `abi.BOX`; the header's `proposal_weight` gives the score its units.
# If the proposer tells classes apart, `classes_at` is the offset of a byte for each, as in the dense head; otherwise 0.
PROPOSAL = _record("left top right bottom score classes_at")
# Where to cut a patch: its centre, and the steps to its next column and row, in 4096ths of a pixel.
POSE = _record("x y right_x right_y down_x down_y")

# A network's input or a layer's output: rows of positions of `depth` bytes. `at` is the first inside the border.
TENSOR = _record("at columns rows depth border row_bytes stride weights_at factors_at")

CHANNELS_PLAN = _record("step tensors_at keys_at voters_at")

CASCADE_PLAN = _record("levels scans pad_x pad_y cell_stride levels_at scans_at offsets_at peaks_at places_at")
LEVEL = _record("octave cell columns rows at")  # a grid of cells, each `cell` pixels of its octave square
SCAN = _record("level window_id first_stage left top columns rows stride at")  # one window shape on one level
PLACE = _record("scan column row")  # the window that a proposal came from, for mining


class Workspace:
    """A planned workspace, as arrays over its bytes. They fill as the frame's steps run."""

    def __init__(self, space: np.ndarray) -> None:
        self.space, self.plan = space, np.frombuffer(space, PLAN, 1)[0]

    @property
    def parts(self) -> list["Workspace"]:
        """One for each of the model's. All else here is about the first."""
        return [self, *(Workspace(self.space[self.plan["next_plan"] :]).parts if self.plan["next_plan"] else ())]

    @property
    def pyramid(self) -> np.ndarray:
        return np.frombuffer(self.space, np.uint8, self.plan["pyramid_bytes"], self.plan["pyramid_at"])

    @property
    def proposals(self) -> np.ndarray:
        """Best first."""
        return np.frombuffer(self.space, PROPOSAL, self.plan["proposal_count"], self.plan["proposals_at"])

    @property
    def judged(self) -> np.ndarray:
        """An `abi.BOX` for each proposal, with confidence 0 if it was rejected."""
        return np.frombuffer(self.space, BOX, self.plan["proposal_count"], self.plan["judged_at"])


class CascadeWorkspace(Workspace):
    """That of a model whose proposer is the stump cascade."""

    def __init__(self, space: np.ndarray) -> None:
        super().__init__(space)
        self.cascade = np.frombuffer(space, CASCADE_PLAN, 1, self.plan["proposer_at"])[0]
        self.levels = np.frombuffer(space, LEVEL, self.cascade["levels"], self.cascade["levels_at"])
        self.scans = np.frombuffer(space, SCAN, self.cascade["scans"], self.cascade["scans_at"])

    @property
    def places(self) -> np.ndarray:
        """One for each proposal."""
        return np.frombuffer(self.space, PLACE, self.plan["proposal_count"], self.cascade["places_at"])


class ChannelsWorkspace(Workspace):
    """That of a model whose proposer is the learned channels, if the frame is large enough to search."""

    def __init__(self, space: np.ndarray) -> None:
        super().__init__(space)
        self.channels = np.frombuffer(space, CHANNELS_PLAN, 1, self.plan["proposer_at"])[0]

    def tensor(self, index: int) -> np.ndarray:
        """(rows, columns, depth). A later layer may overwrite any but the head's."""
        own = self._record(index)
        shape, strides = (own["rows"], own["columns"], own["depth"]), (own["row_bytes"], own["depth"], 1)
        return np.ndarray(shape, np.uint8, self.space, own["at"], strides)

    def stride(self, index: int) -> int:
        """A tensor's, in positions of the input."""
        return int(self._record(index)["stride"])

    def _record(self, index: int) -> np.void:
        return np.frombuffer(self.space, TENSOR, index + 1, self.channels["tensors_at"])[index]


def edges_of(records: np.ndarray) -> np.ndarray:
    """The (n, 4) float32 edges, in pixels, of `PROPOSAL` or `abi.BOX` records."""
    words = records.view(np.int32).reshape(-1, records.itemsize // 4)
    return words[:, :4].astype(np.float32) / np.float32(1 << BOX_SHIFT)
