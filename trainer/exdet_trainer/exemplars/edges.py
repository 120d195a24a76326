"""SFEC's edge maps, and the constants of its distance."""

from dataclasses import replace

import numpy as np

from exdet.layout import DIRECTIONS, MATCH_UNITS, REGION_BYTES
from exdet.model import Model
from exdet_export.classifier import Classifier, Edges
from exdet_export.quantise import quantise
from exdet_trainer.exemplars.measures import byte_measure
from exdet_trainer.kernels import kernels
from exdet_trainer.mining.patches import scratch_for
from exdet_trainer.options.methods import Recipe

LEAST_DISTANCE, LEAST_ANGLE = 2, 20  # an estimate from a few patches can be absurdly small


def edge_maps(model: Model, patches: np.ndarray) -> np.ndarray:
    """(samples, pixels, 2): the proximity and the direction of each pixel's nearest edge, as the runtime finds them."""
    maps = np.empty((len(patches), model.header["edge_pixels"], 2), np.uint8)
    kernels().map_edges(model.content, patches, len(patches), scratch_for(model), maps)
    return maps


def with_edge_maps(classifier: Classifier, recipe: Recipe, objects: np.ndarray, background: np.ndarray) -> Classifier:
    """Set up to match the patches `objects`, with delta and alpha from the recipe, or else from the patches."""
    assert isinstance(classifier.fixed, Edges)
    model, widest = quantise(classifier), classifier.fixed
    ours, others = edge_maps(model, objects), edge_maps(model, np.resize(background, objects.shape))
    inliers, outliers = (_mismatches(ours, each, widest.max_distance) for each in (np.roll(ours, 1, axis=0), others))
    distance, angle = map(_tolerance, inliers, outliers)
    edges = replace(
        widest,
        max_distance=recipe.edge_reach or min(max(distance, LEAST_DISTANCE), widest.max_distance),
        max_angle=recipe.edge_turn or min(max(angle, LEAST_ANGLE), widest.max_angle),
    )
    maps = edge_maps(quantise(replace(classifier, fixed=edges)), objects)
    return replace(classifier, fixed=replace(edges, maps=maps))


def _mismatches(ours: np.ndarray, theirs: np.ndarray, distance: float) -> tuple[np.ndarray, np.ndarray]:
    """The pixels and the degrees from each of our edge pixels to the nearest of theirs."""
    is_edge = ours[..., 0] == MATCH_UNITS
    proximity, directions = theirs[is_edge].T.astype(int)
    angles = (directions - ours[is_edge, 1] + DIRECTIONS // 2) % DIRECTIONS - DIRECTIONS // 2
    return distance * (1 - proximity / MATCH_UNITS), np.abs(angles) * 180 / DIRECTIONS


def _tolerance(inliers: np.ndarray, outliers: np.ndarray) -> float:
    """The c with which h(x, c) is a half at the mismatch from which outliers are the more common."""
    values = np.unique(np.r_[inliers, outliers])
    if len(values) < 2:
        return 0
    below = [np.searchsorted(np.sort(each), values[:-1], "right") / max(len(each), 1) for each in (inliers, outliers)]
    last = np.argmax(below[0] - below[1])
    return float(values[last] + values[last + 1])


def only_used_maps(classifier: Classifier) -> Classifier:
    """Drop the edge maps of the candidates that were not chosen. An exemplar that was chosen twice keeps one."""
    assert isinstance(classifier.fixed, Edges)
    used = list(dict.fromkeys(stage.prototype[0] for stage in classifier.stages))
    moved = {measure: byte_measure(index, from_exemplar=True) for index, measure in enumerate(used)}
    stages = [
        replace(
            stage,
            weak=[replace(weak, measures=tuple(moved[m] for m in weak.measures)) for weak in stage.weak],
            prototype=(moved[stage.prototype[0]],),
        )
        for stage in classifier.stages
    ]
    maps = classifier.fixed.maps[[m.region * REGION_BYTES + m.channels.bit_length() - 1 for m in used]]
    return replace(classifier, stages=stages, fixed=replace(classifier.fixed, maps=maps))
