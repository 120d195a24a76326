"""CSV and TSV, a row for each box: with a header, or keras-retinanet's path, four edges and class."""

from collections.abc import Iterable
from typing import NamedTuple

from exdet_trainer.data.formats import open_images
from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.picture_names import is_media_name
from exdet_trainer.data.labels.records import Record, detect_normalised
from exdet_trainer.data.labels.shapes import LAYOUTS
from exdet_trainer.data.labels.splits import split_named
from exdet_trainer.data.labels.tables import Row, first_rows, rows
from exdet_trainer.data.labels.values import LabelError, is_number, is_set, stated_size

NAME, KINDS, FILE_PER_PICTURE = "CSV", ("table",), False
HEADINGS = {  # in order of preference, as `Row.headings` gives them
    "picture": "filename file imagepath filepath path imagename imagefilename image img imageid frame",
    "class": "class classname label labelname category categoryname name classid categoryid object tag species type",
    "left": "xmin x1 left xtl bboxx x",
    "top": "ymin y1 top ytl bboxy y",
    "right": "xmax x2 right xbr",
    "bottom": "ymax y2 bottom ybr",
    "centre x": "xcenter xcentre centerx centrex cx xc",
    "centre y": "ycenter ycentre centery centrey cy yc",
    "width": "bboxwidth boxwidth width w",  # of the picture, if right and bottom are there
    "height": "bboxheight boxheight height h",
    "picture width": "imagewidth imgwidth",
    "picture height": "imageheight imgheight",
    "ignore": "ignore iscrowd isgroupof difficult",
    "split": "split subset set",
}
WITHOUT_HEADER = {"picture": 0, "left": 1, "top": 2, "right": 3, "bottom": 4, "class": 5}
BOX_COLUMNS = {
    "xyxy": ("left", "top", "right", "bottom"),
    "cxcywh": ("centre x", "centre y", "width", "height"),
    "xywh": ("left", "top", "width", "height"),
}


class Table(NamedTuple):
    first: Row  # the header, or else the first box
    columns: dict[str, int]
    layout: str

    @property
    def has_header(self) -> bool:
        return self.columns is not WITHOUT_HEADER


def recognises(file: LabelFile, context: Context) -> bool:
    return _table(file) is not None


def read(file: LabelFile, context: Context) -> Iterable[Record]:
    table = _table(file)
    assert table is not None
    header = table.first.cells if table.has_header else []
    layouts = tuple(dict.fromkeys((table.layout, "xyxy", "xywh", "cxcywh")))
    records: dict[str, Record] = {}
    for _, line, row in rows(file, table.first.delimiter):
        if line < table.first.line or row == header or (row[0].startswith("#") and not is_media_name(row[0])):
            continue
        cells = {role: row[at] if at < len(row) else "" for role, at in table.columns.items()}
        name = cells["picture"]
        if name not in records:
            records[name] = Record((name,) if name else (), layouts=layouts)
        with records[name].reading(f"line {line}"):
            if not name:
                raise LabelError("it names no picture")
            if any(row[len(header) or len(WITHOUT_HEADER) :]):
                raise LabelError("it has more cells than there are columns; quote cells that hold the separator")
            _add(records[name], cells, table.layout)
    if "class" not in table.columns:
        context.notes.append(
            f"{file.path.name} has no column headed 'class' or 'label', so all its boxes are of one class"
        )
    open_images.name_classes(records.values(), file, context)
    return detect_normalised(records.values())


def _add(record: Record, cells: dict[str, str], layout: str) -> None:
    if "picture width" in cells:
        record.size = stated_size(cells["picture width"], cells.get("picture height"))
    elif "width" in cells and layout == "xyxy":
        record.size = stated_size(cells["width"], cells.get("height"))
    record.subset = split_named(cells.get("split", ""))
    values = [cells[role] for role in BOX_COLUMNS[layout]]
    if not any(values) and not cells.get("class"):  # background
        return
    corners = LAYOUTS[layout](*values)
    if record.size == (abs(corners[2] - corners[0]), abs(corners[3] - corners[1])):  # the box's size, after all
        record.size = None
    record.add(cells.get("class"), corners, ignore=is_set(cells.get("ignore")))


def _table(file: LabelFile) -> Table | None:
    starts = list(first_rows(file))
    for row in starts:
        words = row.headings
        found = {role: [words.index(w) for w in names.split() if w in words] for role, names in HEADINGS.items()}
        columns = {role: places[0] for role, places in found.items() if places}
        for layout, roles in BOX_COLUMNS.items():
            if {"picture", *roles} <= set(columns):
                return Table(row, columns, layout)
    for delimiter, _, cells in starts:
        fits = len(cells) >= 5 and is_media_name(cells[0]) and not any(cells[len(WITHOUT_HEADER) :])
        if fits and all(map(is_number, cells[1:5])):
            heads = [row for row in starts if row.delimiter == delimiter]
            first = next(row for row in heads if is_media_name(row.cells[0]))
            # A header of unknown words may mean another order of columns.
            if not any(row.line < first.line and sum(map(bool, row.cells)) >= 5 for row in heads):
                return Table(first, WITHOUT_HEADER, "xyxy")
    return None
