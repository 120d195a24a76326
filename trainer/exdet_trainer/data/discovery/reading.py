"""From one label file to records that know their picture."""

from pathlib import Path

from exdet_trainer.data.formats import FORMATS
from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import MALFORMED, LabelError, Record, explained
from exdet_trainer.data.labels.splits import innermost_split
from exdet_trainer.data.pictures.video import is_video


def read_label_file(path: Path, context: Context) -> list[Record]:
    """Nothing for a file in no known format. A broken file, or a missing picture, is reported to `context`."""
    file = LabelFile(path)
    try:
        reader = next((each for each in FORMATS if file.kind == each.KIND and each.recognises(file, context)), None)
        if reader is None:
            return []
        records = list(reader.read(file, context))
    except MALFORMED as error:
        context.report(path, explained(error))
        return []
    context.files.add(path)
    located = [record for record in records if _locate(record, path, context, reader.FILE_PER_PICTURE)]
    return [placed(record, reader.NAME, path, context, per_picture=reader.FILE_PER_PICTURE) for record in located]


def placed(record: Record, format: str, source: Path, context: Context, *, per_picture: bool = False) -> Record:
    """The record with its names, and with the split that the names of its files and folders imply."""
    record.format, record.name = format, context.folder.name_of(record.path)
    context.files.add(record.path)
    record.source = context.folder.name_of(source)
    # A picture called test_tube.jpg, with its test_tube.xml, is no test split.
    source_names = record.source.split("/")[: -1 if per_picture or source == context.folder.root else None]
    record.split = innermost_split(source_names) or innermost_split(record.name.split("/")[:-1])
    if not is_video(record.path):
        record.frame = None
    return record


def _check_same_split(label_name: str, picture_name: str) -> None:
    """When train/1.jpg is missing, its labels must not land on test/1.jpg."""
    splits = {innermost_split(name.split("/")[:-1]) for name in (label_name, picture_name)}
    if "test" in splits and len(splits - {None}) > 1:
        raise LabelError(f"its picture is missing, unless it is {picture_name}, which is in another split")


def _locate(record: Record, label_path: Path, context: Context, per_picture: bool) -> bool:
    try:
        if record.names:
            record.path = context.folder.find(record.names, label_path)
            if per_picture:
                _check_same_split(context.folder.name_of(label_path), context.folder.name_of(record.path))
            return True
    except LabelError as error:
        record.faults = [str(error)]
    for fault in record.faults:
        context.report(label_path, fault)
    return False
