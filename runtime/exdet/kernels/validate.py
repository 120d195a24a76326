"""Check every count and index of a model, because no other kernel does."""

import zlib

import numpy as np

from exdet.abi import MAX_SIDE, Failure
from exdet.kernels.cascade.validate import cascade_is_valid
from exdet.kernels.channels.validate import channels_are_valid
from exdet.kernels.descriptor.regions import regions_along
from exdet.kernels.language import Bytes, as_type, kernel
from exdet.kernels.network.layers import factor_words, layer_is_valid, weight_count, weights_fit
from exdet.kernels.network.outputs import convolved
from exdet.kernels.parts import next_part
from exdet.kernels.records import (
    CHANNEL_FACTORS,
    CHANNEL_LAYERS,
    CHANNEL_WEIGHTS,
    CHANNELS,
    CONFIDENCE,
    CROWD_SCORE,
    END,
    FRAME_SIDE,
    HEADER_BYTES,
    KNOWN_TAGS,
    LAYERS,
    MEASURES,
    NODES,
    PARTS,
    STAGE_LIMIT,
    STAGES,
    TAG_BYTES,
    WEIGHTS,
    after_tagged,
    header_of,
    section,
    section_offset,
    tagged,
    tagged_items,
    within,
)
from exdet.layout import (
    CONFIDENCE_UNITS,
    EDGE_BATCH,
    KNOTS,
    LAYER,
    MAGIC,
    MATCH_UNITS,
    MAX_CLASSES,
    MAX_FILE_BYTES,
    MAX_PARTS,
    MEASURE,
    NODE,
    PATCH_DEPTH,
    REGION_BYTES,
    STAGE,
    TAG,
    TREE_LEAVES,
    VERSION,
    Descriptor,
)

_MAGIC = int.from_bytes(MAGIC, "little")
_CHECKSUM_END = 16
_CRC_STEPS = np.array([zlib.crc32(bytes([byte]), 0xFFFFFFFF) ^ 0xFFFFFFFF for byte in range(256)], np.uint32)
_MOST_PRODUCTS = 1 << 28  # for one proposal, some milliseconds; without a limit, a small file could stall a frame


@kernel
def _header_is_valid(model: Bytes) -> bool:
    header = header_of(model)
    return (
        within(header.classes, 1, MAX_CLASSES)
        & within(header.windows, 0, 16)
        & within(header.cascade_stages, 0, 16 * 128)
        & within(header.layers, 0, 16)
        & within(header.weights, 0, MAX_FILE_BYTES)
        & within(header.factors, 0, MAX_FILE_BYTES)
        & within(header.descriptor_bytes, REGION_BYTES, 1 << 16)
        & (header.descriptor_bytes % REGION_BYTES == 0)
        & within(header.stages, 0, 4096)
        & within(header.measures, 0, 65535)
        & within(header.trees, 0, 32768)
        & within(header.text_bytes, 0, MAX_FILE_BYTES)
        & within(header.patch_width, 8, 256)
        & within(header.patch_height, 8, 256)
        & ((header.patch_width | header.patch_height) & 1 == 0)
        & within(header.patch_margin_x, 0, (header.patch_width >> 1) - 2)
        & within(header.patch_margin_y, 0, (header.patch_height >> 1) - 2)
        & within(header.min_size, 1, MAX_SIDE)
        & within(header.threshold, 0, CONFIDENCE_UNITS)
        & within(header.proposal_weight, 0, 1 << 14)
        & within(header.rescore_mirrored, 0, 1)
        & within(header.proposal_iou, 0, 1024)
        & within(header.nms_iou, 0, 1024)
        & within(header.nms_containment, 0, 1024)
        & within(header.box_shift, 0, 24)
        & within(header.descriptor, 0, Descriptor.EDGES.value)
        & within(header.edge_threshold, 0, 1 << 16)
        & within(header.edge_batches, 0, 4096)
        & within(header.edge_pixels, 0, 1 << 16)
        & within(header.proximity, 0, 1 << 16)
        & within(header.angle_slope, 0, 8 * MATCH_UNITS)
        & within(header.edge_outlier, 0, MATCH_UNITS)
    )


@kernel
def _layers_are_valid(model: Bytes, with_weights: bool) -> bool:
    header, layers = header_of(model), as_type(section(model, LAYERS), LAYER)
    width, height, depth = header.patch_width >> 1, header.patch_height >> 1, PATCH_DEPTH
    weights = words = products = 0
    for index in range(header.layers):
        layer, size = layers[index], weight_count(layers[index], depth)
        valid = (
            layer_is_valid(layer, depth)
            & (layer.padding <= min(index, 1))
            & (layer.kernel <= min(width, height) + 2 * layer.padding)
            & (layer.back | layer.skip == 0)
            & (weights + size <= header.weights)
        )
        own = as_type(section(model, WEIGHTS), np.int8) + weights
        if not valid or (with_weights and not weights_fit(layer, own, depth)):
            return False
        width, height, depth = convolved(width, layer), convolved(height, layer), layer.outputs
        weights, words, products = weights + size, words + factor_words(layer), products + size * width * height
    fits = weights == header.weights and words == header.factors and width * height * depth == header.descriptor_bytes
    return fits and products <= _MOST_PRODUCTS


@kernel
def _descriptor_is_valid(model: Bytes, with_weights: bool) -> bool:
    header = header_of(model)
    if header.descriptor == Descriptor.LEARNED.value:
        return _layers_are_valid(model, with_weights)
    if header.descriptor == Descriptor.EDGES.value:
        valid = (header.edge_pixels == header.patch_width * header.patch_height) & (header.proximity > 0)
        size = header.edge_batches * EDGE_BATCH
    else:
        valid = within(header.region_side, 2, 8) & within(header.region_step, 1, 8)
        rows = regions_along(header, header.patch_height) if valid else 0
        size = rows * regions_along(header, header.patch_width) * REGION_BYTES if valid else 0
    return valid & (size == header.descriptor_bytes) & (header.layers | header.weights | header.factors == 0)


@kernel
def _stages_are_valid(model: Bytes) -> bool:
    header, stages = header_of(model), as_type(section(model, STAGES), STAGE)
    measures, nodes = as_type(section(model, MEASURES), MEASURE), as_type(section(model, NODES), NODE)
    measured = trees = 0
    for index in range(header.stages):
        stage = stages[index]
        valid = (
            within(stage.class_id, 0, header.classes - 1)
            & within(stage.aspect, 1, 1 << 16)
            & within(stage.distance_weight, 0, 1 << 20)
            & within(stage.measures, 0, header.measures - measured)
            & within(stage.trees, 0, header.trees - trees)
            & within(stage.vote, 0, 32767)
            & within(stage.parent, -1, index - 1)
            & (stage.nearest >= 0)
        )
        if not valid:
            return False
        for node in range(trees * (TREE_LEAVES - 1), (trees + stage.trees) * (TREE_LEAVES - 1)):
            valid &= within(nodes[node].measure, measured, measured + stage.measures - 1)
        if not valid:
            return False
        measured += stage.measures
        trees += stage.trees
    valid = measured == header.measures and trees == header.trees
    for index in range(header.measures):
        valid &= (measures[index].region * REGION_BYTES < header.descriptor_bytes) & (measures[index].in_prototype <= 1)
    return valid


@kernel
def _confidence_is_valid(model: Bytes) -> bool:
    knots = as_type(section(model, CONFIDENCE), np.int32)
    valid = knots[0] > 0 and knots[KNOTS - 1] <= CONFIDENCE_UNITS
    for index in range(KNOTS - 1):
        valid &= knots[index] <= knots[index + 1]
    return valid


@kernel
def _check_tags(model: Bytes, length: int) -> int:
    at, last = section_offset(model, END), -1
    while at + TAG_BYTES <= length:
        tag = as_type(model + at, TAG)[0]
        if tag.tag <= last or tag.items <= 0:
            return Failure.INVALID_MODEL.value
        if tag.tag >= KNOWN_TAGS:
            return Failure.NEWER_MODEL.value
        at, last = after_tagged(model, at), tag.tag
    singles = max(tagged_items(model, FRAME_SIDE), tagged_items(model, CROWD_SCORE), tagged_items(model, STAGE_LIMIT))
    if at != length or singles > 1:
        return Failure.INVALID_MODEL.value
    side = as_type(tagged(model, FRAME_SIDE), np.int32)[0] if tagged_items(model, FRAME_SIDE) else 1
    return 0 if within(side, 1, MAX_SIDE) else Failure.INVALID_MODEL.value


@kernel
def _proposer_is_valid(model: Bytes, with_weights: bool) -> bool:
    if tagged_items(model, CHANNELS):
        return channels_are_valid(model, with_weights)
    strays = (
        tagged_items(model, CHANNEL_LAYERS)
        | tagged_items(model, CHANNEL_WEIGHTS)
        | tagged_items(model, CHANNEL_FACTORS)
    )
    return header_of(model).windows > 0 and not strays and cascade_is_valid(model)


@kernel
def _check_part(model: Bytes, length: int, with_weights: bool) -> int:
    if length < 4 or as_type(model, np.uint32)[0] != _MAGIC:
        return Failure.NOT_A_MODEL.value
    if length < HEADER_BYTES:
        return Failure.WRONG_LENGTH.value
    header = header_of(model)
    if header.version > VERSION:
        return Failure.NEWER_MODEL.value
    if header.length != length or length > MAX_FILE_BYTES:
        return Failure.WRONG_LENGTH.value
    if not header.version or not _header_is_valid(model):
        return Failure.INVALID_MODEL.value
    failure = _check_tags(model, length)
    if failure:
        return failure
    valid = (
        _proposer_is_valid(model, with_weights)
        & _descriptor_is_valid(model, with_weights)
        & _stages_are_valid(model)
        & _confidence_is_valid(model)
    )
    return 0 if valid else Failure.INVALID_MODEL.value


@kernel
def check_structure(model: Bytes, length: int, with_weights: bool) -> int:
    """0, or a `Failure`. Without the weights, which memory safety does not need, it is quick enough for every frame."""
    failure = _check_part(model, length, with_weights)
    if failure:
        return failure
    at, classes = next_part(model, 0), header_of(model).classes
    end = at + tagged_items(model, PARTS)
    for _ in range(MAX_PARTS - 1):
        if at + HEADER_BYTES > end or header_of(model + at).length > end - at:
            break
        part, header = model + at, header_of(model + at)
        is_whole = not _check_part(part, header.length, with_weights) and not tagged_items(part, PARTS)
        if not is_whole or header.threshold != header_of(model).threshold:
            break
        at, classes = at + header.length, classes + header.classes
    return 0 if at == end and classes <= MAX_CLASSES else Failure.INVALID_MODEL.value


@kernel
def checksum_is_right(model: Bytes) -> bool:
    """zlib's CRC-32 of all that follows the checksum."""
    crc = np.int64(0xFFFFFFFF)
    for index in range(_CHECKSUM_END, np.int64(header_of(model).length)):
        crc = (crc >> 8) ^ np.int64(_CRC_STEPS[(crc ^ np.int64(model[index])) & 255])
    return crc ^ 0xFFFFFFFF == header_of(model).checksum
