"""Score windows with stumps on differences of cells. Each stage sees only the last one's survivors."""

import numpy as np

from exdet.layout import STUMPS_PER_STAGE
from exdet.model import Model
from exdet_export.graph.cascade.plan import CascadePlan
from exdet_export.graph.control import loop
from exdet_export.graph.tensor import Tensor, arange, concat


def score_windows(atlas: Tensor, model: Model, plan: CascadePlan, window_id: int) -> tuple[Tensor, Tensor]:
    """One shape's surviving windows: their corners' places in a plane of the atlas, ascending, and their votes."""
    graph, scans = atlas.graph, [scan for scan in plan.scans if scan["window_id"] == window_id]
    stages = slice(scans[0]["first_stage"], scans[0]["first_stage"] + model["windows"]["cascade_stages"][window_id])
    stumps = model["stumps"][stages]
    firsts, seconds = (graph.constant(_offsets(stumps, plan, end)[..., None], np.int32) for end in "ab")
    splits, votes = atlas.like(stumps["split"][..., None]), atlas.like(stumps["vote"].reshape(-1, STUMPS_PER_STAGE))
    thresholds = atlas.like(model["cascade_stages"]["reject_below"][stages].clip(0, 32767))

    def pass_stage(stage: Tensor, corners: Tensor, scores: Tensor) -> list[Tensor]:
        differences = atlas.look_up(corners + firsts.take(stage)) - atlas.look_up(corners + seconds.take(stage))
        scores += votes.take(stage) @ (differences > splits.take(stage)).cast(np.float32)
        alive = (scores >= thresholds.take(stage)).op("NonZero", gives=np.int64).reshape(-1)
        return [alive.size() > 0, corners.op("GatherElements", alive), scores.op("GatherElements", alive)]

    corners = concat([_corners(atlas, plan, scan) for scan in scans]).cast(np.int32)
    corners, scores = loop(pass_stage, [corners, corners.cast(np.float32) * 0], graph.constant(len(stumps)))
    return corners.cast(np.int64), scores.cast(np.int64)


def _offsets(stumps: np.ndarray, plan: CascadePlan, end: str) -> np.ndarray:
    plane, y, x = (stumps[f"{field}_{end}"].astype(int) for field in ("plane", "y", "x"))
    return plane * plan.plane_cells + y * plan.stride + x


def _corners(atlas: Tensor, plan: CascadePlan, scan: dict[str, int]) -> Tensor:
    rows, columns = (arange(atlas.graph.constant(scan[side])) for side in ("rows", "columns"))
    first = (plan.level_tops[scan["level"]] + scan["top"]) * plan.stride + scan["left"]
    return ((rows * plan.stride + first)[:, None] + columns).reshape(-1)
