"""What a weak classifier can test: the distances to an exemplar's regions, or plain values."""

from collections.abc import Sequence

import numpy as np

from exdet.layout import MEASURE, NO_DIRECTION, REGION_BYTES
from exdet_export.classifier import Measure
from exdet_trainer.kernels import kernels

ALL_LANES = (1 << REGION_BYTES) - 1
# Of a region's lanes, ranked by how much closeness there is wanted.
LANES = (slice(-10, None), slice(-5, None), slice(5))


def distances(descriptors: np.ndarray, measures: Sequence[Measure]) -> np.ndarray:
    """(measures, samples), by the runtime's kernel."""
    records = np.array([(measure.region, measure.lanes, 0, 0) for measure in measures], MEASURE)
    references = np.frombuffer(b"".join(measure.reference for measure in measures), np.uint8)
    result = np.empty((len(measures), len(descriptors)), np.uint16)
    kernels().measure_regions(descriptors, *descriptors.shape, records, references, len(measures), result)
    return result


def apart(likeness: Sequence[Measure], descriptors: np.ndarray) -> np.ndarray:
    return distances(descriptors, likeness).sum(axis=0, dtype=np.int64)


def byte_measure(index: int, from_exemplar: bool = False) -> Measure:
    """One byte of the descriptor."""
    return Measure(index // REGION_BYTES, 1 << index % REGION_BYTES, bytes(REGION_BYTES), from_exemplar)


def whole_regions(exemplar: np.ndarray) -> list[Measure]:
    regions = exemplar.reshape(-1, REGION_BYTES)
    return [Measure(index, ALL_LANES, region.tobytes(), True) for index, region in enumerate(regions)]


def strong_regions(exemplar: np.ndarray) -> list[Measure]:
    """The regions that have a direction; all, on an exemplar without edges."""
    every = whole_regions(exemplar)
    return [measure for measure in every if measure.reference[0] != NO_DIRECTION] or every


def telling_lanes(exemplar: np.ndarray, descriptors: np.ndarray, wanted: np.ndarray) -> list[Measure]:
    """Distances to each region, over a few lanes: those in which being close goes most, or least, with `wanted`."""
    apart = (np.maximum(descriptors, exemplar) - np.minimum(descriptors, exemplar)).astype(np.float32)
    apart -= apart.mean(axis=0)
    merit = -(wanted @ apart) / (np.sqrt(np.einsum("ij,ij->j", apart, apart) / len(apart)) + 2)
    bits = 1 << np.argsort(merit.reshape(-1, REGION_BYTES), axis=1, kind="stable")
    regions = exemplar.reshape(-1, REGION_BYTES)
    return [
        Measure(index, lanes, regions[index].tobytes(), True)
        for chosen in LANES
        for index, lanes in enumerate(bits[:, chosen].sum(axis=1).tolist())
    ]
