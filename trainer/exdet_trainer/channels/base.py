"""The base: pretrained learned channels, from which a user's start. `pretrain/` builds it, and its card says how."""

import io
import json
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from exdet.files import write_atomically
from exdet_export.network import Layer, Network, strides
from exdet_trainer.channels.background import Background
from exdet_trainer.channels.mosaics import fill_inputs
from exdet_trainer.network.parameters import Parameters
from exdet_trainer.network.tensors import Tensors

SHIPPED = Path(__file__).with_name("base.npz")
EMBEDDING_STRIDE = 16  # in positions
_BACKGROUND = "levels", "basis", "holds"


@dataclass(frozen=True, eq=False)
class Base:
    network: Network  # its head has an output for each of `class_names`, then one for any object
    class_names: list[str]
    background: Background
    terms: str  # its data, their terms, and what it started from

    @classmethod
    @cache
    def load(cls, path: Path = SHIPPED) -> "Base":
        with np.load(path) as stored:
            about = json.loads(str(stored["about"]))
            layers = tuple(Layer(**fields) for fields in about["layers"])
            weights, biases = (
                [stored[f"{name}{index}"].astype(np.float32) for index in range(len(layers))]
                for name in ("weights", "biases")
            )
            background = Background(about["background_depth"], *(stored[name] for name in _BACKGROUND))
        return cls(Network(layers, weights, biases), about["class_names"], background, about["terms"])

    def embed(self, pictures: np.ndarray) -> np.ndarray:
        """What its trunk makes of small grey squares, as (count, rows, columns, channels)."""
        network, positions = self.network, pictures.shape[1] // 2
        depth = strides(network.layers).index(EMBEDDING_STRIDE) - 2  # the last block before the one that gets there
        trunk = Parameters(Network(network.layers[:depth], network.weights[:depth], network.biases[:depth]))
        tensors, found = Tensors(trunk, 1, positions, positions), []
        for picture in pictures:
            fill_inputs(tensors.values[0][0], np.dstack([picture] * 3))
            tensors.forward()
            found.append(tensors.values[-1][0].copy())
        return np.array(found)

    def save(self, path: Path) -> None:
        about = {"layers": list(map(asdict, self.network.layers)), "class_names": self.class_names, "terms": self.terms}
        arrays: dict[str, Any] = {name: getattr(self.background, name) for name in _BACKGROUND}
        arrays["about"] = np.array(json.dumps(about | {"background_depth": self.background.depth}))
        for index, (weights, biases) in enumerate(zip(self.network.weights, self.network.biases, strict=True)):
            arrays |= {f"weights{index}": weights.astype(np.float16), f"biases{index}": biases}
        content = io.BytesIO()
        np.savez_compressed(content, **arrays)
        write_atomically(path, content.getvalue())
