"""Judge proposals: describe them, score them against the exemplars, and regress their boxes."""

import numpy as np

from exdet.layout import KNOT_SHIFT, PROPOSAL_WEIGHT_SHIFT, SCORE_LIMIT, SHARE_SHIFT
from exdet.model import Model
from exdet.rules import BOX_REACH, MAX_BOX_DELTA
from exdet_export.graph.control import in_batches
from exdet_export.graph.descriptor.describe import describe
from exdet_export.graph.descriptor.patch import Cutter
from exdet_export.graph.exemplars import run_stages
from exdet_export.graph.plan import Search
from exdet_export.graph.tensor import Tensor, arange, columns, concat

SCORE, CONFIDENCE, CLASS = range(4, 7)  # of a judged row, after its edges
# Between passes a row is its edges, its place among the proposals, then each class's prior, then each class's score.
_PLACE, _PRIORS = 4, 5
_BATCH = 64


def judge(proposals: Tensor, cutter: Cutter, model: Model, search: Search) -> Tensor:
    """The int64 judged rows of the proposals that no stage rejects, in the same order."""
    header, classes = model.header, model.header["classes"]
    first_score = _PRIORS + classes
    empty = proposals.like(np.empty((0, first_score + classes)))

    def one_pass(rows: Tensor, again: bool) -> Tensor:
        mirrored = again and bool(header["rescore_mirrored"])
        descriptors = describe(cutter.cut(rows[:, :4], mirrored), model)
        survivors, scores = run_stages(descriptors, model)
        rows = concat([_regressed(rows[:, :4], descriptors, model, mirrored), rows[:, 4:]], axis=1).take(survivors)
        return concat([rows[:, :first_score], (rows[:, first_score:] + scores) >> 1 if again else scores], axis=1)

    def by_class(rows: Tensor) -> Tensor:
        return rows[:, _PRIORS:first_score] + rows[:, first_score:]

    def best(rows: Tensor) -> Tensor:
        score = by_class(rows).max(1).clip(-SCORE_LIMIT, SCORE_LIMIT - 1)
        return score.clip(-SCORE_LIMIT, ceiling(rows)) if len(model["stage_limit"]) else score

    def ceiling(rows: Tensor) -> Tensor:
        highest = rows[:, _PRIORS:first_score].max(1) + int(model["stage_limit"][0])
        return highest.clip(-SCORE_LIMIT, SCORE_LIMIT - 1)

    own_scores = proposals[:, 5:] if len(model["channels"]) else proposals.take([4] * classes, axis=1)
    priors = (own_scores * header["proposal_weight"]) >> PROPOSAL_WEIGHT_SHIFT
    rows = concat([proposals[:, :4], columns(arange(proposals.size())), priors], axis=1)
    if len(model["stage_limit"]):
        rows = rows.keep(_confidence(ceiling(rows), model) >= search.least_confidence)
    rows = in_batches(lambda batch: one_pass(batch, False), rows, _BATCH, empty)
    promising = best(rows) >= header["rescore_from"]
    rescored = in_batches(lambda batch: one_pass(batch, True), rows.keep(promising), _BATCH, empty)
    rows = concat([rows.keep(~promising), rescored])
    rows = rows.take((-rows.take(_PLACE, axis=1)).best(rows.size()))
    score, class_id = best(rows), by_class(rows).cast(np.int32).op("ArgMax", gives=np.int64, axis=1, keepdims=0)
    return concat([rows[:, :4], columns(score, _confidence(score, model), class_id)], axis=1)


def _regressed(edges: Tensor, descriptors: Tensor, model: Model, mirrored: bool) -> Tensor:
    """Move each edge by a linear function of the descriptor."""
    sums = descriptors.reshape(0, -1).cast(np.int64) @ edges.widened(model["box_weights"].T) + model["box_biases"]
    deltas = (sums >> model.header["box_shift"]).clip(-MAX_BOX_DELTA, MAX_BOX_DELTA)
    if mirrored:
        deltas = deltas.take([2, 1, 0, 3], axis=1) * [-1, 1, -1, 1]
    sides = edges[:, 2:] - edges[:, :2]
    moved = edges + ((deltas * concat([sides, sides], axis=1)) >> SHARE_SHIFT)
    near = moved[:, :2].clip(-BOX_REACH, BOX_REACH - 1)
    return concat([near, moved[:, 2:].clip(near + 1, BOX_REACH)], axis=1)


def _confidence(score: Tensor, model: Model) -> Tensor:
    knots, below = score.like(model["confidence"]), (score + SCORE_LIMIT) >> KNOT_SHIFT
    low, high = knots.take(below), knots.take(below + 1)
    return low + (((high - low) * (score % (1 << KNOT_SHIFT))) >> KNOT_SHIFT)
