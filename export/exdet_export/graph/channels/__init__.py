"""The learned channels, a proposer."""

import numpy as np

from exdet.model import Model
from exdet.workspace import POSE_SHIFT, ChannelsWorkspace
from exdet_export.graph.channels.head import pick_proposals
from exdet_export.graph.descriptor.patch import Cutter
from exdet_export.graph.layers import run_layers
from exdet_export.graph.plan import Plan
from exdet_export.graph.tensor import Tensor
from exdet_export.layers import stored_layers


def propose(cutter: Cutter, model: Model, plan: Plan) -> Tensor:
    """int64 rows of four edges, a score, and a score for each class, best first."""
    workspace = ChannelsWorkspace(plan.space)
    step, (rows, columns, _) = int(workspace.channels["step"]), workspace.tensor(0).shape
    middle = np.array(plan.plane_size(0)) << (POSE_SHIFT - 1)
    inputs = cutter.cut_frame(middle, step, 2 * np.array([columns, rows])).packed()
    layers = stored_layers(*(model[f"channel_{name}"] for name in ("layers", "weights", "factors")))
    levels = [tensor for tensor, _ in run_layers(inputs, (rows, columns), layers)[-model["channels"]["levels"][0] :]]
    return pick_proposals(levels, middle, workspace, model, plan)
