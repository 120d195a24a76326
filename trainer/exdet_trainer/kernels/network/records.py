"""How a network is described to its kernels. Fields that end in `_at` are offsets into an array."""

import numpy as np

BLOCK = 16  # channels are computed this many at a time

# A matrix product, addressed through tables of offsets, serves a convolution and both of its gradients:
# out[out_rows[r] + out_blocks[j] + i] += the sum over t of a[a_rows[r] + a_terms[t]] * b[b_terms[t] + BLOCK j + i].
PRODUCT = np.dtype(
    [
        (name, "<i4")
        for name in ("out_rows_at", "out_blocks_at", "a_rows_at", "a_terms_at", "b_terms_at", "rows", "blocks", "terms")
    ]
)
LAYER = np.dtype(
    [
        ("forward", PRODUCT),
        ("of_weights", PRODUCT),
        ("of_inputs", PRODUCT),
        ("weights_at", "<i4"),
        ("biases_at", "<i4"),
        ("skips_at", "<i4"),  # the table of each position's place in the skip tensor; -1 for none
        ("depthwise", "<i4"),
        ("relu", "<i4"),
        ("passes_back", "<i4"),  # whether the layer that it reads is learning
    ]
)
