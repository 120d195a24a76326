"""Run a graph against the runtime, on pictures made here, before anyone relies on it."""

from dataclasses import replace

import numpy as np
import onnx
import onnxruntime

from exdet import Detections, Detector, ExdetError
from exdet.clutter import clutter
from exdet.layout import CONFIDENCE_UNITS, EVEN_ODDS, KNOTS, SCORE_LIMIT
from exdet.model import Model
from exdet_export.editing import edited
from exdet_export.graph.build import build_graph
from exdet_export.graph.plan import Plan, Search

_ENOUGH_DETECTIONS = 20
# Ever laxer: a factor on the cascade's rejection thresholds, and what is taken off those of the exemplar stages.
_CONCESSIONS = ((0.9, 1 << 9), (0.8, 1 << 11), (0.6, 1 << 13), (0, 1 << 31))


def check_graph(graph: onnx.ModelProto, model: Model, search: Search) -> None:
    """A good model finds nothing in such pictures, so a lax copy of it is built and compared as well."""
    onnx.checker.check_model(graph, full_check=True)
    pictures = [clutter(seed, search.width, search.height) for seed in range(3)]
    _compare(graph, model, search, [*pictures, np.zeros_like(pictures[0])])
    search = replace(search, threshold=0)
    lax = Model.join([lax_copy(part, search, pictures) if Plan(part, search).octaves else part for part in model.parts])
    _compare(build_graph(lax, search), lax, search, pictures)


def lax_copy(model: Model, search: Search, pictures: list[np.ndarray]) -> Model:
    """Lower the rejection thresholds only until the pictures give detections, so that they still reject something."""
    for share, drop in _CONCESSIONS:
        cascade, stages = model["cascade_stages"].copy(), model["stages"].copy()
        cascade["reject_below"] = cascade["reject_below"] * share
        stages["reject_below"] = np.maximum(stages["reject_below"].astype(np.int64) - drop, np.iinfo(np.int32).min)
        channels = model["channels"].copy()
        channels["propose_from"] = -EVEN_ODDS
        lax = edited(model, {"cascade_stages": cascade, "channels": channels, "stages": stages})
        confidences = np.concatenate([_detect(lax, search, picture).confidence for picture in pictures])
        if len(confidences) >= _ENOUGH_DETECTIONS:
            break
    if not len(confidences):
        raise ExdetError(
            "the graph cannot be checked, as the model finds nothing even when it rejects nothing; train it again"
        )
    # The better half are scored again.
    scores = np.linspace(-SCORE_LIMIT, SCORE_LIMIT, KNOTS)
    middle = np.interp(np.median(confidences) * CONFIDENCE_UNITS, model["confidence"], scores)
    return edited(lax, rescore_from=round(middle))


def _detect(model: Model, search: Search, picture: np.ndarray) -> Detections:
    return Detector(model)(picture, search.min_size, search.max_size, search.threshold)


def _compare(graph: onnx.ModelProto, model: Model, search: Search, pictures: list[np.ndarray]) -> None:
    """The first picture is also given at twice its size, which the graph must shrink back to the same pixels."""
    session = onnxruntime.InferenceSession(graph.SerializeToString(), providers=["CPUExecutionProvider"])
    for zoom, picture in zip([2] + [1] * len(pictures), pictures[:1] + pictures, strict=True):
        found = _detect(model, search, picture)
        outputs = session.run(None, {"image": picture.repeat(zoom, axis=0).repeat(zoom, axis=1)})
        if not all(map(np.array_equal, outputs, (found.xyxy * zoom, found.confidence, found.class_id))):
            raise ExdetError(
                f"on onnxruntime {onnxruntime.__version__} the graph's detections differ from exdet's, so nothing was"
                " written; please report this with the model, and export for a device meanwhile"
            )
