"""Open Images' boxes are an ordinary table, but call a class `/m/01g317`. A table of its own has the names."""

import re
from collections.abc import Iterable
from pathlib import Path

from exdet_trainer.data.labels.context import Context, visible_files
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import LONGEST_LABEL, Record
from exdet_trainer.data.labels.tables import Row, first_rows, rows
from exdet_trainer.data.wording import folded

MACHINE_ID = re.compile(r"/[mg]/\w+")


def name_classes(records: Iterable[Record], file: LabelFile, context: Context) -> None:
    for record in records:
        for at, box in enumerate(record.boxes):
            if box.label and MACHINE_ID.fullmatch(box.label):
                names = context.once(_class_names, file.path.parent)
                record.boxes[at] = box._replace(label=names.get(box.label, box.label))


def _class_names(place: Path, context: Context) -> dict[str, str]:
    """From `class-descriptions-boxable.csv` or FiftyOne's `metadata/classes.csv`, with or without a header."""
    places = [each / below for each in context.places_above(place) for below in ("", "metadata")]
    for path in (path for each in places for path in visible_files(each)):
        if path.suffix.lower() == ".csv" and "class" in folded(path.name):
            file = LabelFile(path)
            if first := next(filter(_is_description, first_rows(file)), None):
                context.files.add(path)
                context.notes.append(f"class names are from {path.name}")
                descriptions = filter(_is_description, rows(file, first.delimiter))
                return {row.cells[0]: row.cells[1][:LONGEST_LABEL] for row in descriptions}
    context.notes.append(
        "the classes are Open Images' ids; for their names, put its class-descriptions.csv beside the labels"
    )
    return {}


def _is_description(row: Row) -> bool:
    return MACHINE_ID.fullmatch(row.cells[0]) is not None and sum(map(bool, row.cells)) == 2 and bool(row.cells[1])
