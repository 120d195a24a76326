"""From one DATA argument to records: which files are labels, in what format, and of which pictures."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from exdet_trainer.data.context import Context
from exdet_trainer.data.dataset import Problem
from exdet_trainer.data.folder import Folder, is_picture
from exdet_trainer.data.formats import FORMATS, Format, crops
from exdet_trainer.data.label_file import KINDS, LabelFile
from exdet_trainer.data.records import MALFORMED, LabelError, Record, explained
from exdet_trainer.data.splits import innermost_split, select, strictest
from exdet_trainer.data.video import is_video
from exdet_trainer.data.wording import counted, listed

PREFERENCE = [*(format.NAME for format in FORMATS), crops.NAME]


class Discovery:
    def __init__(self, given: Path) -> None:
        self.given = given
        self.folder = Folder(given)
        self.context = Context(self.folder)
        self.problems: list[Problem] = []
        self.notes: list[str] = []

    def records(self, purpose: str) -> list[Record]:
        if not self.given.is_dir():
            records = self._read(self.given)
            if not records:
                raise LabelError(str(self.problems[0]) if self.problems else "it holds no labels in a known format")
            self._note_formats(records, records)
            return records
        files = [path for path in self.folder.files if path.is_relative_to(self.given)]
        records = self._read_all(path for path in files if path.suffix.lower() in KINDS)
        pictures = [path for path in files if is_picture(path)]
        for record in crops.read(pictures, self.given, {record.path for record in records}):
            records.append(self._placed(record, crops.NAME, record.path.parent, per_picture=False))
        if not records:
            raise LabelError(str(self.problems[0]) if self.problems else "it holds no labels in a known format")
        records = self._one_format_each(records)
        chosen, notes = select(records, purpose)
        self.notes += notes
        return chosen

    def _read_all(self, paths: Iterable[Path]) -> list[Record]:
        return [record for path in paths for record in self._read(path)]

    def _read(self, path: Path) -> list[Record]:
        file = LabelFile(path)
        try:
            formats = (format for format in FORMATS if file.kind == format.KIND)
            format = next((format for format in formats if format.recognises(file, self.context)), None)
            return self._located(list(format.read(file, self.context)), format, path) if format else []
        except MALFORMED as error:
            self.problems.append(Problem(self.folder.name_of(path), explained(error)))
            return []

    def _located(self, records: list[Record], format: Format, path: Path) -> list[Record]:
        found = []
        for record in records:
            try:
                if record.names:
                    record.path = self.folder.find(record.names, path)
                    found.append(self._placed(record, format.NAME, path, format.FILE_PER_PICTURE))
                    continue
            except LabelError as error:
                record.faults.append(str(error))
            self.problems += [Problem(self.folder.name_of(path), fault) for fault in record.faults]
        return found

    def _placed(self, record: Record, format: str, source: Path, per_picture: bool) -> Record:
        record.format, record.source = format, self.folder.name_of(source) or source.name
        record.name = self.folder.name_of(record.path)
        if not is_video(record.path):
            record.frame = None
        source_names = record.source.split("/")[: -1 if per_picture else None]
        record.split = innermost_split(source_names) or innermost_split(record.name.split("/")[:-1])
        return record

    def _one_format_each(self, records: list[Record]) -> list[Record]:
        by_picture = defaultdict(list)
        for record in records:
            by_picture[record.path, record.frame].append(record)
        kept = []
        for rivals in by_picture.values():
            split = strictest(record.split for record in rivals)
            best = min((record.format for record in rivals), key=PREFERENCE.index)
            for record in rivals:
                record.split = split
                if record.format == best:
                    kept.append(record)
        self._note_formats(records, kept)
        return kept

    def _note_formats(self, records: list[Record], kept: list[Record]) -> None:
        for name in PREFERENCE:
            if read := [record for record in kept if record.format == name]:
                self.notes.append(f"read {counted(len(read), 'photo')} as {name} ({listed(r.source for r in read)})")
