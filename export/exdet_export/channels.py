"""The trained learned channels, a proposer, and their part of an `.exd` model."""

from dataclasses import dataclass

import numpy as np

from exdet import layout
from exdet.rules import COARSEST_STEP, EDGE_STEPS, FINEST_STEP, LOWEST_EDGE
from exdet.workspace import POSE_SHIFT
from exdet_export.layers import CalibratedNetwork, Range

LEVELS = 3  # the network's last layers are the head's outputs, finest first


def head_range(mean: np.ndarray) -> Range:
    """The fixed one in which the runtime reads a head's outputs."""
    is_box = np.arange(len(mean)) < layout.BOX_OUTPUTS
    low = np.where(is_box, LOWEST_EDGE, -layout.EVEN_ODDS / layout.LOG_ODDS_UNITS)
    return Range(low, low + layout.MAX_ACTIVATION / np.where(is_box, EDGE_STEPS, layout.LOG_ODDS_UNITS), mean)


@dataclass(frozen=True, eq=False)
class LearnedChannels:
    network: CalibratedNetwork
    shrink: float  # frame pixels to one of the network's input
    min_size: int
    proposals: int  # so many boxes are judged, unless more are likely objects
    propose_from: float  # log-odds, like the next
    crowd_from: float  # a box that scores this much is a likely object
    weight: float  # of a proposal's log-odds in the final score
    iou: float  # a proposal that overlaps a better one by more is dropped
    frame_side: int = 0  # the root of the area of the frames that the sizes are for; 0 if they hold in any
    stage_limit: float | None = None  # the most log-odds that the stages add, so that unlikely boxes need no judging

    def header_fields(self) -> dict[str, int]:
        score_per_step = self.weight * layout.SCORE_UNITS / layout.LOG_ODDS_UNITS
        return {
            "min_size": self.min_size,
            "proposal_weight": round(score_per_step * (1 << layout.PROPOSAL_WEIGHT_SHIFT)),
            "proposal_iou": round(self.iou * (1 << layout.SHARE_SHIFT)),
        }

    def sections(self) -> dict[str, np.ndarray]:
        step = min(max(round(self.shrink * (1 << POSE_SHIFT)), FINEST_STEP), COARSEST_STEP)
        own = step, LEVELS, round(self.propose_from * layout.LOG_ODDS_UNITS), self.proposals
        return {
            "frame_side": np.array([self.frame_side] if self.frame_side else []),
            "crowd_score": np.array([round(self.crowd_from * layout.LOG_ODDS_UNITS)]),
            "stage_limit": np.array([] if self.stage_limit is None else [round(self.stage_limit * layout.SCORE_UNITS)]),
            "channels": np.array([own], layout.LEARNED_CHANNELS),
            **{f"channel_{name}": section for name, section in self.network.sections.items()},
        }
