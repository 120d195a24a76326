"""Arguments that several subcommands share."""

import argparse

from exdet.detector import Detector


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="an .exd file, or a built-in model: person, face or car")


def add_search_options(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("--min-size", type=int, metavar="PX", help="the least object height to search for")
    parser.add_argument("--max-size", type=int, metavar="PX", help="the greatest (default: any)")
    parser.add_argument("--threshold", type=float, metavar="T", help="the least confidence to report, from 0 to 1")


def describe_search(detector: Detector, args: argparse.Namespace) -> str:
    low = max(args.min_size or detector.min_size, detector.finest_size)
    heights = f"{low} to {args.max_size} px tall" if args.max_size else f"{low} px tall or more"
    threshold = detector.threshold if args.threshold is None else args.threshold
    return f"searching for objects {heights}, at confidence {threshold:.2f} or more"
