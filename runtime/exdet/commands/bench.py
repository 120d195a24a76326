"""`exdet bench`: how long each step of a frame takes on this device."""

import argparse
import json
import platform
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from exdet.abi import Step
from exdet.clutter import clutter
from exdet.commands.options import add_search_options, describe_search, frame_size
from exdet.detector import Detector, load
from exdet.frames import as_frame
from exdet.images import opencv, read_image
from exdet.scanner import Scanner
from exdet.text import printable
from exdet.workspace import Workspace

_SECONDS = 0.5  # for the steps, and again for whole calls
_LEAST_RUNS = 3


def configure(parser: argparse.ArgumentParser) -> None:
    add_search_options(parser)
    parser.add_argument("picture", nargs="?", type=Path, help="a typical frame (default: generated clutter)")
    parser.add_argument("--size", type=frame_size, metavar="WxH", help="default: the picture's own, or 640x480")
    parser.add_argument("--threads", type=int, default=1, metavar="N", help="how many share a frame (default: 1)")
    parser.add_argument("--json", action="store_true", help="print the same figures as JSON")


def run(args: argparse.Namespace) -> None:
    detector, frame = load(args.model), _frame(args.picture, args.size)

    def whole_call() -> list[float]:
        start = time.perf_counter()
        detector(frame, args.min_size, args.max_size, args.threshold, threads=args.threads)
        return [time.perf_counter() - start]

    (total,) = _median_ms(whole_call)
    steps, proposals = _steps(detector, frame, args)
    height, width = frame.shape[:2]
    if args.json:
        facts = {"width": width, "height": height, "threads": args.threads, "candidates": proposals}
        print(json.dumps({**facts, "frame_ms": total, "step_ms": steps}))
        return
    source = printable(args.picture) if args.picture else "generated clutter"
    threads = f"{args.threads} thread{'s' * (args.threads > 1)}"
    print(f"{source}, {width}x{height}, {threads} on {platform.machine()}; {describe_search(detector, args)}")
    for name, ms in steps.items():
        print(f"{name:<12}{ms:9.2f} ms" + (f"  for {proposals} proposals" if name == "exemplars" else ""))
    print(f"{'whole call':<12}{total:9.2f} ms  {1000 / total:.1f} frames a second")
    if not args.picture:
        print("The focus and exemplar steps depend on the scene: give a picture from your camera for a truer figure.")


def _frame(picture: Path | None, size: tuple[int, int] | None) -> np.ndarray:
    if picture is None:
        return clutter(0, *(size or (640, 480)))
    frame = read_image(picture)
    return opencv().resize(frame, size, interpolation=opencv().INTER_AREA) if size else frame


def _steps(detector: Detector, frame: np.ndarray, args: argparse.Namespace) -> tuple[dict[str, float], int]:
    """Each step's time, and the number of proposals."""
    scanner, search = Scanner(), detector.search(args.min_size, args.max_size, args.threshold, args.threads)

    def step_by_step() -> list[float]:
        scanner.begin(detector.model, as_frame(frame, "bgr"), *search)
        times = [time.perf_counter()]
        for step in Step:
            scanner.work(step)
            times.append(time.perf_counter())
        return np.diff(times).tolist()

    steps = dict(zip((step.name.lower() for step in Step), _median_ms(step_by_step), strict=True))
    return steps, sum(len(part.proposals) for part in Workspace(scanner.space).parts)


def _median_ms(measure: Callable[[], list[float]]) -> list[float]:
    measure()  # the first run allocates
    runs: list[list[float]] = []
    deadline = time.perf_counter() + _SECONDS
    while len(runs) < _LEAST_RUNS or time.perf_counter() < deadline:
        runs.append(measure())
    return np.round(1000 * np.median(runs, axis=0), 4).tolist()
