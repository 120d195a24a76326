"""SFEC's edge maps, and the constants of its distance."""

import numpy as np

from exdet.model import Model
from exdet_trainer.kernels import kernels


def edge_maps(model: Model, patches: np.ndarray) -> np.ndarray:
    """(samples, pixels, 2): the nearness and the direction of each pixel's nearest edge, as the runtime finds them."""
    maps = np.empty((len(patches), model.header["edge_pixels"], 2), np.uint8)
    scratch = np.empty(kernels().scratch_bytes(model.content), np.uint8)
    kernels().map_edges(model.content, patches, len(patches), scratch, maps)
    return maps
