"""Judge candidates: describe them, score them against the exemplars, and correct their boxes."""

import numpy as np

from exdet.abi import MAX_CANDIDATES
from exdet.layout import FOCUS_SHIFT, KNOT_SHIFT, SCORE_LIMIT, SHARE_SHIFT
from exdet.model import Model
from exdet.rules import BOX_REACH, MAX_CORRECTION
from exdet_export.graph.control import in_batches
from exdet_export.graph.describe import describe
from exdet_export.graph.exemplars import run_stages
from exdet_export.graph.patch import Cutter
from exdet_export.graph.tensor import Tensor, arange, columns, concat

SCORE, CONFIDENCE, CLASS = range(4, 7)  # of a judged row, after its edges
# Between looks a row is its edges, its place among the candidates, its prior, and a score for each class.
_PLACE, _PRIOR, _SCORES = range(4, 7)
_BATCH = 64


def verify(candidates: Tensor, cutter: Cutter, model: Model) -> Tensor:
    """The int64 judged rows of the candidates that no stage rejects, in the same order."""
    header = model.header
    empty = candidates.like(np.empty((0, _SCORES + header["classes"])))

    def look(rows: Tensor, again: bool) -> Tensor:
        mirrored = again and bool(header["mirror_look"])
        descriptors = describe(cutter.cut(rows[:, :4], mirrored), model)
        survivors, scores = run_stages(descriptors, model)
        rows = concat([_refined(rows[:, :4], descriptors, model, mirrored), rows[:, 4:]], axis=1).take(survivors)
        return concat([rows[:, :_SCORES], (rows[:, _SCORES:] + scores) >> 1 if again else scores], axis=1)

    priors = (candidates.take(4, axis=1) * header["focus_weight"]) >> FOCUS_SHIFT
    rows = concat([candidates[:, :4], columns(arange(candidates.size()), priors)], axis=1)
    rows = in_batches(lambda batch: look(batch, False), rows, _BATCH, empty)
    promising = _score(rows) >= header["second_look"]
    looked_again = in_batches(lambda batch: look(batch, True), rows.keep(promising), _BATCH, empty)
    rows = concat([rows.keep(~promising), looked_again])
    rows = rows.take((-rows.take(_PLACE, axis=1)).best(MAX_CANDIDATES))
    score, class_id = _score(rows), rows[:, _SCORES:].cast(np.int32).op("ArgMax", gives=np.int64, axis=1, keepdims=0)
    return concat([rows[:, :4], columns(score, _confidence(score, model), class_id)], axis=1)


def _score(rows: Tensor) -> Tensor:
    return (rows[:, _SCORES:].max(1) + rows.take(_PRIOR, axis=1)).clip(-SCORE_LIMIT, SCORE_LIMIT - 1)


def _refined(edges: Tensor, descriptors: Tensor, model: Model, mirrored: bool) -> Tensor:
    """Move each edge by a linear function of the descriptor."""
    sums = descriptors.reshape(0, -1).cast(np.int64) @ edges.widened(model["refine_weights"].T) + model["refine_biases"]
    shares = (sums >> model.header["refine_shift"]).clip(-MAX_CORRECTION, MAX_CORRECTION)
    if mirrored:
        shares = shares.take([2, 1, 0, 3], axis=1) * [-1, 1, -1, 1]
    sides = edges[:, 2:] - edges[:, :2]
    moved = edges + ((shares * concat([sides, sides], axis=1)) >> SHARE_SHIFT)
    near = moved[:, :2].clip(-BOX_REACH, BOX_REACH - 1)
    return concat([near, moved[:, 2:].clip(near + 1, BOX_REACH)], axis=1)


def _confidence(score: Tensor, model: Model) -> Tensor:
    knots, below = score.like(model["confidence"]), (score + SCORE_LIMIT) >> KNOT_SHIFT
    low, high = knots.take(below), knots.take(below + 1)
    return low + (((high - low) * (score % (1 << KNOT_SHIFT))) >> KNOT_SHIFT)
