"""The trainer's own kernels, compiled and cached as the runtime's are."""

from exdet.native.library import Library, library

BINS = 64  # of a histogram


def kernels() -> Library:
    return library("exdet_trainer.kernels.entry")
