"""Round a network's layers to the integers that the runtime computes with."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exdet.layout import GAIN_SHIFT, LAYER, MAX_ACTIVATION, PATCH_DEPTH, RUN_WEIGHT, Operation
from exdet_export.network import INPUT_CENTRE, INPUT_UNITS, Layer, Network

RUN = 16  # groups of four inputs in a sum of 16 bits; a longer run is faster, and forces coarser weights
MOST_SKIP_GAIN, MOST_BIAS = 4, 1 << 22  # these keep the ONNX graph's float32 exact
MAX_WEIGHT = 127
LEAST_RANGE = 1e-3  # for a layer that gave nothing on the pictures


@dataclass(frozen=True, eq=False)
class Range:
    """Of a tensor's channels on real pictures. `low` becomes the byte 0, and `high` the greatest."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray

    @property
    def scale(self) -> np.ndarray:
        return MAX_ACTIVATION / (self.high - self.low)


_INPUT = Range(
    *(np.full(PATCH_DEPTH, (byte - INPUT_CENTRE) / INPUT_UNITS) for byte in (0, MAX_ACTIVATION, INPUT_CENTRE))
)


@dataclass(frozen=True, eq=False)
class CalibratedNetwork:
    network: Network
    outputs: list[Range]  # of each layer. Those with a ReLU, as all that get padded are, start at 0

    @cached_property
    def ranges(self) -> list[Range]:
        """Of each tensor, as they are used."""
        ranges = [_INPUT]
        for layer, own in zip(self.network.layers, self.outputs, strict=True):
            least = MAX_ACTIVATION / ranges[layer.skip].scale / MOST_SKIP_GAIN if layer.skip else LEAST_RANGE
            ranges.append(Range(own.low, np.maximum(own.high, own.low + least), own.mean))
        return ranges

    @cached_property
    def sections(self) -> dict[str, np.ndarray]:
        """`layers`, `weights` and `factors`."""
        records, weights, factors = zip(*map(self._quantised, range(len(self.network.layers))), strict=True)
        words = np.concatenate(factors).astype("<i4").view("<i2")
        return {"layers": np.array(list(records), LAYER), "weights": np.concatenate(weights), "factors": words}

    def _quantised(self, index: int) -> tuple[tuple[int, ...], np.ndarray, np.ndarray]:
        layer, real = self.network.layers[index], self.network.weights[index].astype(float)
        source, skip, own = self.ranges[layer.source], self.ranges[layer.skip], self.ranges[index + 1]

        def by_weight(values: np.ndarray) -> np.ndarray:
            return values if layer.depthwise else np.tile(values, layer.kernel**2)[:, None]

        # The bias makes the mean response right, which takes up the mean of the rounding errors too.
        mean = (
            (real * by_weight(source.mean)).sum(axis=0) + self.network.biases[index] + (skip.low if layer.skip else 0)
        )
        wanted = ((mean - own.low) * own.scale + 0.5) * (1 << GAIN_SHIFT)
        scaled = real / by_weight(source.scale) * own.scale * (1 << GAIN_SHIFT)
        weights, gains = _rounded(layer, scaled, least_gains=np.abs(wanted) / MOST_BIAS)
        factors = [wanted / gains - (weights * by_weight((source.mean - source.low) * source.scale)).sum(axis=0), gains]
        factors += [own.scale / skip.scale * (1 << GAIN_SHIFT)] if layer.skip else []
        operation = Operation.DEPTHWISE if layer.depthwise else Operation.DENSE
        geometry = layer.stride, index - layer.source, layer.skip, 0, layer.padding, layer.outputs, 0
        stored = weights.reshape(-1, 1 if layer.depthwise else 4, layer.outputs // 16, 16).transpose(2, 0, 3, 1)
        return (layer.kernel, operation, RUN, *geometry), stored.ravel(), np.rint(np.concatenate(factors))


def _rounded(layer: Layer, scaled: np.ndarray, least_gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole weights, and for each output the least gain on them with which they fit."""

    def excess(weights: np.ndarray) -> np.ndarray:
        return np.maximum(np.abs(weights).max(axis=0) / MAX_WEIGHT, _heaviest_sum(layer, weights) / RUN_WEIGHT)

    gains = np.floor(np.maximum(excess(scaled), least_gains)) + 1
    while (is_over := excess(weights := np.rint(scaled / gains)) > 1).any():
        gains[is_over] = np.ceil(1.01 * gains[is_over])
    return weights, gains


def _heaviest_sum(layer: Layer, weights: np.ndarray) -> np.ndarray:
    """For each output, the most that its weights of one sign add up to in any sum of 16 bits. See `weights_fit`."""
    signed = np.maximum([weights, -weights], 0)
    if layer.depthwise:
        return signed.sum(axis=1).max(axis=0)
    signed = np.pad(signed, [(0, 0), (0, -len(weights) % (4 * RUN)), (0, 0)])
    fours = signed.reshape(-1, RUN, 2, 2, layer.outputs).sum(axis=1)
    return np.maximum(fours.sum(axis=1), fours.sum(axis=2)).max(axis=(0, 1))


@dataclass(frozen=True, eq=False)
class StoredLayer:
    """A layer of a model, unpacked."""

    record: np.void
    weights: np.ndarray  # as in `Network`
    factors: np.ndarray  # rows of biases, gains and the skip's gains, as far as it has them


def stored_layers(records: np.ndarray, weights: np.ndarray, words: np.ndarray) -> list[StoredLayer]:
    depths, found = [PATCH_DEPTH, *records["outputs"].tolist()], []
    for index, record in enumerate(records):
        operation, outputs = record["operation"], int(record["outputs"])
        group = {Operation.WRAPPING: 2, Operation.DENSE: 4, Operation.DEPTHWISE: 1}[operation]
        inputs = int(record["kernel"]) ** 2 * (1 if group == 1 else depths[index - record["back"]])
        own, weights = np.split(weights, [inputs * outputs])
        factors, words = np.split(words, [outputs * (6 if record["skip"] else 4 if operation else 1)])
        own = own.reshape(outputs // 16, -1, 16, group).transpose(1, 3, 0, 2).reshape(inputs, outputs)
        found.append(StoredLayer(record, own, (factors.view("<i4") if operation else factors).reshape(-1, outputs)))
    return found
