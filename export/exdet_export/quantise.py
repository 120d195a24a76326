"""Round a trained classifier to the integers of an `.exd` model."""

import math
from collections.abc import Mapping
from dataclasses import astuple

import numpy as np

from exdet import layout
from exdet.model import Model
from exdet_export.classifier import (
    Classifier,
    Edges,
    Measure,
    Regions,
    Stage,
    sigmoid,
)

NEVER = (1 << 31) - 1


def quantise(classifier: Classifier) -> Model:
    patch, share = classifier.patch, 1 << layout.SHARE_SHIFT
    header = {
        **classifier.proposer.header_fields(),
        "patch_width": patch.width,
        "patch_height": patch.height,
        "patch_margin_x": patch.margin_x,
        "patch_margin_y": patch.margin_y,
        "threshold": math.floor(classifier.threshold * layout.CONFIDENCE_UNITS),
        "rescore_from": _score(classifier.rescore_from),
        "rescore_mirrored": int(classifier.rescore_mirrored),
        "nms_iou": round(classifier.nms_iou * share),
        "nms_containment": round(classifier.nms_containment * share),
        **_fixed_settings(classifier.fixed),
    }
    sections = {
        **classifier.proposer.sections(),
        **(classifier.layers.sections if classifier.layers else {}),
        **_edge_sections(classifier.fixed),
        **stage_sections(classifier.stages, len(classifier.class_names)),
        "confidence": _confidence(*classifier.calibration),
    }
    regression = classifier.box_regression
    if regression is None:
        regression = np.zeros((4, math.prod(descriptor_shape(header, sections)) + 1))
    sections["box_weights"], sections["box_biases"], header["box_shift"] = _box_regression(regression)
    exemplars = [stage.origin for stage in classifier.stages]
    about = {"class_names": classifier.class_names, "exemplars": exemplars, "training": classifier.training}
    return Model.assemble(header, sections, about)


def descriptor_shape(header: Mapping[str, int], sections: Mapping[str, np.ndarray]) -> tuple[int, int, int]:
    """The columns, rows and bytes a position of a model's descriptor. An edge map is matched whole."""
    sides = np.array([header["patch_width"], header["patch_height"]])
    if header["descriptor"] == layout.Descriptor.EDGES:
        return 1, 1, len(sections["edge_maps"]) * layout.EDGE_BATCH
    if header["descriptor"] == layout.Descriptor.LEARNED:
        grid, depth = sides // 2, layout.PATCH_DEPTH
        for layer in sections.get("layers", ()):
            grid, depth = (grid + 2 * layer["padding"] - layer["kernel"]) // layer["stride"] + 1, layer["outputs"]
    else:
        grid, depth = (sides - header["region_side"]) // header["region_step"] + 1, layout.REGION_BYTES
    return int(grid[0]), int(grid[1]), int(depth)


def _score(log_odds: float) -> int:
    return round(min(max(log_odds * layout.SCORE_UNITS, -NEVER), NEVER))


def _fixed_settings(fixed: Regions | Edges | None) -> dict[str, int]:
    if isinstance(fixed, Edges):
        return {
            "descriptor": layout.Descriptor.EDGES,
            "edge_threshold": fixed.edge_threshold,
            "angle_slope": math.ceil(8 * layout.MATCH_UNITS / max(fixed.max_angle * layout.DIRECTIONS / 180, 1)),
            "edge_outlier": round(fixed.outlier * layout.MATCH_UNITS),
        }
    if isinstance(fixed, Regions):
        return {
            "descriptor": fixed.kind,
            "edge_threshold": fixed.edge_threshold,
            "region_side": fixed.side,
            "region_step": fixed.step,
        }
    return {"descriptor": layout.Descriptor.LEARNED}


def _edge_sections(fixed: Regions | Edges | None) -> dict[str, np.ndarray]:
    if not isinstance(fixed, Edges):
        return {}
    inliers = 1 - np.sqrt(np.arange(math.ceil(fixed.max_distance**2))) / fixed.max_distance  # by squared distance
    batches = max(math.ceil(len(fixed.maps) / layout.EDGE_BATCH), 1)
    maps = np.zeros((batches * layout.EDGE_BATCH, *fixed.maps.shape[1:]), np.uint8)
    maps[: len(fixed.maps)] = fixed.maps
    return {
        "proximity": np.rint(np.r_[inliers, fixed.outlier] * layout.MATCH_UNITS),
        "edge_maps": maps.reshape(-1, layout.EDGE_BATCH, *maps.shape[1:]).transpose(0, 2, 3, 1),
    }


def stage_sections(stages: list[Stage], classes: int) -> dict[str, np.ndarray]:
    records, nodes, leaves = [], [], []
    measures: list[Measure] = []
    in_prototype: list[bool] = []
    for stage in stages:
        own = list(dict.fromkeys([*(measure for weak in stage.weak for measure in weak.measures), *stage.prototype]))
        for weak in stage.weak:
            nodes += [
                (len(measures) + own.index(m), split)
                for m, split in zip(weak.measures, weak.splits.tolist(), strict=True)
            ]
            leaves.append(np.clip(np.rint(weak.leaves * layout.SCORE_UNITS), -32767, 32767))
        measures += own
        in_prototype += [measure in stage.prototype for measure in own]
        distance_weight = (
            (layout.ASPECT_UNITS << layout.DISTANCE_WEIGHT_SHIFT) / max(stage.typical_distance, 1)
            if stage.typical_distance
            else 0
        )
        aspect = min(max(round(stage.aspect * layout.ASPECT_UNITS), 1), 1 << 16)
        vote = min(math.ceil(stage.vote * layout.SCORE_UNITS), 32767)
        naming, counts = (stage.class_id, aspect, round(distance_weight)), (len(own), len(stage.weak))
        records.append((*naming, *counts, _score(stage.reject_below), vote, *astuple(stage.branch)))
    return {
        "stages": np.array(records, layout.STAGE),
        "measures": np.array(
            [(m.region, m.channels, m.from_exemplar, flag) for m, flag in zip(measures, in_prototype, strict=True)],
            layout.MEASURE,
        ),
        "references": np.frombuffer(b"".join(m.reference for m in measures), np.uint8).reshape(-1, layout.REGION_BYTES),
        "nodes": np.array(nodes, layout.NODE).reshape(-1, layout.TREE_LEAVES - 1),
        "leaves": np.array(leaves).reshape(-1, layout.TREE_LEAVES, classes),
    }


def _box_regression(regression: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Its weights, its biases and their shift."""
    shares = regression * (1 << layout.SHARE_SHIFT)
    shift = int(np.clip(np.floor(np.log2(127 / (np.abs(shares[:, :-1]).max() + 1e-9))), 0, 16))
    scaled = np.rint(shares * (1 << shift))
    return np.clip(scaled[:, :-1], -127, 127), scaled[:, -1] + (1 << shift >> 1), shift


def _confidence(slope: float, intercept: float) -> np.ndarray:
    """The calibrated probability, with a gentle slope added so that different scores never tie."""
    ramp = np.linspace(0, 1, layout.KNOTS)
    scores = (2 * ramp - 1) * layout.SCORE_LIMIT / layout.SCORE_UNITS
    probability = sigmoid(slope * scores + intercept)
    return 1 + np.rint((0.998 * probability + 0.002 * ramp) * (layout.CONFIDENCE_UNITS - 1))
