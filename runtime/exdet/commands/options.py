"""Arguments that several subcommands share."""

import argparse
import re

from exdet.detector import Detector
from exdet.images import SIZE_LIMITS, is_too_large


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="an .exd file, or a built-in model: person, pedestrian, face or car"
    )


def add_search_options(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("--min-size", type=int, metavar="PX", help="the least object height to search for")
    parser.add_argument("--max-size", type=int, metavar="PX", help="the greatest (default: any)")
    parser.add_argument("--threshold", type=float, metavar="T", help="the least confidence to report, from 0 to 1")


def add_force_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace files that are not exdet's own earlier output")


def frame_size(text: str) -> tuple[int, int]:
    """An argument's type: WxH."""
    if not (match := re.fullmatch(r"([1-9]\d{0,8})[xX]([1-9]\d{0,8})", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a width and a height, such as 640x480")
    width, height = int(match[1]), int(match[2])
    if is_too_large(width, height):
        raise argparse.ArgumentTypeError(f"{text} is too large; the most is {SIZE_LIMITS}")
    return width, height


def describe_search(detector: Detector, args: argparse.Namespace) -> str:
    """Also refuses options that are out of range, before any work."""
    given = detector.search(args.min_size, args.max_size, args.threshold)[0]
    parts, searches = [Detector(part) for part in detector.model.parts], []
    for part in parts:
        low = max(given or part.min_size, part.finest_size)
        heights = f"{low} to {args.max_size} px tall" if args.max_size else f"{low} px tall or more"
        objects = ", ".join(part.class_names) if len(parts) > 1 else "objects"
        searches.append(f"{objects} {heights}{'' if given else sizes_note(part)}")
    threshold = detector.threshold if args.threshold is None else args.threshold
    return f"searching for {'; '.join(searches)}, at confidence {threshold:.2f} or more"


def sizes_note(detector: Detector) -> str:
    """What follows a default size, if that depends on the frame."""
    sides = detector.model["frame_side"].tolist()
    return f" in a frame of {sides[0] ** 2 / 1e6:.2g} megapixels, and in proportion in others" if sides else ""
