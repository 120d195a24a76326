"""From one DATA argument to records: which files are labels, and which split is wanted."""

from pathlib import Path

from exdet_trainer.data.discovery.background import without_false_backgrounds, yolo_backgrounds
from exdet_trainer.data.discovery.conflicts import PREFERENCE, resolve_conflicts
from exdet_trainer.data.discovery.reading import placed, read_label_file
from exdet_trainer.data.discovery.split_lists import StatedSplits
from exdet_trainer.data.discovery.unread import Unread, unknown_format, unlisted
from exdet_trainer.data.formats import crops, opencv_background, opencv_positives
from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.folder import Folder
from exdet_trainer.data.labels.label_file import KINDS, LabelFile
from exdet_trainer.data.labels.own_output import is_own_output
from exdet_trainer.data.labels.picture_names import is_media_name, is_picture
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.splits import SPLIT_WORDS, select, split_named
from exdet_trainer.data.labels.values import MALFORMED, LabelError, explained
from exdet_trainer.data.labels.yolo_config import read_config
from exdet_trainer.data.wording import counted, listed, listed_files

NO_LABELS = "it holds no labels; give the folder that holds both pictures and labels, or put crops in pos/ and neg/"
NOT_LABEL_FILES = {
    "picture": "it is a picture or video without labels; give its labels or its folder, or pass it to --negatives",
    ".vec": "a .vec file does not store its samples' size; give the info.dat or the pictures that it was made from",
    ".zip": "it is an archive; unpack it and give the folder",
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".numbers"), "it is a spreadsheet; save it as CSV"),
    **dict.fromkeys((".parquet", ".tfrecord", ".record"), "exdet does not unpack it; export the labels as COCO"),
}


def discover(given: Path, purpose: str) -> tuple[list[Record], Context]:
    """The records for "train" or "test", and the notes and problems met on the way."""
    if given.is_dir():
        context = Context(Folder(given))
        records = _from_folder(given, context)
        # Naming a split's own folder, as in `exdet train labels/test`, asks for all of it.
        is_a_split = given.name.lower() in SPLIT_WORDS or given != context.folder.root
        whole = is_a_split and all(record.split == split_named(given.name) for record in records)
    elif LabelFile(given).kind == "yaml":
        records, context = _from_yaml(given)
        whole = False
    else:
        records, context = _from_file(given)
        # So does naming a file, whatever split its name implies, unless it states several splits itself.
        whole = len({record.subset for record in records}) == 1
    chosen, notes = (records, []) if whole else select(records, purpose)
    context.splits = set() if whole else {record.split for record in records if record.boxes}
    context.notes = [*_sources(chosen), *context.notes, *notes]
    context.notes += [f"class names are from {each.path.name}" for each in context.yolo_configs_used() if each.names]
    return chosen, context


def _from_file(given: Path) -> tuple[list[Record], Context]:
    context = Context(Folder(given))
    kind = "picture" if is_media_name(given.name) else given.suffix.lower()
    if kind in NOT_LABEL_FILES:
        raise LabelError(NOT_LABEL_FILES[kind])
    records = read_label_file(given, context)
    if context.unknown:
        raise LabelError(unknown_format(given))
    for record in records:
        record.split = record.subset
    records = without_false_backgrounds(resolve_conflicts(records, context), Unread(context), context)
    if not records:
        raise _nothing_read(context, "it labels no picture; export it again once some are labelled")
    return records, context


def _from_yaml(given: Path) -> tuple[list[Record], Context]:
    try:
        config = read_config(LabelFile(given))
    except MALFORMED as error:
        raise LabelError(explained(error)) from error
    if config is None:
        raise LabelError("it is not a YOLO data.yaml, which has `names` and `train`")
    if config.missing and "train" not in config.splits.values():
        raise LabelError(f"{config.missing[0]}; correct the path")
    base = config.data_folder()
    context = Context(Folder(base), config)
    for cause in config.missing:
        context.report(given, cause)
    return _from_folder(base, context, only_stated=bool(config.splits)), context


def _from_folder(given: Path, context: Context, *, only_stated: bool = False) -> list[Record]:
    files = context.folder.files
    if given != context.folder.root:
        files = [path for path in files if path.is_relative_to(given)]
    label_paths = [path for path in files if KINDS.get(path.suffix.lower()) not in (None, "yaml")]
    records = [record for path in label_paths for record in read_label_file(path, context)]
    records = _without_stray_lists(records)
    named = {record.path for record in records}
    media = [path for path in files if is_media_name(path.name) and (path in named or not is_own_output(path))]
    labelled = {record.path for record in records if record.format != opencv_background.NAME}
    pictures = list(filter(is_picture, media))
    records += [placed(crop, crops.NAME, crop.path.parent, context) for crop in crops.read(pictures, given, labelled)]
    claimed = {record.path for record in records}
    records = resolve_conflicts(records, context)
    inferred = yolo_backgrounds([path for path in pictures if path not in claimed], records, context)
    claimed |= {record.path for record in inferred}
    unread = Unread(context)
    unread.report(files, records)
    records = without_false_backgrounds([*records, *inferred], unread, context)
    _note_the_rest(given, [path for path in media if path not in claimed], set(inferred), records, context)
    if not records:
        raise _nothing_read(context, NO_LABELS)
    stated = StatedSplits(context)
    for record in records:
        record.split = stated.of(record.path) or record.split
    records = [record for record in records if not only_stated or stated.of(record.path)]
    if not records:
        raise LabelError("none of the pictures that it names has labels; put them in labels/ beside images/")
    return records


def _without_stray_lists(records: list[Record]) -> list[Record]:
    """A list of pictures means background only if its name or an info.dat says so, and none of them has boxes."""
    with_boxes = {record.path for record in records if record.boxes}
    has_positives = any(record.format == opencv_positives.NAME for record in records)
    stray = {
        record.source
        for record in records
        if record.format == opencv_background.NAME
        and not opencv_background.is_named_so(record.label_path)
        and (record.path in with_boxes or not has_positives)
    }
    return [record for record in records if record.source not in stray]


def _note_the_rest(
    given: Path, unlabelled: list[Path], inferred: set[Record], records: list[Record], context: Context
) -> None:
    name_of = context.folder.name_of
    if names := [record.name for record in records if record in inferred]:
        context.notes.append(
            f"took {counted(len(names), 'picture')} with no label file as background ({listed(names)})"
        )
    for noun in ("picture", "video"):
        if names := [name_of(path) for path in unlabelled if is_picture(path) == (noun == "picture")]:
            context.notes.append(f"left out {counted(len(names), noun)} with no labels ({listed(names, 2)})")
    context.notes += unlisted(context.folder, given)


def _nothing_read(context: Context, otherwise: str) -> LabelError:
    if context.skipped and not context.problems:
        return LabelError("all its pictures are flagged as skipped; label some")
    return LabelError(str(context.problems[0]) if context.problems else otherwise)


def _sources(records: list[Record]) -> list[str]:
    sources: dict[str, list[str]] = {name: [] for name in PREFERENCE}
    for record in records:
        if not record.superseded and record.label_path != record.path:
            sources[record.format].append(record.source)
    return [f"read as {name} ({listed_files(files)})" for name, files in sources.items() if files]
