"""The functions of the trainer's compiled library."""

from exdet_trainer.kernels.batches import (
    cut_patches,
    describe_patches,
    map_edges,
    measure_regions,
    score_descriptors,
    scratch_bytes,
)
from exdet_trainer.kernels.histograms import sum_by_bin
from exdet_trainer.kernels.network.passes import run_backward, run_forward

EXPORTS = (
    scratch_bytes,
    cut_patches,
    describe_patches,
    map_edges,
    measure_regions,
    score_descriptors,
    sum_by_bin,
    run_forward,
    run_backward,
)
