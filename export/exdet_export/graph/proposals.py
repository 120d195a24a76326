"""Which of a proposer's boxes are judged: the best few, then any crowd of likely objects."""

from exdet.layout import SHARE_SHIFT
from exdet.model import Model
from exdet_export.graph.control import either, in_batches
from exdet_export.graph.plan import Plan
from exdet_export.graph.ranking import Pairs, suppress
from exdet_export.graph.tensor import Tensor, concat

_BATCH = 256


def admitted(boxes: Tensor, keys: Tensor, model: Model, plan: Plan) -> Tensor:
    """Of rows that start with four edges and a score, in the order of their keys; of equal keys, the earlier first."""
    iou = model.header["proposal_iou"]
    first = suppress(boxes.take(keys.best(plan.peak_limit)), lambda pairs: pairs.iou_exceeds(iou), plan.proposal_limit)
    if not len(model["crowd_score"]):
        return first
    crowd_iou = min(iou, model.header["nms_iou"], (1 << SHARE_SHIFT) - 1)

    def with_crowd() -> Tensor:
        is_likely = boxes.take(4, axis=1) >= int(model["crowd_score"][0])
        likely = boxes.keep(is_likely).take(keys.keep(is_likely).best(plan.peaks))
        apart = in_batches(
            lambda some: some.keep(~Pairs(some, first).iou_exceeds(crowd_iou).any(1)), likely, _BATCH, first[:0]
        )
        return concat([first, suppress(apart, lambda pairs: pairs.iou_exceeds(crowd_iou), plan.peaks)])

    is_past_limit = (first.size() >= plan.proposal_limit) | (boxes.size() > plan.peak_limit)
    return either(is_past_limit, with_crowd, lambda: first, first.dtype.type)
