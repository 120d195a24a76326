"""CSV and TSV files as spreadsheets save them: with any of four delimiters, and perhaps a title above the header."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from exdet_trainer.data.labels.label_file import MAX_MEGABYTES, LabelFile
from exdet_trainer.data.labels.values import LabelError

DELIMITERS = ",;\t|"
HEADER_WITHIN = 30  # rows


class Row(NamedTuple):
    delimiter: str
    line: int
    cells: list[str]

    @property
    def headings(self) -> list[str]:
        """The cells in lower case, with only their letters and digits, and without a unit in brackets."""
        return [re.sub(r"\(.{0,20}\)|\[.{0,20}\]|[\W_]", "", cell[:100]).lower() for cell in self.cells]


def rows(file: LabelFile, delimiter: str) -> Iterator[Row]:
    """Those that are not empty."""
    # Label Studio puts all the boxes of a picture into one cell.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_MEGABYTES["table"] << 20))
    reader = csv.reader(io.StringIO(file.text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield Row(delimiter, reader.line_num, stripped)
    except csv.Error as error:
        raise LabelError(f"line {reader.line_num} is not valid CSV ({error}); export it again") from error


def first_rows(file: LabelFile) -> Iterator[Row]:
    """The rows that may be the header, with each delimiter in turn."""
    return (row for delimiter in DELIMITERS for row in islice(rows(file, delimiter), HEADER_WITHIN))


def header_with(file: LabelFile, *headings: str) -> Row | None:
    return next((row for row in first_rows(file) if len(row.cells) > 1 and set(headings) <= set(row.headings)), None)


def rows_under(header: Row, file: LabelFile) -> Iterator[tuple[int, dict[str, str]]]:
    """Line numbers, and cells by heading. The header comes again where two files were joined."""
    headings = header.headings
    for row in rows(file, header.delimiter):
        if row.line > header.line and row.cells != header.cells:
            yield row.line, dict(zip(headings, row.cells, strict=False))
