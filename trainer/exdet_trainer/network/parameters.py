"""A network's weights and biases in one flat array, as the kernels and the optimiser want them."""

import numpy as np

from exdet_export.network import Network


def aligned_zeros(count: int) -> np.ndarray:
    """float32, from the start of a cache line: a wide vector that straddles two takes twice as long."""
    room = np.zeros(count + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][:count]


class Parameters:
    """`network` is a view of `flat`. After changing a layer, `transpose` it for the next backward pass."""

    def __init__(self, network: Network) -> None:
        self._parts = [part for pair in zip(network.weights, network.biases, strict=True) for part in pair]
        self.offsets = np.cumsum([0, *(part.size for part in self._parts)]).tolist()
        self.layers = network.layers
        self.flat, self.transposed = self.zeros(), self.zeros()
        self.flat[:] = np.concatenate([part.ravel() for part in self._parts])
        self.network = self.viewed(self.flat)
        self.transpose_all()

    def zeros(self) -> np.ndarray:
        return aligned_zeros(self.offsets[-1])

    def parts(self, flat: np.ndarray) -> list[np.ndarray]:
        """Any array of this layout, such as the gradients, as each layer's weights and then its biases."""
        return [
            flat[at : at + part.size].reshape(part.shape) for at, part in zip(self.offsets, self._parts, strict=False)
        ]

    def viewed(self, flat: np.ndarray) -> Network:
        parts = self.parts(flat)
        return Network(self.layers, parts[::2], parts[1::2])

    def transpose_all(self) -> None:
        for index in range(len(self.layers)):
            self.transpose(index)

    def transpose(self, index: int) -> None:
        weights = self.network.weights[index]
        self.transposed[self.offsets[2 * index] :][: weights.size].reshape(weights.shape[::-1])[:] = weights.T
