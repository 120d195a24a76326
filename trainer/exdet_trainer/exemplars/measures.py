"""What a weak classifier can test: the distances to an exemplar's regions, or plain values."""

from collections.abc import Sequence

import numpy as np

from exdet.layout import ALL_CHANNELS, MEASURE, NO_DIRECTION, REGION_BYTES
from exdet_export.classifier import Measure
from exdet_trainer.kernels import kernels

# Of a region's channels, by how well nearness in each tells objects: the best ten and five, and the worst five.
CHANNEL_SETS = (slice(-10, None), slice(-5, None), slice(5))


def distances(descriptors: np.ndarray, measures: Sequence[Measure]) -> np.ndarray:
    """(measures, samples), by the runtime's kernel."""
    records = np.array([(measure.region, measure.channels, 0, 0) for measure in measures], MEASURE)
    references = np.frombuffer(b"".join(measure.reference for measure in measures), np.uint8)
    result = np.empty((len(measures), len(descriptors)), np.uint16)
    kernels().measure_regions(
        np.ascontiguousarray(descriptors), *descriptors.shape, records, references, len(measures), result
    )
    return result


def prototype_distance(prototype: Sequence[Measure], descriptors: np.ndarray) -> np.ndarray:
    return distances(descriptors, prototype).sum(axis=0, dtype=np.int64)


def byte_measure(index: int, from_exemplar: bool = False) -> Measure:
    """One byte of the descriptor."""
    return Measure(index // REGION_BYTES, 1 << index % REGION_BYTES, bytes(REGION_BYTES), from_exemplar)


def whole_regions(exemplar: np.ndarray) -> list[Measure]:
    regions = exemplar.reshape(-1, REGION_BYTES)
    return [Measure(index, ALL_CHANNELS, region.tobytes(), True) for index, region in enumerate(regions)]


def strong_regions(exemplar: np.ndarray) -> list[Measure]:
    """The regions that have a direction; all, on an exemplar without edges."""
    every = whole_regions(exemplar)
    return [measure for measure in every if measure.reference[0] != NO_DIRECTION] or every


def informative_channels(exemplar: np.ndarray, descriptors: np.ndarray, wanted: np.ndarray) -> list[Measure]:
    """Distances to each region, over a few channels: those in which being close goes most, or least, with `wanted`."""
    differences = (np.maximum(descriptors, exemplar) - np.minimum(descriptors, exemplar)).astype(np.float32)
    differences -= differences.mean(axis=0)
    merit = -(wanted @ differences) / (np.sqrt(np.einsum("ij,ij->j", differences, differences) / len(differences)) + 2)
    bits = 1 << np.argsort(merit.reshape(-1, REGION_BYTES), axis=1, kind="stable")
    regions = exemplar.reshape(-1, REGION_BYTES)
    return [
        Measure(index, channels, regions[index].tobytes(), True)
        for chosen in CHANNEL_SETS
        for index, channels in enumerate(bits[:, chosen].sum(axis=1).tolist())
    ]
