"""Join the steps into one ONNX model, from a frame to its final boxes."""

import json
from importlib.metadata import version

import numpy as np
import onnx
from onnx import helper

from exdet.abi import MAX_BOXES
from exdet.errors import ExdetError
from exdet.layout import CONFIDENCE_UNITS
from exdet.model import Model
from exdet_export.graph.cascade import propose as propose_by_cascade
from exdet_export.graph.channels import propose as propose_by_channels
from exdet_export.graph.descriptor.patch import Cutter
from exdet_export.graph.fit import Fit
from exdet_export.graph.judge import CLASS, CONFIDENCE, judge
from exdet_export.graph.nms import final_boxes
from exdet_export.graph.plan import Plan, Search
from exdet_export.graph.pyramid import build_pyramid
from exdet_export.graph.tensor import Graph, Tensor, arange, concat

OPSET, IR_VERSION = 17, 8


def build_graph(model: Model, search: Search) -> onnx.ModelProto:
    plans = [Plan(part, search) for part in model.parts]
    min_size = min(plan.min_size for plan in plans)
    if not any(plan.octaves for plan in plans):
        heights = f"{min_size} to {search.max_size} px" if search.max_size else f"{min_size} px or more"
        raise ExdetError(
            f"a graph for {search.width}x{search.height} frames could never find an object of {heights};"
            " raise the size, or widen the range of heights"
        )
    graph = Graph()
    image = Tensor(graph, "image", np.uint8)
    boxes, scores, class_ids = _detect(image, model, plans, search)
    outputs = [
        _output("boxes", boxes, ["detections", 4]),
        _output("scores", scores, ["detections"]),
        _output("class_ids", class_ids, ["detections"]),
    ]
    inputs = [image.declared(["height", "width", 3])]
    result = helper.make_model(
        helper.make_graph(graph.nodes, "exdet", inputs, outputs, list(graph.constants.values())),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="exdet",
        producer_version=version("exdet"),
        doc_string="Give a BGR frame of any size. Boxes are left, top, right, bottom in its pixels, best first.",
    )
    metadata = {
        "class_names": model.class_names,
        "size": [search.width, search.height],
        "min_size": min_size,
        "max_size": search.max_size,
        "threshold": search.threshold,
        "channel_order": "bgr",
    }
    helper.set_model_props(result, {key: json.dumps(value) for key, value in metadata.items()})
    return result


def _detect(image: Tensor, model: Model, plans: list[Plan], search: Search) -> tuple[Tensor, Tensor, Tensor]:
    fit = Fit(image, search.width, search.height)
    frame, by_part, first_class = fit.frame(), [], 0
    for part, plan in zip(model.parts, plans, strict=True):
        if plan.octaves:
            by_part.append(_final_rows(frame, part, plan, search) + first_class * (np.arange(CLASS + 1) == CLASS))
        first_class += part.header["classes"]
    found = concat(by_part)
    found = found.take(found.take(CONFIDENCE, axis=1).best(found.size()))
    boxes = fit.boxes(found[:, :4])
    has_area = ~(boxes[:, :2] >= boxes[:, 2:]).any(1)
    boxes, found = boxes.keep(has_area), found.keep(has_area)
    # A graph cannot refuse a frame, so where the runtime would, it gives every likely object.
    is_kept = (arange(found.size()) < MAX_BOXES) | (found.take(CONFIDENCE, axis=1) >= model.header["threshold"])
    boxes, found = boxes.keep(is_kept), found.keep(is_kept)
    return boxes, found.take(CONFIDENCE, axis=1).cast(np.float32) * (1 / CONFIDENCE_UNITS), found.take(CLASS, axis=1)


def _final_rows(frame: Tensor, part: Model, plan: Plan, search: Search) -> Tensor:
    pyramid = build_pyramid(frame, plan)
    cutter = Cutter(pyramid, plan, part.header)
    if len(part["channels"]):
        proposals = propose_by_channels(cutter, part, plan)
    else:
        proposals = propose_by_cascade(pyramid, part, plan)
    return final_boxes(judge(proposals, cutter, part, search), part, search)


def _output(name: str, value: Tensor, shape: list[int | str]) -> onnx.ValueInfoProto:
    value.graph.nodes.append(helper.make_node("Identity", [value.name], [name]))
    return Tensor(value.graph, name, value.dtype).declared(shape)
