"""Check the learned channels' sections of a model whose header is valid."""

import numpy as np

from exdet.kernels.language import Bytes, as_type, kernel, local
from exdet.kernels.network.layers import factor_words, layer_is_valid, weight_count, weights_fit
from exdet.kernels.records import (
    CHANNEL_FACTORS,
    CHANNEL_LAYERS,
    CHANNEL_WEIGHTS,
    CHANNELS,
    header_of,
    tagged,
    tagged_items,
    within,
)
from exdet.layout import BOX_OUTPUTS, LAYER, LEARNED_CHANNELS, MAX_CHANNEL_LAYERS, PATCH_DEPTH
from exdet.rules import COARSEST_STEP, FINEST_STEP, SOFT_PROPOSALS

_TENSORS = MAX_CHANNEL_LAYERS + 1
_MOST_PRODUCTS = 1 << 17  # for each position of the input; without a limit, a small file could stall a frame


@kernel
def channels_are_valid(model: Bytes, with_weights: bool) -> bool:
    header, count = header_of(model), tagged_items(model, CHANNEL_LAYERS)
    if tagged_items(model, CHANNELS) != 1 or header.windows or header.cascade_stages or count > MAX_CHANNEL_LAYERS:
        return False
    own, layers = as_type(tagged(model, CHANNELS), LEARNED_CHANNELS)[0], as_type(tagged(model, CHANNEL_LAYERS), LAYER)
    all_weights, depths, halvings = tagged(model, CHANNEL_WEIGHTS), local(np.int16, _TENSORS), local(np.int8, _TENSORS)
    depths[0], halvings[0] = PATCH_DEPTH, 0
    weights = words = products = 0
    for index in range(count):
        layer, source = layers[index], index - layers[index].back
        if not (within(source, min(index, 1), index) and layer.skip <= index and layer_is_valid(layer, depths[source])):
            return False
        depths[index + 1], halvings[index + 1] = layer.outputs, halvings[source] + layer.stride - 1
        size, is_output = weight_count(layer, depths[source]), index >= count - own.levels
        valid = (
            (layer.operation > 0)
            # Every layer after the first is centred, so a tensor of twice the stride has half the positions.
            & (layer.kernel == 2 * layer.padding + 1 if index else layer.kernel == 2 and layer.stride == 1)
            & (halvings[index + 1] <= 5)
            & (not layer.skip or depths[layer.skip] == layer.outputs)
            & (not layer.skip or within(halvings[layer.skip] - halvings[index + 1], 0, 1))
            & (not is_output or layer.outputs >= BOX_OUTPUTS + header.classes)
            & (weights + size <= tagged_items(model, CHANNEL_WEIGHTS))
        )
        if not valid or (
            with_weights and not weights_fit(layer, as_type(all_weights + weights, np.int8), depths[source])
        ):
            return False
        weights, words, products = (
            weights + size,
            words + factor_words(layer),
            products + (size >> 2 * halvings[index + 1]),
        )
    return (
        (weights == tagged_items(model, CHANNEL_WEIGHTS))
        & (words == tagged_items(model, CHANNEL_FACTORS))
        & (products <= _MOST_PRODUCTS)
        & within(own.levels, 1, min(count, 8))
        & within(own.step, FINEST_STEP, COARSEST_STEP)
        & within(own.proposals, 1, SOFT_PROPOSALS)
    )
