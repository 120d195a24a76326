"""Check every count and index of a model, because no other kernel does."""

import numpy as np

from exdet.abi import MAX_SIDE, Failure
from exdet.kernels.cascade.validate import cascade_is_valid
from exdet.kernels.descriptor.convolution import convolved
from exdet.kernels.descriptor.regions import regions_along
from exdet.kernels.language import Bytes, as_type, kernel
from exdet.kernels.records import (
    CONFIDENCE,
    END,
    HEADER_BYTES,
    LAYERS,
    MEASURES,
    NODES,
    STAGES,
    header_of,
    section,
    section_offset,
    within,
)
from exdet.layout import (
    CONFIDENCE_UNITS,
    EDGE_BATCH,
    KNOTS,
    LAYER,
    MAGIC,
    MATCH_UNITS,
    MAX_FILE_BYTES,
    MEASURE,
    NODE,
    PATCH_DEPTH,
    REGION_BYTES,
    STAGE,
    TREE_LEAVES,
    VERSION,
    Descriptor,
)

_MAGIC = int.from_bytes(MAGIC, "little")
_CHECKSUM_END = 16
_MOST_PRODUCTS = 1 << 28  # for one proposal, some milliseconds; without a limit, a small file could stall a frame


@kernel
def _header_is_valid(model: Bytes) -> bool:
    header = header_of(model)
    return (
        within(header.classes, 1, 1024)
        & within(header.windows, 1, 16)
        & within(header.cascade_stages, 1, 16 * 128)
        & within(header.layers, 0, 16)
        & within(header.weights, 0, MAX_FILE_BYTES)
        & within(header.biases, 0, MAX_FILE_BYTES)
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
        & within(header.proposal_weight, 0, 4096)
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
def _layers_are_valid(model: Bytes) -> bool:
    header, layers = header_of(model), as_type(section(model, LAYERS), LAYER)
    width, height, depth = header.patch_width >> 1, header.patch_height >> 1, PATCH_DEPTH
    weights = biases = products = 0
    for index in range(header.layers):
        layer = layers[index]
        valid = (
            within(layer.padding, 0, 1 if index else 0)
            & within(layer.kernel, 1 + 2 * layer.padding, min(7, min(width, height) + 2 * layer.padding))
            & within(layer.stride, 1, 2)
            & within(layer.outputs, 16, 256)
            & (layer.outputs % 16 == 0)
            & within(layer.shift, 0, 15)
        )
        if not valid:
            return False
        size = layer.kernel * layer.kernel * depth * layer.outputs
        width, height, depth = convolved(width, layer), convolved(height, layer), layer.outputs
        weights, biases, products = weights + size, biases + depth, products + size * width * height
    fits = weights == header.weights and biases == header.biases and width * height * depth == header.descriptor_bytes
    return fits and products <= _MOST_PRODUCTS


@kernel
def _descriptor_is_valid(model: Bytes) -> bool:
    header = header_of(model)
    if header.descriptor == Descriptor.LEARNED.value:
        return _layers_are_valid(model)
    if header.descriptor == Descriptor.EDGES.value:
        valid = (header.edge_pixels == header.patch_width * header.patch_height) & (header.proximity > 0)
        size = header.edge_batches * EDGE_BATCH
    else:
        valid = within(header.region_side, 2, 8) & within(header.region_step, 1, 8)
        rows = regions_along(header, header.patch_height) if valid else 0
        size = rows * regions_along(header, header.patch_width) * REGION_BYTES if valid else 0
    return valid & (size == header.descriptor_bytes) & (header.layers | header.weights | header.biases == 0)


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
def check_structure(model: Bytes, length: int) -> int:
    """0, or a `Failure`. Quick enough to repeat for every frame."""
    if length < 4 or as_type(model, np.uint32)[0] != _MAGIC:
        return Failure.NOT_A_MODEL.value
    if length < HEADER_BYTES:
        return Failure.WRONG_LENGTH.value
    header = header_of(model)
    if header.version > VERSION:
        return Failure.NEWER_MODEL.value
    if header.length != length or length > MAX_FILE_BYTES:
        return Failure.WRONG_LENGTH.value
    if header.version != VERSION or not _header_is_valid(model) or section_offset(model, END) != length:
        return Failure.INVALID_MODEL.value
    valid = (
        cascade_is_valid(model) & _descriptor_is_valid(model) & _stages_are_valid(model) & _confidence_is_valid(model)
    )
    return 0 if valid else Failure.INVALID_MODEL.value


@kernel
def checksum_is_right(model: Bytes) -> bool:
    """zlib's CRC-32 of all that follows the checksum."""
    crc = np.int64(0xFFFFFFFF)
    for index in range(_CHECKSUM_END, np.int64(header_of(model).length)):
        crc ^= np.int64(model[index])
        for _ in range(8):
            crc = (crc >> 1) ^ (0xEDB88320 & -(crc & 1))
    return crc ^ 0xFFFFFFFF == header_of(model).checksum
