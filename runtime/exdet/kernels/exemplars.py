"""The exemplar stages: weak classifiers on the distances between a proposal's regions and each exemplar's."""

import numpy as np

from exdet.kernels.language import Bytes, Int32s, as_type, kernel, quotient
from exdet.kernels.records import LEAVES, MEASURES, NODES, REFERENCES, STAGES, Box, header_of, section
from exdet.kernels.vectors import cast, fill, join, load, maximum, minimum, reinterpret, total
from exdet.layout import (
    ASPECT_UNITS,
    DISTANCE_WEIGHT_SHIFT,
    MEASURE,
    NODE,
    REGION_BYTES,
    STAGE,
    TREE_DEPTH,
    TREE_LEAVES,
)

SHAPE_WEIGHT = 2  # of a relative difference in shape, against one in distance
_OTHER_CLASS = 1 << 50
_BYTE_MASKS = (255 * np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little")).view(np.int64)  # by their bits


@kernel
def distance(region: Bytes, reference: Bytes, channels: int) -> int:
    """The L1 distance over the channels whose bits are set."""
    halves = fill(_BYTE_MASKS[channels & 255], np.int64, 1), fill(_BYTE_MASKS[channels >> 8 & 255], np.int64, 1)
    chosen = reinterpret(join(halves[0], halves[1]), np.uint8)
    a, b = load(region, REGION_BYTES) & chosen, load(reference, REGION_BYTES) & chosen
    return total(cast(maximum(a, b) - minimum(a, b), np.uint16))


@kernel
def run_stages(model: Bytes, descriptor: Bytes, exemplar_distances: Int32s, scores: Int32s, scratch: Int32s) -> bool:
    """Fill `scores`, one a class, and `exemplar_distances`, -1 for a stage that is skipped. False on a rejection.

    `scratch` has room for a number a class and a number a measure.
    """
    header, stages = header_of(model), as_type(section(model, STAGES), STAGE)
    measures, references = as_type(section(model, MEASURES), MEASURE), section(model, REFERENCES)
    nodes, leaves = as_type(section(model, NODES), NODE), as_type(section(model, LEAVES), np.int16)
    classes, sums, distances = header.classes, scratch, scratch + header.classes
    measured = 0
    for class_id in range(classes):
        scores[class_id] = sums[class_id] = 0
    for index in range(header.stages):
        stage, from_prototype = stages[index], 0
        measured += stage.measures
        if stage.parent >= 0 and not stage.nearest <= exemplar_distances[stage.parent] <= stage.farthest:
            exemplar_distances[index] = -1
            nodes += stage.trees * (TREE_LEAVES - 1)
            leaves += stage.trees * TREE_LEAVES * classes
            continue
        for number in range(measured - stage.measures, measured):
            region = descriptor + measures[number].region * REGION_BYTES
            distances[number] = distance(region, references + number * REGION_BYTES, measures[number].channels)
            from_prototype += distances[number] * measures[number].in_prototype
        exemplar_distances[index] = from_prototype
        for _ in range(stage.trees):
            node = 0
            for _ in range(TREE_DEPTH):
                node = 2 * node + 1 + (distances[nodes[node].measure] > nodes[node].split)
            leaf = leaves + (node - (TREE_LEAVES - 1)) * classes
            for class_id in range(classes):
                sums[class_id] += leaf[class_id]
            nodes += TREE_LEAVES - 1
            leaves += TREE_LEAVES * classes
        best = -(1 << 31)
        for class_id in range(classes):
            vote = stage.vote if sums[class_id] >= 0 else -stage.vote
            scores[class_id] += vote if vote else sums[class_id]
            sums[class_id] = 0
            best = max(best, scores[class_id])
        if best < stage.reject_below:
            return False
    return True


@kernel
def nearest_exemplar(model: Bytes, exemplar_distances: Int32s, box: Box) -> int:
    """The stage whose exemplar is most like the box, in its regions and its shape; if possible of its class."""
    stages = as_type(section(model, STAGES), STAGE)
    aspect = min(quotient((box.right - box.left) * ASPECT_UNITS, box.bottom - box.top), 1 << 16)
    nearest, least = 0, 2 * _OTHER_CLASS
    for index in range(header_of(model).stages):
        stage = stages[index]
        shape = quotient(2 * SHAPE_WEIGHT * ASPECT_UNITS * abs(aspect - stage.aspect), aspect + stage.aspect)
        cost = (np.int64(exemplar_distances[index]) * stage.distance_weight >> DISTANCE_WEIGHT_SHIFT) + shape
        cost += _OTHER_CLASS * (stage.class_id != box.class_id)
        if stage.distance_weight and exemplar_distances[index] >= 0 and cost < least:
            nearest, least = index, cost
    return nearest
