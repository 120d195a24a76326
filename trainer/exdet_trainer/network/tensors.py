"""One thread's tensors for a network, and the tables of offsets by which the kernels walk them."""

import numpy as np

from exdet_export.network import Layer, borders, depths, extents, strides
from exdet_trainer.kernels import kernels
from exdet_trainer.kernels.network.records import BLOCK, LAYER
from exdet_trainer.network.parameters import Parameters, aligned_zeros


class Tensors:
    """`values[i]` and `gradients[i]` are tensor i, as (count, rows, columns, channels).

    Fill `values[0]` and run `forward`; then set the outputs' `gradients` and run `backward`.
    The first `frozen` layers do not learn. The first `skipped` do not even run: fill `values[skipped]` instead.
    """

    def __init__(
        self, parameters: Parameters, count: int, height: int, width: int, frozen: int = 0, skipped: int = 0
    ) -> None:
        layers, self._parameters = parameters.layers, parameters
        self._frozen, self._skipped = max(frozen, skipped), skipped
        self._borders, self._strides = borders(layers), strides(layers)
        self._shapes = [
            (count, rows + 2 * border, columns + 2 * border, depth)
            for rows, columns, depth, border in zip(
                extents(layers, height), extents(layers, width), depths(layers), self._borders, strict=True
            )
        ]
        self._starts = np.cumsum([0, *(-(-np.prod(shape) // BLOCK) * BLOCK for shape in self._shapes)]).tolist()
        self._values, self._gradients = aligned_zeros(self._starts[-1]), aligned_zeros(self._starts[-1])
        self.values, self.gradients = (
            [self._tensor(flat, index) for index in range(len(self._shapes))]
            for flat in (self._values, self._gradients)
        )
        self._tables: list[np.ndarray] = []
        self._records = np.array([self._record(index, layer) for index, layer in enumerate(layers)], LAYER)
        self._table = np.concatenate(self._tables).astype(np.int32)

    def forward(self) -> None:
        running = self._records[self._skipped :]
        kernels().run_forward(running, len(running), self._table, self._parameters.flat, self._values)

    def backward(self, of_parameters: np.ndarray) -> None:
        """Add the parameters' gradients to a flat array."""
        learning, parameters = self._records[self._frozen :], self._parameters
        kernels().run_backward(
            learning,
            len(learning),
            self._table,
            parameters.flat,
            parameters.transposed,
            self._values,
            self._gradients,
            of_parameters,
        )

    def windows(self, index: int, count: int, rng: np.random.Generator) -> np.ndarray:
        """What a layer sees at up to `count` random positions, as rows."""
        layer = self._parameters.layers[index]
        return self._values[rng.permutation(self._corners(index, layer))[:count, None] + self._taps(layer).ravel()]

    def _tensor(self, flat: np.ndarray, tensor: int) -> np.ndarray:
        shape, border = self._shapes[tensor], self._borders[tensor]
        padded = flat[self._starts[tensor] :][: np.prod(shape)].reshape(shape)
        return padded[:, border : shape[1] - border, border : shape[2] - border]

    def _places(self, tensor: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The offsets of these positions, in each picture. Those in the border are negative or past the end."""
        (count, height, width, depth), border = self._shapes[tensor], self._borders[tensor]
        lines = np.arange(count)[:, None] * height + rows + border
        return (self._starts[tensor] + (lines[..., None] * width + columns + border) * depth).ravel()

    def _positions(self, index: int) -> list[np.ndarray]:
        return [np.arange(size) for size in self.values[index + 1].shape[1:3]]

    def _corners(self, index: int, layer: Layer) -> np.ndarray:
        return self._places(layer.source, *(layer.stride * axis - layer.padding for axis in self._positions(index)))

    def _taps(self, layer: Layer) -> np.ndarray:
        """(kernel * kernel, inputs): the offsets from a window's corner."""
        _, _, width, depth = self._shapes[layer.source]
        steps = np.arange(layer.kernel)
        return (steps[:, None] * width + steps).reshape(-1, 1) * depth + np.arange(depth)

    def _product(self, *tables: np.ndarray) -> tuple[int, ...]:
        starts = sum(map(len, self._tables)) + np.cumsum([0, *map(len, tables[:-1])])
        self._tables += tables
        out_rows, out_blocks, _, a_terms, _ = tables
        return *starts.tolist(), len(out_rows), len(out_blocks), len(a_terms)

    def _record(self, index: int, layer: Layer) -> tuple[object, ...]:
        positions, channels = self._positions(index), np.arange(layer.outputs)
        places, corners = self._places(index + 1, *positions), self._corners(index, layer)
        taps = self._taps(layer)[:, 0] if layer.depthwise else self._taps(layer).ravel()
        weight_rows, blocks = np.arange(len(taps)) * layer.outputs, channels[::BLOCK]
        products = (
            self._product(places, blocks, corners, taps, weight_rows),
            self._product(weight_rows, blocks, taps, corners, places),
            self._product(corners, taps[::BLOCK], places, channels, channels * len(taps)),
        )
        skips_at = -1
        if layer.skip:
            coarser = self._strides[layer.skip] // self._strides[index + 1]
            skips_at = sum(map(len, self._tables))
            self._tables.append(self._places(layer.skip, *(axis // coarser for axis in positions)))
        offsets = self._parameters.offsets[2 * index : 2 * index + 2]
        return *products, *offsets, skips_at, layer.depthwise, layer.relu, layer.source > self._frozen
