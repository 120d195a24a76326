"""Leave one box for each object."""

import math

import numpy as np

from exdet.abi import BOX_SHIFT, MAX_CANDIDATES
from exdet.layout import CONFIDENCE_UNITS
from exdet.rules import SAME_BOX, VOTE_SHIFT
from exdet_export.graph.control import in_batches
from exdet_export.graph.plan import Search
from exdet_export.graph.ranking import Pairs, suppress
from exdet_export.graph.tensor import Tensor, concat
from exdet_export.graph.verify import CLASS, CONFIDENCE, SCORE

_BATCH = 64


def merge(judged: Tensor, header: dict[str, int], search: Search) -> Tensor:
    """The final rows, best first, from those of `verify`. Clipping may leave one with no area."""

    def is_repeat(pairs: Pairs) -> Tensor:
        alike = pairs.cover(header["merge_cover"]) | pairs.overlap(header["merge_overlap"])
        return (pairs.agree_in(CLASS) & alike) | pairs.overlap(max(SAME_BOX, header["merge_overlap"]))

    def settle(boxes: Tensor) -> Tensor:
        """Move each box to the weighted mean of those that agree with it, each clipped to the frame."""
        pairs = Pairs(boxes, judged)
        agree = pairs.agree_in(CLASS) & pairs.overlap(SAME_BOX)
        votes = agree.cast(np.int64) * ((judged.take(CONFIDENCE, axis=1) >> VOTE_SHIFT) + 1)
        edges = judged[:, :4].clip(0, np.array([search.width, search.height] * 2) << BOX_SHIFT)
        return concat([(votes @ edges) // votes.sum(1)[:, None], boxes[:, 4:]], axis=1)

    passed = judged.keep(judged.take(CONFIDENCE, axis=1) >= math.ceil(search.threshold * CONFIDENCE_UNITS))
    ranked = passed.take(passed.take(SCORE, axis=1).best(MAX_CANDIDATES))
    return in_batches(settle, suppress(ranked, is_repeat, MAX_CANDIDATES), _BATCH, judged[:0])
