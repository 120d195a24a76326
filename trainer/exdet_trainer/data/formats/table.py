"""CSV and TSV, a row for each box: with a header, or keras-retinanet's path, four edges and class."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.folder import is_media_name
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import (
    LabelError,
    Record,
    from_corner_and_size,
    from_edges,
    is_number,
    is_set,
    stated_size,
)

NAME, KIND, FILE_PER_PICTURE = "CSV", "table", False
DELIMITERS = ",;\t|"
HEADER_WITHIN = 30  # rows
HEADINGS = {  # in order of preference, lower case, with only letters and digits
    "picture": "filename file imagepath filepath path imagename image img imageid frame",
    "class": "class classname label labelname category categoryname name classid",
    "left": "xmin x1 left xtl bboxx x",
    "top": "ymin y1 top ytl bboxy y",
    "right": "xmax x2 right xbr",
    "bottom": "ymax y2 bottom ybr",
    "width": "bboxwidth boxwidth width w",  # of the picture, if right and bottom are there
    "height": "bboxheight boxheight height h",
    "picture width": "imagewidth imgwidth",
    "picture height": "imageheight imgheight",
    "ignore": "ignore iscrowd isgroupof difficult",
}
WITHOUT_HEADER = {"picture": 0, "left": 1, "top": 2, "right": 3, "bottom": 4, "class": 5}
EDGES, CORNER_AND_SIZE = ("left", "top", "right", "bottom"), ("left", "top", "width", "height")
Columns = dict[str, int]


def recognises(file: LabelFile, context: Context) -> bool:
    return _layout(file) is not None


def read(file: LabelFile, context: Context) -> Iterable[Record]:
    layout = _layout(file)
    assert layout is not None
    delimiter, start, header, columns = layout
    records: dict[str, Record] = {}
    for line, row in _rows(file, delimiter):
        if line < start or row == header or (row[0].startswith("#") and not is_media_name(row[0])):
            continue
        cells = {role: row[at] if at < len(row) else "" for role, at in columns.items()}
        name = cells["picture"]
        record = records.setdefault(name, Record((name,) if name else ()))
        with record.reading(f"line {line}"):
            if not name:
                raise LabelError("it names no picture")
            if any(row[len(header) or len(WITHOUT_HEADER) :]):
                raise LabelError("it has more cells than there are columns; quote cells that hold the separator")
            _add(record, cells)
    edges = (abs(edge) for record in records.values() for box in record.boxes for edge in box.corners)
    if max(edges, default=0) < 2:  # no usable box in pixels fits there
        for record in records.values():
            record.fractions = True
    return records.values()


def _add(record: Record, cells: dict[str, str]) -> None:
    has_edges = "right" in cells and "bottom" in cells
    record.size = stated_size(cells.get("picture width"), cells.get("picture height")) or (
        stated_size(cells.get("width"), cells.get("height")) if has_edges else None
    )
    values = [cells[role] for role in (EDGES if has_edges else CORNER_AND_SIZE)]
    if not any(values) and not cells.get("class"):  # background
        return
    corners = from_edges(*values) if has_edges else from_corner_and_size(*values)
    record.add(cells.get("class"), corners, ignore=is_set(cells.get("ignore")))


def _rows(file: LabelFile, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Rows that are not empty, with their line numbers."""
    reader = csv.reader(io.StringIO(file.text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if any(row := [cell.strip() for cell in cells]):
                yield reader.line_num, row
    except csv.Error as error:
        raise LabelError(f"line {reader.line_num} is not valid CSV ({error}); export it again") from error


def _layout(file: LabelFile) -> tuple[str, int, list[str], Columns] | None:
    """The delimiter, the line on which the table starts, its header if any, and its columns."""
    starts = [(each, *row) for each in DELIMITERS for row in islice(_rows(file, each), HEADER_WITHIN)]
    for delimiter, line, row in starts:
        columns = _columns(row)
        if "picture" in columns and any(set(box) <= set(columns) for box in (EDGES, CORNER_AND_SIZE)):
            return delimiter, line, row, columns
    for delimiter, _, row in starts:
        fits = len(row) >= 5 and is_media_name(row[0]) and not any(row[len(WITHOUT_HEADER) :])
        if fits and all(map(is_number, row[1:5])):
            heads = [(at, cells) for each, at, cells in starts if each == delimiter]
            first = next(at for at, cells in heads if is_media_name(cells[0]))
            if not any(at < first and sum(map(bool, cells)) >= 5 for at, cells in heads):  # no header of unknown words
                return delimiter, first, [], WITHOUT_HEADER
    return None


def _columns(row: list[str]) -> Columns:
    words = [re.sub(r"\(.{0,20}\)|\[.{0,20}\]|[\W_]", "", cell).lower() for cell in row]
    found = {role: [words.index(w) for w in names.split() if w in words] for role, names in HEADINGS.items()}
    return {role: places[0] for role, places in found.items() if places}
