"""The runtime's kernels, run on many samples in one call, so that a model is trained on what it will see."""

import numpy as np

from exdet.kernels.descriptor.describe import describe, grid_bytes
from exdet.kernels.exemplars import distance, run_stages
from exdet.kernels.language import Bytes, Int32s, Int64s, Words, kernel
from exdet.kernels.patch import cut_patch
from exdet.kernels.records import Measures, Poses, header_of
from exdet.kernels.vectors import load, store
from exdet.layout import PATCH_DEPTH, REGION_BYTES


@kernel
def _copy_blocks(target: Bytes, source: Bytes, count: int) -> None:
    for at in range(0, count, 16):
        store(target + at, load(source + at, 16))


def scratch_bytes(model: Bytes) -> int:
    return 3 * grid_bytes(model)


def cut_patches(
    model: Bytes, pyramids: Bytes, places: Int64s, poses: Poses, count: int, scratch: Bytes, out: Bytes
) -> int:
    """`places` holds the offset of each sample's pyramid."""
    header = header_of(model)
    size = (header.patch_width * header.patch_height >> 2) * PATCH_DEPTH
    for index in range(count):
        cut_patch(header, pyramids + places[index], poses[index], scratch + grid_bytes(model), scratch)
        _copy_blocks(out + index * size, scratch, size)
    return 0


def describe_patches(model: Bytes, patches: Bytes, count: int, scratch: Bytes, out: Bytes) -> int:
    header = header_of(model)
    size, described = (header.patch_width * header.patch_height >> 2) * PATCH_DEPTH, header.descriptor_bytes
    for index in range(count):
        _copy_blocks(scratch, patches + index * size, size)
        _copy_blocks(out + index * described, describe(model, scratch, scratch + grid_bytes(model)), described)
    return 0


def map_edges(model: Bytes, patches: Bytes, count: int, scratch: Bytes, out: Bytes) -> int:
    """Fill `out`, of (samples, pixels, 2), for a model that matches edges."""
    pixels = header_of(model).edge_pixels
    size = (pixels >> 2) * PATCH_DEPTH
    for index in range(count):
        _copy_blocks(scratch, patches + index * size, size)
        describe(model, scratch, scratch + grid_bytes(model))
        _copy_blocks(out + index * 2 * pixels, scratch, 2 * pixels)
    return 0


def score_descriptors(
    model: Bytes, descriptors: Bytes, count: int, scratch: Int32s, distances: Int32s, out: Int32s
) -> int:
    """Fill `distances`, of (samples, stages), and `out`, of (samples, classes), as `run_stages` does."""
    header = header_of(model)
    for index in range(count):
        descriptor = descriptors + index * header.descriptor_bytes
        run_stages(model, descriptor, distances + index * header.stages, out + index * header.classes, scratch)
    return 0


def measure_regions(
    descriptors: Bytes, count: int, size: int, measures: Measures, references: Bytes, measure_count: int, out: Words
) -> int:
    """Fill `out`, of (measures, samples)."""
    for number in range(measure_count):
        measure = measures[number]
        regions, channels = descriptors + measure.region * REGION_BYTES, np.int64(measure.channels)
        for index in range(count):
            out[number * count + index] = distance(regions + index * size, references + number * REGION_BYTES, channels)
    return 0
