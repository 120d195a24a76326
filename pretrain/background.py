"""The base's general background, from the photos that it learned from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from exdet_export.network import Network, strides
from exdet_trainer.channels.background import SCENE_SIDE, Background
from exdet_trainer.channels.mosaics import Source, Variation, fill_varied_inputs, make_mosaic
from exdet_trainer.network.parameters import Parameters
from exdet_trainer.network.tensors import Tensors

SCENES = 1000
STRIDE = 4  # in positions; the head's finest, so that all of the head sees the scenes
STEP = 0.6  # of rounding, in the tensor's standard deviations
VARIATION, ZOOM = Variation(zoom=0.2, mosaic=0), 0.8  # so that a scene shows most of its photo


def background_of(network: Network, sources: Sequence[Source], classes: int, rng: np.random.Generator) -> Background:
    steps = strides(network.layers)
    depth = steps.index(2 * STRIDE) - 2  # the last block before the one that gets coarser
    tensors, found = Tensors(Parameters(network), 1, SCENE_SIDE // 2 + 1, SCENE_SIDE // 2 + 1), []
    holds = np.zeros((SCENES, classes), bool)
    for own, index in zip(holds, rng.choice(len(sources), SCENES, replace=len(sources) < SCENES), strict=True):
        mosaic = make_mosaic([replace(sources[index], zoom=ZOOM * sources[index].zoom)], SCENE_SIDE + 2, VARIATION, rng)
        fill_varied_inputs(tensors.values[0][0], mosaic.image, rng)
        tensors.forward()
        found.append(tensors.values[depth][0].copy())
        own[mosaic.class_ids] = True
    values = np.array(found)
    mean = values.mean(axis=(0, 1, 2))
    values -= mean
    directions = np.linalg.eigh(np.cov(values.reshape(-1, len(mean)).T))[1]
    step = STEP * values.std()
    levels = np.clip(np.rint(values @ directions / step), -127, 127).astype(np.int8)
    return Background(
        depth, np.moveaxis(levels, 3, 0).copy(), np.vstack([step * directions.T, mean]).astype(np.float32), holds
    )
