"""`exdet check`: what training would see, without training."""

import argparse
from pathlib import Path

import numpy as np

from exdet.commands.options import add_force_option
from exdet.errors import ExdetError
from exdet.files import require_replaceable
from exdet.images import write_image
from exdet.outputs import is_contact_sheet
from exdet.text import printable
from exdet_trainer.channels.framing import Framing
from exdet_trainer.data import Dataset, add_data_arguments, load_dataset
from exdet_trainer.data.checking.contact_sheet import contact_sheet
from exdet_trainer.data.labels.own_output import CONTACT_SHEET_NAME
from exdet_trainer.data.wording import table
from exdet_trainer.design.shapes import are_crops
from exdet_trainer.evaluation.reach import Reach

SHEET_SUFFIXES = (".jpg", ".jpeg", ".png")


def configure(parser: argparse.ArgumentParser) -> None:
    add_data_arguments(parser)
    parser.add_argument("--test", action="store_true", help="check the photos that `eval` would use, not `train`")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path(CONTACT_SHEET_NAME),
        metavar="PICTURE",
        help="where to draw a sample of the photos with their boxes (default: %(default)s)",
    )
    add_force_option(parser)


def run(args: argparse.Namespace) -> None:
    if args.output.suffix.lower() not in SHEET_SUFFIXES:
        raise ExdetError(printable(f"{args.output} is not a picture's name: end it in .jpg or .png"))
    require_replaceable(args.output, is_contact_sheet, force=args.force)
    dataset = load_dataset(
        args.data, purpose="test" if args.test else "train", negatives=args.negatives, exif=args.exif
    )
    dataset.protect(args.output)
    print(dataset.summary(most_problems=None))
    if dataset.class_names:
        print(f"\n{_classes(dataset)}\n")
    if dataset.class_names and not are_crops(dataset.photos):
        print(*_reach(dataset), sep="\n")
    if dataset.photos:
        sizes = sorted({(photo.width, photo.height) for photo in dataset.photos}, key=lambda size: size[0] * size[1])
        print("Photo sizes:", " to ".join(f"{w}x{h}" for w, h in dict.fromkeys((sizes[0], sizes[-1]))))
        write_image(args.output, contact_sheet(dataset), kind="sheet")
        print(printable(f"Contact sheet: {args.output}"))


def _classes(dataset: Dataset) -> str:
    boxes, class_ids, ignore = (
        np.concatenate([getattr(photo, column) for photo in dataset.photos])
        for column in ("boxes", "class_ids", "ignore")
    )
    photo_ids = np.repeat(np.arange(len(dataset.photos)), [len(photo.boxes) for photo in dataset.photos])
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    rows = [["class", "objects", "ignored", "photos", "height: least/median/most", "width over height"]]
    for class_id, name in enumerate(dataset.class_names):
        own = (class_ids == class_id) & ~ignore
        counts = own.sum(), np.sum((class_ids == class_id) & ignore), len(np.unique(photo_ids[own]))
        rows.append([name, *map(str, counts), _range(heights[own], 0), _range(widths[own] / heights[own], 2)])
    return table(rows)


def _reach(dataset: Dataset) -> list[str]:
    """That of the learned channels. Training takes the cascade only where it reaches nearly all objects."""
    framing = Framing.of(dataset.photos, resolution=None, min_size=None)
    reach = Reach(framing.min_size, framing.photo_side, framing.photo_side / framing.resolution)
    search = f"Learned channels would search from {reach.heights(dataset.photos)} tall"
    warnings = reach.warnings(dataset.photos, dataset.class_names)
    return [f"{search}, at resolution {framing.resolution:.0f}.", *(warnings or ["Every object is within reach."])]


def _range(values: np.ndarray, decimals: int) -> str:
    return " / ".join(f"{value:.{decimals}f}" for value in np.percentile(values, [0, 50, 100]))
