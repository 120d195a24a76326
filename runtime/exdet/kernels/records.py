"""The records as kernels see them, and where a model's sections lie."""

from typing import Annotated, Any

import numpy as np
from numba import from_dtype

from exdet import abi, layout, workspace
from exdet.kernels.language import Bytes, Int64s, Pointer, as_type, kernel
from exdet.layout import HEADER, SECTION_ALIGNMENT, SECTIONS, TAG, TAGGED_SECTIONS

Header = Annotated[Any, from_dtype(layout.HEADER)]
Window = Annotated[Any, from_dtype(layout.WINDOW)]
Stumps = Annotated[Any, Pointer(from_dtype(layout.STUMP))]
Layer = Annotated[Any, from_dtype(layout.LAYER)]
Measures = Annotated[Any, Pointer(from_dtype(layout.MEASURE))]
Request = Annotated[Any, from_dtype(abi.REQUEST)]
Requests = Annotated[Any, Pointer(from_dtype(abi.REQUEST))]
Box = Annotated[Any, from_dtype(abi.BOX)]
Boxes = Annotated[Any, Pointer(from_dtype(abi.BOX))]
Plan = Annotated[Any, from_dtype(workspace.PLAN)]
Edges = Annotated[Any, from_dtype(workspace.EDGES)]
Proposal = Annotated[Any, from_dtype(workspace.PROPOSAL)]
CascadePlan = Annotated[Any, from_dtype(workspace.CASCADE_PLAN)]
ChannelsPlan = Annotated[Any, from_dtype(workspace.CHANNELS_PLAN)]
Tensor = Annotated[Any, from_dtype(workspace.TENSOR)]
Plane = Annotated[Any, from_dtype(workspace.PLANE)]
Level = Annotated[Any, from_dtype(workspace.LEVEL)]
Scan = Annotated[Any, from_dtype(workspace.SCAN)]
Place = Annotated[Any, from_dtype(workspace.PLACE)]
Pose = Annotated[Any, from_dtype(workspace.POSE)]
Poses = Annotated[Any, Pointer(from_dtype(workspace.POSE))]

(
    WINDOWS,
    CASCADE_STAGES,
    STUMPS,
    LAYERS,
    WEIGHTS,
    FACTORS,
    PROXIMITY,
    EDGE_MAPS,
    STAGES,
    MEASURES,
    REFERENCES,
    NODES,
    LEAVES,
    BOX_WEIGHTS,
    BOX_BIASES,
    CONFIDENCE,
    TEXT,
    END,
) = range(len(SECTIONS) + 1)
FRAME_SIDE, CROWD_SCORE, CHANNELS, CHANNEL_LAYERS, CHANNEL_WEIGHTS, CHANNEL_FACTORS, PARTS, STAGE_LIMIT = range(
    len(TAGGED_SECTIONS)
)
HEADER_BYTES, TAG_BYTES, KNOWN_TAGS = HEADER.itemsize, TAG.itemsize, len(TAGGED_SECTIONS)
_TAGGED_ITEM_BYTES = np.array([item.itemsize for _, item in TAGGED_SECTIONS], np.int32)


def _size_rule(item: np.dtype, factors: tuple[str | int, ...]) -> tuple[int, ...]:
    """A section's bytes as a constant times up to two header words; word 0 stands for no factor."""
    words = [(HEADER.names or ()).index(name) for name in factors if isinstance(name, str)]
    return (item.itemsize * int(np.prod([n for n in factors if isinstance(n, int)])), *words, 0, 0)[:3]


# An array, because indexing a tuple can raise, and raising needs Python.
_SIZE_RULES = np.array([number for _, item, factors in SECTIONS for number in _size_rule(item, factors)], np.int32)


@kernel
def rounded_up(value: int, power_of_two: int) -> int:
    return (value + power_of_two - 1) & -power_of_two


@kernel
def within(value: int, low: int, high: int) -> bool:
    return low <= value <= high


@kernel
def reserve(used: Int64s, size: int) -> int:
    """The offset of `size` more bytes of workspace, of which `used[0]` are taken."""
    at = used[0]
    used[0] = rounded_up(at + size, 64)
    return at


@kernel
def section_offset(model: Bytes, section: int) -> int:
    words = as_type(model, np.int32)
    offset = rounded_up(HEADER_BYTES, SECTION_ALIGNMENT)
    for index in range(section):
        size = _SIZE_RULES[3 * index]
        for factor in range(1, 3):
            word = _SIZE_RULES[3 * index + factor]
            size *= words[word] if word else 1
        offset += rounded_up(size, SECTION_ALIGNMENT)
    return offset


@kernel
def section(model: Bytes, index: int) -> Bytes:
    return model + section_offset(model, index)


@kernel
def header_of(model: Bytes) -> Header:
    return as_type(model, HEADER)[0]


@kernel
def after_tagged(model: Bytes, at: int) -> int:
    """The offset that follows the tagged section at this one."""
    tag = as_type(model + at, TAG)[0]
    return at + TAG_BYTES + rounded_up(np.int64(tag.items) * _TAGGED_ITEM_BYTES[tag.tag], SECTION_ALIGNMENT)


@kernel
def tag_offset(model: Bytes, tag: int) -> int:
    """0 if the model has no such section."""
    at = section_offset(model, END)
    while at < header_of(model).length:
        if as_type(model + at, TAG)[0].tag == tag:
            return at
        at = after_tagged(model, at)
    return 0


@kernel
def tagged_items(model: Bytes, tag: int) -> int:
    at = tag_offset(model, tag)
    return as_type(model + at, TAG)[0].items if at else 0


@kernel
def tagged(model: Bytes, tag: int) -> Bytes:
    return model + (tag_offset(model, tag) + TAG_BYTES)
