"""Detections and totals as a table, as lines of JSON, or as CSV."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TextIO

from exdet.detections import Detections
from exdet.text import printable
from exdet.tracking.geometry import Line
from exdet.tracking.lines import directions

DETECTION_COLUMNS = "file frame seconds track_id class confidence left top right bottom exemplar_id".split()  # noqa: SIM905
TOTAL_COLUMNS = ["file", "class", "line", "direction", "count"]
# What starts a formula: in a cell, or after a semicolon, at which much of Europe's spreadsheets start a new one.
_FORMULA = re.compile(r'(^|;)(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])')
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")  # not odd spaces, which macOS puts in screenshots' names


class Result(NamedTuple):
    path: Path
    found: Detections
    frame: int | None = None
    seconds: float | None = None

    def rows(self) -> Iterator[tuple[str, float, list[float], int, int | None]]:
        """Class, confidence, box, exemplar and track."""
        found = self.found
        tracks = [None] * len(found) if found.track_id is None else [each or None for each in found.track_id.tolist()]
        columns = found.confidence.tolist(), found.xyxy.tolist(), found.exemplar_id.tolist()
        return zip(found.labels, *columns, tracks, strict=True)


@dataclass(frozen=True)
class Totals:
    path: Path
    class_names: Sequence[str]
    objects: Counter[str]  # a picture's detections, or a video's tracks
    lines: Mapping[str, Line] = field(default_factory=dict)
    crossings: Counter[tuple[str, str, str]] = field(default_factory=Counter)

    def rows(self) -> Iterator[tuple[str, str | None, str | None, int]]:
        """Class, line, direction and count, with the zeros."""
        for label in self.class_names:
            yield label, None, None, self.objects[label]
            for name, line in self.lines.items():
                yield from ((label, name, way, self.crossings[name, label, way]) for way in directions(line))


class Printer(Protocol):
    def detections(self, result: Result) -> None: ...

    def totals(self, totals: Totals) -> None: ...


class Table:
    _ROW = "{} {:>10} {:>7} {:>7} {:>7} {:>7} {:>8}  {}"

    def __init__(self, class_names: Sequence[str]) -> None:
        self._width, self._has_heading = max(map(len, ["class", *class_names])), False

    def detections(self, result: Result) -> None:
        where = printable(result.path) + ("" if result.frame is None else f" frame {result.frame}")
        heading = "class", "confidence", "left", "top", "right", "bottom", "exemplar", "file"
        for label, confidence, box, exemplar, track in result.rows():
            edges, place = (f"{edge:.0f}" for edge in box), f"{where} track {track}" if track else where
            self._print(self._ROW, heading, (label, f"{confidence:.3f}", *edges, exemplar, place))

    def totals(self, totals: Totals) -> None:
        for label, line, direction, count in totals.rows():
            where = f"{totals.path}, crossing {line} {direction}" if line else totals.path
            self._print("{} {:>7}  {}", ("class", "count", "file"), (label, count, printable(where)))

    def _print(self, form: str, heading: tuple[Any, ...], row: tuple[Any, ...]) -> None:
        for label, *cells in [row] if self._has_heading else [heading, row]:
            print(form.format(label.ljust(self._width), *cells))
        self._has_heading = True


class JsonLines:
    def detections(self, result: Result) -> None:
        in_video = result.frame is not None
        detections = [
            {"class": label, "confidence": round(confidence, 7), "xyxy": box, "exemplar_id": exemplar}
            | ({"track_id": track} if in_video else {})
            for label, confidence, box, exemplar, track in result.rows()
        ]
        when = {"frame": result.frame, "seconds": round(result.seconds or 0, 3)} if in_video else {}
        print(json.dumps({"file": str(result.path), **when, "detections": detections}))

    def totals(self, totals: Totals) -> None:
        objects = {label: count for label, line, _, count in totals.rows() if line is None}
        crossings = [dict(zip(TOTAL_COLUMNS[1:], row, strict=True)) for row in totals.rows() if row[1] is not None]
        print(
            json.dumps({"file": str(totals.path), "objects": objects} | ({"crossings": crossings} if crossings else {}))
        )


class Csv:
    def __init__(self, stream: TextIO, columns: Sequence[str]) -> None:
        self._writer = csv.writer(stream, lineterminator="\n")
        self._writer.writerow(columns)

    def detections(self, result: Result) -> None:
        start = _as_text(result.path), result.frame, None if result.seconds is None else round(result.seconds, 3)
        self._writer.writerows(
            (*start, track, _as_text(label), round(confidence, 4), *(round(edge, 2) for edge in box), exemplar)
            for label, confidence, box, exemplar, track in result.rows()
        )

    def totals(self, totals: Totals) -> None:
        self._writer.writerows(
            (_as_text(totals.path), _as_text(label), _as_text(line or ""), direction, count)
            for label, line, direction, count in totals.rows()
        )


def is_own_csv(path: Path) -> bool:
    """By its heading. One that Excel has saved since has other line ends."""
    with path.open("rb") as file:
        heading = file.readline(1000)
    return any(
        heading == f"{','.join(columns)}\n".encode("utf-8-sig") for columns in (DETECTION_COLUMNS, TOTAL_COLUMNS)
    )


def _as_text(name: object) -> str:
    """A cell that no spreadsheet takes for a formula."""
    return _FORMULA.sub(r"\1'", _CONTROLS.sub(lambda found: printable(found[0]), str(name)))
