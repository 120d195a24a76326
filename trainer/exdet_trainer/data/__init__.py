"""Labelled photos: reading them in any format, checking them, and splitting them."""

from exdet_trainer.data.arguments import add_data_arguments
from exdet_trainer.data.dataset import Dataset, Problem
from exdet_trainer.data.loading import load_dataset
from exdet_trainer.data.photo import Photo
from exdet_trainer.data.validation.split import split_validation

__all__ = ["Dataset", "Photo", "Problem", "add_data_arguments", "load_dataset", "split_validation"]
