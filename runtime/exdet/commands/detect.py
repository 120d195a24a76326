"""`exdet detect`: find objects in pictures, folders or videos."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path

import numpy as np

from exdet.commands.options import add_force_option, add_search_options, describe_search
from exdet.console import stop_with_the_reader
from exdet.detector import Detector, load
from exdet.errors import ExdetError, WriteError
from exdet.files import replacing, require_replaceable, writing
from exdet.images import read_image
from exdet.parallel import Map, core_count, ordered_map
from exdet.results.drawings import Drawings
from exdet.results.inputs import Input, find_inputs
from exdet.results.labels import Labels
from exdet.results.printing import (
    DETECTION_COLUMNS,
    TOTAL_COLUMNS,
    Csv,
    JsonLines,
    Printer,
    Result,
    Table,
    Totals,
    is_own_csv,
)
from exdet.sources.video import quiet_opencv
from exdet.text import printable
from exdet.tracking.geometry import Line
from exdet.tracking.video import TrackedFrame, Tracking, checked_line


def configure(parser: argparse.ArgumentParser) -> None:
    add_search_options(parser)
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="pictures, folders of them, or videos")
    form = parser.add_mutually_exclusive_group().add_argument
    form("--json", action="store_true", help="print one line of JSON for each picture or frame")
    form("--csv", nargs="?", const="-", metavar="FILE.csv", help="print CSV, or write it to a file for a spreadsheet")
    add = parser.add_argument
    add("--totals", action="store_true", help="give each file's counts by class instead of its boxes")
    add("--draw", metavar="PATH", help="draw the boxes: in out.jpg, in out.mp4, or in a folder of copies")
    add("--save-labels", type=Path, metavar="DIR", help="write pictures and LabelMe files, to correct and train on")
    add_force_option(parser)
    add = parser.add_argument_group("videos").add_argument
    add(
        "--line",
        action="append",
        default=[],
        metavar="[NAME=]X,Y,X,Y",
        help="count the objects that cross a line, given in fractions of the picture: gate=0.5,0,0.5,1",
    )
    add("--every", type=int, default=1, metavar="N", help="look at only one frame in N")


def run(args: argparse.Namespace) -> None:
    detector = load(args.model)
    search = describe_search(detector, args)
    quiet_opencv()  # if it is missing, say so once and not for each file
    job = _Job(detector, args)
    if not _written(args):
        stop_with_the_reader()
    with _printer(args, detector.class_names) as printer, ordered_map(core_count()) as map_:
        _say(search, *job.notes)
        job.process(printer, map_)
        if not job.pictures + job.frames:  # an earlier CSV file then stays
            job.raise_any_error()
    _say(*job.summary())
    job.raise_any_error()


class _Job:
    """An input that cannot be read does not stop the others; an output that cannot be written does."""

    def __init__(self, detector: Detector, args: argparse.Namespace) -> None:
        self._detector, self._args, self._lines = detector, args, _lines(args.line)
        self._search = args.min_size, args.max_size, args.threshold
        self.inputs, self.notes = find_inputs(args.inputs, _written(args))
        if args.every < 1:
            raise ExdetError(f"--every is {args.every}; it must be 1 or more")
        if (self._lines or args.every > 1) and not any(each.is_video for each in self.inputs):
            raise ExdetError("--line and --every are for videos, and there is none among the inputs")
        if args.draw and args.save_labels and Path(args.draw).resolve().is_relative_to(args.save_labels.resolve()):
            raise ExdetError(f"the drawings would be among the photos to train on; draw outside {args.save_labels}")
        self._labels = Labels(args.save_labels, self.inputs, force=args.force) if args.save_labels else None
        self.inputs = self._labels.inputs if self._labels else self.inputs
        self._drawings = Drawings(args.draw, self.inputs, force=args.force) if args.draw else None
        self._errors: list[ExdetError] = []
        self.pictures = self.frames = 0
        self._found: Counter[str] = Counter()  # in pictures
        self._videos: list[tuple[Totals, int]] = []  # with their frames

    def process(self, printer: Printer, map_: Map) -> None:
        for are_videos, inputs in groupby(self.inputs, lambda each: each.is_video):
            if are_videos:
                for video in inputs:
                    self._video(video, printer, map_)
            else:
                for result in map_(self._picture, inputs):
                    self._report_picture(result, printer)

    def summary(self) -> Iterator[str]:
        if self.pictures:
            yield f"{self._found.total()} found in {_counted(self.pictures, 'picture')}{_by_class(self._found)}"
        for totals, frames in self._videos:
            objects = _counted(totals.objects.total(), "object")
            yield f"{objects} tracked in {_counted(frames, 'frame')} of {totals.path}{_by_class(totals.objects)}"
            for way in dict.fromkeys((line, direction) for _, line, direction, _ in totals.rows() if line):
                crossed = Counter({label: count for label, *its_way, count in totals.rows() if tuple(its_way) == way})
                yield f"  {crossed.total()} crossed {way[0]} {way[1]}{_by_class(crossed)}"
        yield from (f"wrote {place}" for place in _written(self._args))

    def raise_any_error(self) -> None:
        if self._errors:
            count = f"{len(self._errors)} of {len(self.inputs)} files could not be read"
            raise self._errors[0] if len(self.inputs) == 1 else ExdetError(count)

    def _picture(self, source: Input) -> Result | ExdetError:
        try:
            image = read_image(source.path)
        except ExdetError as error:
            return error
        try:
            found = self._detector(image, *self._search)
        except ExdetError as error:
            return ExdetError(f"{source.path}: {error}")
        for output in (self._drawings, self._labels):
            if output:
                output.save_picture(source, image, found)
        return Result(source.path, found)

    def _report_picture(self, result: Result | ExdetError, printer: Printer) -> None:
        if isinstance(result, ExdetError):
            self._pass_over(result)
            return
        self.pictures += 1
        self._found.update(result.found.labels)
        if self._args.totals:
            printer.totals(Totals(result.path, self._detector.class_names, Counter(result.found.labels)))
        else:
            printer.detections(result)

    def _video(self, source: Input, printer: Printer, map_: Map) -> None:
        def save(frame: TrackedFrame) -> tuple[TrackedFrame, np.ndarray | None]:
            if self._labels:
                self._labels.save_frame(source, frame)
            return frame, self._drawings.save_frame(source, frame) if self._drawings else None

        frames, add_to_video = 0, None
        with ExitStack() as stack:
            try:
                tracking = Tracking(
                    self._detector, source.path, *self._search, lines=self._lines, every=self._args.every
                )
                for frame, drawn in (map_ if self._labels or self._drawings else map)(save, tracking):
                    if self._drawings and not frames:
                        add_to_video = stack.enter_context(self._drawings.video(tracking.rate))
                    if add_to_video:
                        add_to_video(drawn)
                    if not self._args.totals:
                        printer.detections(Result(source.path, frame.found, frame.number, frame.seconds))
                    frames += 1
            except WriteError:
                raise
            except ExdetError as error:  # what a damaged video gave until then is kept
                self._pass_over(error)
        if frames:
            totals = Totals(source.path, self._detector.class_names, tracking.objects, self._lines, tracking.crossings)
            self._videos.append((totals, frames))
            self.frames += frames
            if self._args.totals:
                printer.totals(totals)

    def _pass_over(self, error: ExdetError) -> None:
        self._errors.append(error)
        if len(self.inputs) > 1:
            _say(f"exdet: {error}")


@contextmanager
def _printer(args: argparse.Namespace, class_names: Sequence[str]) -> Iterator[Printer]:
    columns = TOTAL_COLUMNS if args.totals else DETECTION_COLUMNS
    if args.csv is None:
        yield JsonLines() if args.json else Table(class_names)
    elif args.csv == "-":
        if reconfigure := getattr(sys.stdout, "reconfigure", None):
            reconfigure(encoding="utf-8")
        yield Csv(sys.stdout, columns)
    else:
        path = Path(args.csv)
        if path.suffix.lower() != ".csv":
            raise ExdetError(f"--csv would write to {path}: give a name that ends in .csv, or put --csv last to print")
        require_replaceable(path, is_own_csv, force=args.force)
        # Excel takes a file for UTF-8 only if it starts with the byte order mark.
        with replacing(path) as partial, writing(path), partial.open("w", encoding="utf-8-sig", newline="") as file:
            yield Csv(file, columns)


def _written(args: argparse.Namespace) -> list[Path]:
    return [Path(place) for place in (args.draw, args.save_labels, args.csv) if place and place != "-"]


def _lines(texts: Sequence[str]) -> dict[str, Line]:
    lines: dict[str, Line] = {}
    for number, text in enumerate(texts, 1):
        name, _, numbers = text.rpartition("=")
        name = name or ("line" if len(texts) == 1 else f"line {number}")
        try:
            x0, y0, x1, y1 = map(float, numbers.replace(",", " ").split())
        except ValueError:
            raise ExdetError(f"--line {text} is not four numbers, as in 0.5,0,0.5,1 or gate=0.5,0,0.5,1") from None
        if name in lines:
            raise ExdetError(f"two lines are called {name!r}; rename one")
        lines[name] = checked_line(name, [(x0, y0), (x1, y1)])
    return lines


def _say(*messages: str) -> None:
    for message in messages:
        print(printable(message), file=sys.stderr)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _by_class(counts: Counter[str]) -> str:
    return ": " + ", ".join(f"{label} {count}" for label, count in (+counts).most_common()) if counts.total() else ""
