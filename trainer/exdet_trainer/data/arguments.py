"""The arguments shared by the commands that read labelled photos."""

import argparse
from pathlib import Path

from exdet_trainer.data.checking.orientation import EXIF_CHOICES


def add_data_arguments(parser: argparse.ArgumentParser, *, required: bool = True, negatives: bool = True) -> None:
    """Add `data`, `negatives` and `exif`, which `load_dataset` takes as they are."""
    parser.add_argument(
        "data",
        nargs="+" if required else "*",
        type=Path,
        metavar="DATA",
        help="a folder of labelled photos, or a label file; the format is recognised, and several combine",
    )
    if negatives:
        parser.add_argument(
            "--negatives",
            nargs="+",
            action="extend",
            default=[],
            type=Path,
            metavar="PATH",
            help="photos, videos, folders or lists of them, that hold none of the objects",
        )
    parser.add_argument(
        "--exif",
        choices=EXIF_CHOICES,
        default="auto",
        help="whether the boxes were drawn with EXIF rotation applied (default: auto, which asks the labels)",
    )
