"""The stump cascade, a proposer."""

from exdet.model import Model
from exdet_export.graph.cascade.cells import build_atlas
from exdet_export.graph.cascade.peaks import pick_proposals
from exdet_export.graph.cascade.plan import CascadePlan
from exdet_export.graph.plan import Plan
from exdet_export.graph.pyramid import Octave
from exdet_export.graph.tensor import Tensor


def propose(pyramid: list[Octave], model: Model, plan: Plan) -> Tensor:
    """int64 rows of four edges and a score, best first."""
    own = CascadePlan(plan)
    return pick_proposals(build_atlas(pyramid, own), model, own)
