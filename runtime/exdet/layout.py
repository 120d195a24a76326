"""The records of an `.exd` file, for the writer, the reader and the kernels. docs/file-format.md explains them."""

from enum import IntEnum

import numpy as np

MAGIC = b"EXD\x1a"
VERSION = 2
MAX_FILE_BYTES = 1 << 26
SECTION_ALIGNMENT = 16

CHANNELS = 8  # four orientations, magnitude, brightness, two of colour
PLANES = 2 * CHANNELS + 1  # each cell, each 2x2 block of cells, and zeros for stumps that test one value
STUMPS_PER_STAGE = 8  # their votes add up within a byte
MAX_VOTE = 31
CELL_UNITS = 16  # object sizes are in sixteenths of a cell
PATCH_DEPTH = 6  # a patch position is 2x2 brightness values and two of colour
MAX_ACTIVATION = 127  # so that a pair of products with int8 weights fits int16
RUN_WEIGHT = 32767 // MAX_ACTIVATION  # the most that the weights of one sign may add up to, in a sum of 16 bits
GAIN_SHIFT = 14
MAX_CHANNEL_LAYERS = 127
BOX_OUTPUTS = 4  # a cell of the dense head has these, then a byte for each class
EVEN_ODDS, LOG_ODDS_UNITS = 80, 8  # the byte that means log-odds 0, and the steps to one more
MAX_CLASSES = 1024
MAX_PARTS = 8  # of a model: itself, and those that it holds for added classes
MAX_OUTPUTS = MAX_CLASSES + 16
REGION_BYTES = 16
ALL_CHANNELS = (1 << REGION_BYTES) - 1  # as a mask of a region's bytes
TREE_DEPTH = 3
TREE_LEAVES = 1 << TREE_DEPTH
NEVER_OVER = 65535  # the split of a node that only fills out its tree
SCORE_UNITS = 256  # scores are log-odds times this
SCORE_LIMIT = 8192
KNOT_SHIFT = 7
KNOTS = (2 * SCORE_LIMIT >> KNOT_SHIFT) + 1
CONFIDENCE_UNITS = 1 << 24  # exact in float32
PROPOSAL_WEIGHT_SHIFT = 4
ASPECT_UNITS = 256
DISTANCE_WEIGHT_SHIFT = 12
SHARE_SHIFT = 10  # IoUs and box deltas are in 1024ths
NO_DIRECTION = 1  # in every channel of a region with weak edges; those of the others hold 0 or twice this
DIRECTIONS = 2 * REGION_BYTES  # in half a turn
MATCH_UNITS = 128  # a perfect match of two edge pixels, in place or in direction
EDGE_BATCH = REGION_BYTES  # edge maps that are matched at once


class Descriptor(IntEnum):
    """What a patch is turned into."""

    LEARNED = 0
    DIRECTIONS = 1
    CHANNELS = 2
    EDGES = 3


class Operation(IntEnum):
    """What a layer does."""

    WRAPPING = 0  # format 1's only one: dense, with sums that wrap in 16 bits
    DENSE = 1
    DEPTHWISE = 2


def _int32_record(names: str) -> list[tuple[str, str]]:
    return [(name, "<i4") for name in names.split()]


_HEADER_FIELDS = _int32_record(
    "classes windows cascade_stages layers weights factors descriptor_bytes stages measures trees text_bytes"
    " patch_width patch_height patch_margin_x patch_margin_y min_size threshold"
    " proposal_weight rescore_from rescore_mirrored proposal_iou nms_iou nms_containment box_shift"
    " descriptor region_side region_step edge_threshold edge_batches edge_pixels proximity angle_slope edge_outlier"
)
HEADER = np.dtype([("magic", "<u4"), ("version", "<u4"), ("length", "<u4"), ("checksum", "<u4"), *_HEADER_FIELDS])
WINDOW = np.dtype(
    _int32_record("width height object_width object_height overhang_x overhang_y min_size cascade_stages")
)
CASCADE_STAGE = np.dtype(_int32_record("reject_below even_odds"))
STUMP = np.dtype(
    [(name, "u1") for name in ("plane_a", "y_a", "x_a", "plane_b", "y_b", "x_b")] + [("split", "i1"), ("vote", "u1")]
)
LAYER = np.dtype(
    [("kernel", "i1"), ("operation", "i1"), ("run", "<i2")]
    + [(name, "i1") for name in ("stride", "back", "skip", "unused")]
    + _int32_record("padding outputs shift")
)
LEARNED_CHANNELS = np.dtype(_int32_record("step levels propose_from proposals"))
STAGE = np.dtype(
    _int32_record("class_id aspect distance_weight measures trees reject_below vote parent nearest farthest")
)
MEASURE = np.dtype([("region", "<u2"), ("channels", "<u2"), ("from_exemplar", "u1"), ("in_prototype", "u1")])
NODE = np.dtype([("measure", "<u2"), ("split", "<u2")])

# In file order: name, type, and the header fields and constants whose product is the number of items.
SECTIONS: tuple[tuple[str, np.dtype, tuple[str | int, ...]], ...] = (
    ("windows", WINDOW, ("windows",)),
    ("cascade_stages", CASCADE_STAGE, ("cascade_stages",)),
    ("stumps", STUMP, ("cascade_stages", STUMPS_PER_STAGE)),
    ("layers", LAYER, ("layers",)),
    ("weights", np.dtype("i1"), ("weights",)),
    ("factors", np.dtype("<i2"), ("factors",)),
    ("proximity", np.dtype("u1"), ("proximity",)),
    ("edge_maps", np.dtype("u1"), ("edge_batches", "edge_pixels", 2, EDGE_BATCH)),
    ("stages", STAGE, ("stages",)),
    ("measures", MEASURE, ("measures",)),
    ("references", np.dtype("u1"), ("measures", REGION_BYTES)),
    ("nodes", NODE, ("trees", TREE_LEAVES - 1)),
    ("leaves", np.dtype("<i2"), ("trees", TREE_LEAVES, "classes")),
    ("box_weights", np.dtype("i1"), (4, "descriptor_bytes")),
    ("box_biases", np.dtype("<i4"), (4,)),
    ("confidence", np.dtype("<i4"), (KNOTS,)),
    ("text", np.dtype("u1"), ("text_bytes",)),
)

# Any of these may follow, in this order, each behind a `TAG` with its index here.
TAG = np.dtype(_int32_record("tag items unused unused_too"))
TAGGED_SECTIONS: tuple[tuple[str, np.dtype], ...] = (
    ("frame_side", np.dtype("<i4")),
    ("crowd_score", np.dtype("<i4")),
    ("channels", LEARNED_CHANNELS),
    ("channel_layers", LAYER),
    ("channel_weights", np.dtype("i1")),
    ("channel_factors", np.dtype("<i2")),
    ("parts", np.dtype("u1")),
    ("stage_limit", np.dtype("<i4")),
)
