"""Open Images' boxes are an ordinary table, but call a class `/m/01g317`. A table of its own has the names."""

import re
from collections.abc import Iterable
from pathlib import Path

from exdet_trainer.data.labels.context import Context, visible_files
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import LONGEST_LABEL, Record
from exdet_trainer.data.labels.tables import Row, first_rows, rows
from exdet_trainer.data.labels.values import is_number
from exdet_trainer.data.wording import folded

MACHINE_ID = re.compile(r"/[mg]/\w+", re.IGNORECASE)


def name_classes(records: Iterable[Record], file: LabelFile, context: Context) -> None:
    for record in records:
        for at, box in enumerate(record.boxes):
            if box.label and MACHINE_ID.fullmatch(box.label):
                names = context.once(_class_names, file.path.parent)
                record.boxes[at] = box._replace(label=names.get(box.label.lower(), box.label))


def _class_names(place: Path, context: Context) -> dict[str, str]:
    """From `class-descriptions-boxable.csv` or FiftyOne's `metadata/classes.csv`, with or without a header."""
    places = [each / below for each in context.places_above(place) for below in ("", "metadata")]
    for path in (path for each in places for path in visible_files(each)):
        if path.suffix.lower() == ".csv" and "class" in folded(path.name):
            file = LabelFile(path)
            if first := next(filter(_description, first_rows(file)), None):
                context.files.add(path)
                context.notes.append(f"class names are from {path.name}")
                return dict(filter(None, map(_description, rows(file, first.delimiter))))
    context.notes.append(
        "the classes are Open Images' ids; for their names, put its class-descriptions.csv beside the labels"
    )
    return {}


def _description(row: Row) -> tuple[str, str] | None:
    """An id and a name. A row of boxes has an id too, but also numbers."""
    ids = [cell for cell in row.cells if MACHINE_ID.fullmatch(cell)]
    others = [cell for cell in row.cells if cell and cell not in ids]
    is_description = len(ids) == 1 and others and sum(map(is_number, others)) < 4
    return (ids[0].lower(), others[0][:LONGEST_LABEL]) if is_description else None
