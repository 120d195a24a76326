"""From one label file to records that know their picture."""

from collections import defaultdict
from pathlib import Path

from exdet.errors import ExdetError
from exdet_trainer.data.formats import FORMATS
from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.folder import Match
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.picture_names import is_picture, stem_of
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.splits import innermost_split
from exdet_trainer.data.labels.values import MALFORMED, LabelError, explained
from exdet_trainer.data.pictures.video import frames_at
from exdet_trainer.data.wording import folded, quoted


def read_label_file(path: Path, context: Context) -> list[Record]:
    """Nothing for a file in no known format. A broken file, or a missing picture, is reported to `context`."""
    file = LabelFile(path)
    try:
        reader = next((each for each in FORMATS if file.kind in each.KINDS and each.recognises(file, context)), None)
        if reader is None:
            context.unknown.append(path)
            return []
        records = list(reader.read(file, context))
    except MALFORMED as error:
        context.report(path, explained(error))
        context.malformed.append(path)
        return []
    context.files.add(path)
    matches = {record: _locate(record, path, context, reader.FILE_PER_PICTURE) for record in records}
    found = {record: match for record, match in matches.items() if match}
    for record, match in found.items():
        record.path = match.path
        if is_picture(match.path):
            record.frame = record.seconds = None
    located = _numbered(_without_namesakes(found, path, context), path, context)
    return [placed(record, reader.NAME, path, context, per_picture=reader.FILE_PER_PICTURE) for record in located]


def placed(record: Record, format: str, source: Path, context: Context, *, per_picture: bool = False) -> Record:
    """The record with its names, and with the split that it states or that its files' and folders' names imply."""
    record.format, record.name = format, context.folder.name_of(record.path)
    record.label_path, record.source = source, context.folder.name_of(source)
    context.files.add(record.path)
    # A picture called test_tube.jpg, with its test_tube.xml, is no test split.
    is_unnamed = per_picture or source == context.folder.root or source.stem == record.path.stem
    source_names = record.source.split("/")[: -1 if is_unnamed else None]
    record.split = record.subset or innermost_split(source_names) or innermost_split(record.name.split("/")[:-1])
    return record


def _locate(record: Record, label_path: Path, context: Context, per_picture: bool) -> Match | None:
    try:
        if record.names:
            match = context.folder.find(record.names, label_path)
            if per_picture:
                _check_same_split(context.folder.name_of(label_path), context.folder.name_of(match.path))
            # A path that leads to the picture is meant; a bare name may have met another picture of that name.
            foreign = context.folder.is_foreign(match.path, label_path) and match.shared_tail < 2
            renamed = per_picture and stem_of(match.path.name) not in (
                folded(label_path.stem),
                stem_of(label_path.stem),
            )
            record.guessed = foreign or renamed
            return match
    except LabelError as error:
        record.faults = [str(error)]
        context.without_picture.add(label_path)
    for fault in record.faults:
        context.report(label_path, fault)
    return None


def _check_same_split(label_name: str, picture_name: str) -> None:
    """When train/1.jpg is missing, its labels must not land on test/1.jpg."""
    splits = {innermost_split(name.split("/")[:-1]) for name in (label_name, picture_name)}
    if "test" in splits and len(splits - {None}) > 1:
        raise LabelError(f"its picture is missing, unless it is {picture_name}, which is in another split")


def _without_namesakes(found: dict[Record, Match], label_path: Path, context: Context) -> list[Record]:
    """When monday/1.jpg is missing, its boxes must not land on tuesday/1.jpg, which the same file labels."""
    claims: dict[object, dict[str, Match]] = defaultdict(dict)
    for record, match in found.items():
        claims[match.path, record.frame, record.seconds][folded(str(match.written))] = match
    wrong = set()
    for matches in (list(each.values()) for each in claims.values() if len(each) > 1):
        tails = [match.shared_tail for match in matches]
        longest = max(tails)
        tied = tails.count(longest) > 1
        for match, tail in zip(matches, tails, strict=True):
            if tail < len(match.written.parts) and (tail < longest or tied):
                wrong.add(folded(str(match.written)))
                picture = context.folder.name_of(match.path)
                context.report(label_path, f"no picture {quoted(match.written, 200)}; {picture} may be another photo")
    return [record for record, match in found.items() if not wrong or folded(str(match.written)) not in wrong]


def _numbered(records: list[Record], label_path: Path, context: Context) -> list[Record]:
    """Give a frame's number to the records that state a time. Of those that fall on one frame, the first is kept."""
    timed: dict[Path, dict[Record, float]] = defaultdict(dict)
    for record in records:
        if record.seconds is not None:
            timed[record.path][record] = record.seconds
    dropped = set()
    for video, times in timed.items():
        dropped |= set(times)
        try:
            by_frame = dict(reversed(list(zip(frames_at(video, list(times.values())), times, strict=True))))
        except ExdetError as error:
            context.report(label_path, str(error).replace(str(video), context.folder.name_of(video)))
            continue
        for frame, record in by_frame.items():
            record.frame = frame
            dropped.remove(record)
    return [record for record in records if record not in dropped]
