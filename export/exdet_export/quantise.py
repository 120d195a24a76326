"""Round a trained classifier to the integers of an `.exd` model."""

import math
from dataclasses import astuple

import numpy as np

from exdet import layout
from exdet.model import Model
from exdet_export.classifier import (
    INPUT_CENTRE,
    INPUT_UNITS,
    VOTE_UNITS,
    Cascade,
    Classifier,
    Edges,
    Filters,
    Measure,
    Regions,
    Stage,
)

LAYER_SHIFT = 7
HEADROOM = 1.15  # for sums larger than any seen in training
NEVER = (1 << 31) - 1


def quantise(classifier: Classifier) -> Model:
    patch, share = classifier.patch, 1 << layout.SHARE_SHIFT
    refinement, refine_shift = _refinement(classifier)
    settings = {
        "patch_width": patch.width,
        "patch_height": patch.height,
        "patch_margin_x": patch.margin_x,
        "patch_margin_y": patch.margin_y,
        "min_size": min(_pixels(cascade.window.min_size) for cascade in classifier.cascades),
        "threshold": math.floor(classifier.threshold * layout.CONFIDENCE_UNITS),
        "focus_weight": round(classifier.focus_weight * layout.SCORE_UNITS / VOTE_UNITS * (1 << layout.FOCUS_SHIFT)),
        "second_look": _score(classifier.second_look),
        "mirror_look": int(classifier.mirror_look),
        "candidate_overlap": round(classifier.candidate_overlap * share),
        "merge_overlap": round(classifier.merge_overlap * share),
        "merge_cover": round(classifier.merge_cover * share),
        "refine_shift": refine_shift,
        **_fixed_settings(classifier.fixed),
    }
    sections = {
        **_focus(classifier.cascades),
        **_layers(classifier.layers),
        **_edge_sections(classifier.fixed),
        **stage_sections(classifier.stages, len(classifier.class_names)),
        **refinement,
        "confidence": _confidence(*classifier.calibration),
    }
    exemplars = [stage.origin for stage in classifier.stages]
    about = {"class_names": classifier.class_names, "exemplars": exemplars, "training": classifier.training}
    return Model.assemble(settings, sections, about)


def descriptor_bytes(classifier: Classifier) -> int:
    fixed, patch = classifier.fixed, classifier.patch
    if isinstance(fixed, Edges):
        return _edge_batches(fixed) * layout.EDGE_BATCH
    if isinstance(fixed, Regions):
        counts = [(side - fixed.side) // fixed.step + 1 for side in (patch.width, patch.height)]
        return math.prod(counts) * layout.REGION_BYTES
    sides, depth = [patch.height // 2, patch.width // 2], layout.PATCH_DEPTH
    for layer in classifier.layers:
        kernel, _, _, depth = layer.weights.shape
        sides = [(side + 2 * layer.padding - kernel) // layer.stride + 1 for side in sides]
    return math.prod(sides) * depth


def activation_scales(layer: Filters, inputs: np.ndarray) -> np.ndarray:
    """What each output is multiplied by in the model, given the same for each input.

    As much as fills the byte, unless the weights would then overflow theirs, or the sums their 16 bits.
    """
    heaviest = np.abs(layer.weights / inputs[:, None]).max(axis=(0, 1, 2))
    sums = np.minimum(32767 / (HEADROOM * layer.reach + 1e-6), 127 / (heaviest + 1e-9))
    return np.minimum(sums / (1 << LAYER_SHIFT), layout.MAX_ACTIVATION / (layer.ceiling + 1e-6))


def descriptor_scales(layers: list[Filters]) -> np.ndarray:
    scales = np.full(layout.PATCH_DEPTH, float(INPUT_UNITS))
    for layer in layers:
        scales = activation_scales(layer, scales)
    return scales


def _pixels(size: float) -> int:
    return max(round(size), 1)


def _score(log_odds: float) -> int:
    return round(min(max(log_odds * layout.SCORE_UNITS, -NEVER), NEVER))


def _focus(cascades: list[Cascade]) -> dict[str, np.ndarray]:
    views = []
    gates: list[tuple[int, int]] = []
    for cascade in cascades:
        window = cascade.window
        sizes = (window.width, window.object_width), (window.height, window.object_height)
        objects = [round(inner * layout.CELL_UNITS) for _, inner in sizes]
        overhangs = [
            min(round((outer - inner) / 2 + inner / 4), outer // 2) for outer, inner in sizes
        ]  # a quarter may be cut off
        views.append((window.width, window.height, *objects, *overhangs, _pixels(window.min_size), len(cascade.floors)))
        gates += zip(cascade.floors.tolist(), cascade.zeros.tolist(), strict=True)
    stumps = np.concatenate([cascade.stumps for cascade in cascades])
    return {"views": np.array(views, layout.VIEW), "gates": np.array(gates, layout.GATE), "stumps": stumps}


def _layers(layers: list[Filters]) -> dict[str, np.ndarray]:
    records, all_weights, all_biases = [], [np.empty(0)], [np.empty(0)]
    for index, layer in enumerate(layers):
        inputs, sums = descriptor_scales(layers[:index]), descriptor_scales(layers[: index + 1]) * (1 << LAYER_SHIFT)
        kernel, _, _, outputs = layer.weights.shape
        weights = np.rint(layer.weights / inputs[:, None] * sums).reshape(-1, outputs)
        biases = np.rint(layer.biases * sums) + (1 << (LAYER_SHIFT - 1)) - (index == 0) * INPUT_CENTRE * weights.sum(0)
        records.append((kernel, layer.stride, layer.padding, outputs, LAYER_SHIFT))
        all_weights.append(weights.reshape(-1, 2, outputs // 16, 16).transpose(2, 0, 3, 1).ravel())
        all_biases.append(biases)
    biases = np.concatenate(all_biases).astype(np.int64)  # may wrap when stored, as the sums do
    return {"layers": np.array(records, layout.LAYER), "weights": np.concatenate(all_weights), "biases": biases}


def _fixed_settings(fixed: Regions | Edges | None) -> dict[str, int]:
    if isinstance(fixed, Edges):
        return {
            "descriptor": layout.Descriptor.EDGES,
            "edge_floor": fixed.edge_floor,
            "turn_slope": math.ceil(8 * layout.MATCH_UNITS / max(fixed.turn * layout.DIRECTIONS / 180, 1)),
            "edge_outlier": round(fixed.outlier * layout.MATCH_UNITS),
        }
    if isinstance(fixed, Regions):
        return {
            "descriptor": fixed.kind,
            "edge_floor": fixed.edge_floor,
            "region_side": fixed.side,
            "region_step": fixed.step,
        }
    return {}


def _edge_batches(edges: Edges) -> int:
    return max(math.ceil(len(edges.maps) / layout.EDGE_BATCH), 1)


def _edge_sections(fixed: Regions | Edges | None) -> dict[str, np.ndarray]:
    if not isinstance(fixed, Edges):
        return {"nearness": np.empty(0), "edge_maps": np.empty((0, 0, 2, layout.EDGE_BATCH))}
    inliers = 1 - np.sqrt(np.arange(math.ceil(fixed.reach**2))) / fixed.reach  # by squared distance
    maps = np.zeros((_edge_batches(fixed) * layout.EDGE_BATCH, *fixed.maps.shape[1:]), np.uint8)
    maps[: len(fixed.maps)] = fixed.maps
    return {
        "nearness": np.rint(np.r_[inliers, fixed.outlier] * layout.MATCH_UNITS),
        "edge_maps": maps.reshape(-1, layout.EDGE_BATCH, *maps.shape[1:]).transpose(0, 2, 3, 1),
    }


def stage_sections(stages: list[Stage], classes: int) -> dict[str, np.ndarray]:
    records, nodes, leaves = [], [], []
    measures: list[Measure] = []
    in_likeness: list[bool] = []
    for stage in stages:
        own = list(dict.fromkeys([*(measure for weak in stage.weak for measure in weak.measures), *stage.likeness]))
        for weak in stage.weak:
            nodes += [
                (len(measures) + own.index(m), split)
                for m, split in zip(weak.measures, weak.splits.tolist(), strict=True)
            ]
            leaves.append(np.clip(np.rint(weak.leaves * layout.SCORE_UNITS), -32767, 32767))
        measures += own
        in_likeness += [measure in stage.likeness for measure in own]
        closeness = (
            (layout.ASPECT_UNITS << layout.CLOSENESS_SHIFT) / max(stage.typical_distance, 1)
            if stage.typical_distance
            else 0
        )
        aspect = min(max(round(stage.aspect * layout.ASPECT_UNITS), 1), 1 << 16)
        vote = min(math.ceil(stage.vote * layout.SCORE_UNITS), 32767)
        naming, counts = (stage.class_id, aspect, round(closeness)), (len(own), len(stage.weak))
        records.append((*naming, *counts, _score(stage.floor), vote, *astuple(stage.branch)))
    return {
        "stages": np.array(records, layout.STAGE),
        "measures": np.array(
            [(m.region, m.lanes, m.from_exemplar, flag) for m, flag in zip(measures, in_likeness, strict=True)],
            layout.MEASURE,
        ),
        "references": np.frombuffer(b"".join(m.reference for m in measures), np.uint8).reshape(-1, layout.REGION_BYTES),
        "nodes": np.array(nodes, layout.NODE).reshape(-1, layout.TREE_LEAVES - 1),
        "leaves": np.array(leaves).reshape(-1, layout.TREE_LEAVES, classes),
    }


def _refinement(classifier: Classifier) -> tuple[dict[str, np.ndarray], int]:
    given = classifier.refinement
    shares = (np.zeros((4, descriptor_bytes(classifier) + 1)) if given is None else given) * (1 << layout.SHARE_SHIFT)
    shift = int(np.clip(np.floor(np.log2(127 / (np.abs(shares[:, :-1]).max() + 1e-9))), 0, 16))
    scaled = np.rint(shares * (1 << shift))
    return {
        "refine_weights": np.clip(scaled[:, :-1], -127, 127),
        "refine_biases": scaled[:, -1] + (1 << shift >> 1),
    }, shift


def _confidence(slope: float, intercept: float) -> np.ndarray:
    """The calibrated probability, with a gentle slope added so that different scores never tie."""
    ramp = np.linspace(0, 1, layout.KNOTS)
    scores = (2 * ramp - 1) * layout.SCORE_LIMIT / layout.SCORE_UNITS
    probability = 0.5 + 0.5 * np.tanh((slope * scores + intercept) / 2)
    return 1 + np.rint((0.998 * probability + 0.002 * ramp) * (layout.CONFIDENCE_UNITS - 1))
