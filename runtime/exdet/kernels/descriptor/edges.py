"""Edge maps, and the two-way robust distance between them: Eq. 6 of Shan et al., in integers.

An edge map is kept as its distance transform, two bytes a pixel: how near the nearest edge is, and its direction.
"""

import numpy as np

from exdet.kernels.descriptor.gradients import projections
from exdet.kernels.language import Bytes, Int8s, Int32s, kernel, local, quotient
from exdet.kernels.records import EDGE_MAPS, PROXIMITY, Header, header_of, section
from exdet.kernels.vectors import cast, fill, load, maximum, minimum, ramp, store, total, where
from exdet.layout import DIRECTIONS, EDGE_BATCH, MATCH_UNITS

_NO_EDGE = 1 << 28


@kernel
def _energy(across: Int8s, down: Int8s, at: int) -> int:
    return np.int64(across[at]) * across[at] + np.int64(down[at]) * down[at]


@kernel
def _mark_edges(header: Header, across: Int8s, down: Int8s, keys: Int32s) -> None:
    """The direction of each inner pixel whose gradient is strong, and a peak along its main axis."""
    width, height = header.patch_width, header.patch_height
    for y in range(height):
        for x in range(width):
            at = y * width + x
            gx, gy, energy = np.int64(across[at]), np.int64(down[at]), _energy(across, down, at)
            step = 1 if gx * gx > gy * gy else width
            keys[at] = _NO_EDGE
            if (min(x, y, width - 1 - x, height - 1 - y) == 0) | (energy < header.edge_threshold):
                continue
            if (energy > _energy(across, down, at - step)) & (energy >= _energy(across, down, at + step)):
                count = total(where(projections(gx * gx - gy * gy, 2 * gx * gy) > 0, fill(1, np.int32, 16), 0))
                keys[at] = (count if step == 1 else -count) & (DIRECTIONS - 1)


@kernel
def find_edges(model: Bytes, across: Int8s, down: Int8s, keys: Int32s, edge_map: Bytes) -> None:
    """An exact Euclidean transform, down the columns and then along the rows. `keys` has room for a plane and a row.

    A key is the squared distance times `DIRECTIONS`, plus the direction, so ties go to the lowest direction.
    """
    header, proximity = header_of(model), section(model, PROXIMITY)
    width, height, row = header.patch_width, header.patch_height, keys + (header.edge_pixels + 16)
    _mark_edges(header, across, down, keys)
    nearest = local(np.int32, 8)
    for y in range(height):
        for x in range(0, width, 8):
            least = fill(_NO_EDGE, np.int32, 8)
            for other in range(height):
                least = minimum(least, load(keys + (other * width + x), 8) + (other - y) * (other - y) * DIRECTIONS)
            store(row + x, least)
        for x in range(0, width, 8):
            least = fill(_NO_EDGE, np.int32, 8)
            for other in range(width):
                offset = ramp(np.int32, 8) + (x - other)
                least = minimum(least, offset * offset * DIRECTIONS + row[other])
            store(nearest, least)
            for lane in range(min(8, width - x)):
                pixel = edge_map + 2 * (y * width + x + lane)
                pixel[0] = proximity[min(quotient(nearest[lane], DIRECTIONS), header.proximity - 1)]
                pixel[1] = nearest[lane] & (DIRECTIONS - 1)


@kernel
def match_edges(model: Bytes, edge_map: Bytes, distances: Bytes) -> None:
    """The distance, in 256ths, to each of the model's edge maps. They are matched in batches, one in each lane."""
    header, theirs, results = header_of(model), section(model, EDGE_MAPS), local(np.int32, 32)
    slope, outlier, one = header.angle_slope, header.edge_outlier, fill(1, np.int16, EDGE_BATCH)
    for batch in range(header.edge_batches):
        sums = counts = fill(0, np.int32, EDGE_BATCH)
        for pixel in range(header.edge_pixels):
            near, their_near = edge_map[2 * pixel], cast(load(theirs, EDGE_BATCH), np.int16)
            angle = (cast(load(theirs + EDGE_BATCH, EDGE_BATCH), np.int16) - edge_map[2 * pixel + 1]) & (DIRECTIONS - 1)
            aligned = one * MATCH_UNITS - (minimum(angle, one * DIRECTIONS - angle) * slope >> 3)
            is_ours, is_theirs = np.int64(near == MATCH_UNITS), where(their_near == MATCH_UNITS, one, 0)
            both_ways = cast(their_near * is_ours + is_theirs * near, np.int32)
            sums += both_ways * cast(where(aligned > 0, aligned, outlier), np.int32) >> 1
            counts += cast(is_theirs + is_ours, np.int32)
            theirs += 2 * EDGE_BATCH
        store(results, maximum(sums, 0) >> 5)
        store(results + EDGE_BATCH, maximum(counts, 1))
        for lane in range(EDGE_BATCH):
            distances[batch * EDGE_BATCH + lane] = min(256 - quotient(results[lane], results[EDGE_BATCH + lane]), 255)
