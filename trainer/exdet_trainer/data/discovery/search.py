"""From one DATA argument to records: which files are labels, which of them count, and which split is wanted."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from exdet_trainer.data.discovery.reading import placed, read_label_file
from exdet_trainer.data.discovery.split_lists import StatedSplits
from exdet_trainer.data.formats import FORMATS, crops, opencv_background, opencv_positives, yolo
from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.folder import Folder, is_media_name, is_picture, stem_of
from exdet_trainer.data.labels.label_file import KINDS, LabelFile
from exdet_trainer.data.labels.records import MALFORMED, LabelError, Record, explained
from exdet_trainer.data.labels.splits import SPLIT_WORDS, select, split_named, strictest
from exdet_trainer.data.labels.yolo_config import is_config_name, read_config
from exdet_trainer.data.wording import counted, listed

PREFERENCE = [*(format.NAME for format in FORMATS), crops.NAME]
UNRECOGNISED = {
    "json": "it is not COCO, LabelMe or Label Studio JSON with labelled pictures; export one of those",
    "xml": "it is not Pascal VOC, CVAT or imglab XML with labelled pictures; export one of those",
    "table": "it has no boxes under the headings filename, class, xmin, ymin, xmax and ymax; add that header",
    "text": "it holds no YOLO, KITTI or OpenCV labels; give the folder that holds the pictures and their labels",
    "yaml": "it is not a YOLO data.yaml, which has `names` and `train`",
    "folder": "it holds no labels; give the folder that holds both pictures and labels, or put crops in pos/ and neg/",
    "picture": "it is a picture or video without labels; give its labels or its folder, or pass it to --negatives",
    ".vec": "a .vec file does not store its samples' size; give the info.dat or the pictures that it was made from",
    ".zip": "it is an archive; unpack it and give the folder",
}


def discover(given: Path, purpose: str) -> tuple[list[Record], Context]:
    """The records for "train" or "test", and the notes and problems met on the way."""
    if given.is_dir():
        context = Context(Folder(given))
        records = _from_folder(given, context)
    elif LabelFile(given).kind == "yaml":
        records, context = _from_yaml(given)
    else:
        return _from_file(given)
    # Naming a split's own folder, as in `exdet train labels/test`, asks for all of it.
    is_a_split = given.name.lower() in SPLIT_WORDS or (given.is_dir() and given != context.folder.root)
    asked_for = is_a_split and all(record.split == split_named(given.name) for record in records)
    chosen, notes = (records, []) if asked_for else select(records, purpose)
    context.notes = [*_sources(chosen), *context.notes, *notes]
    context.notes += [
        f"class names are from {config.path.name}" for config in context.yolo_configs_used() if config.names
    ]
    return chosen, context


def _from_file(given: Path) -> tuple[list[Record], Context]:
    """A file that the user named is read whole, whatever split its name implies."""
    context = Context(Folder(given))
    kind = "picture" if is_media_name(given.name) else given.suffix.lower()
    if kind in UNRECOGNISED:
        raise LabelError(UNRECOGNISED[kind])
    records = read_label_file(given, context)
    if not records:
        raise _nothing_read(context, LabelFile(given).kind)
    context.notes += _sources(records)
    return records, context


def _from_yaml(given: Path) -> tuple[list[Record], Context]:
    try:
        config = read_config(LabelFile(given))
    except MALFORMED as error:
        raise LabelError(explained(error)) from error
    if config is None:
        raise LabelError(UNRECOGNISED["yaml"])
    if config.missing and "train" not in config.splits.values():
        raise LabelError(f"{config.missing[0]}; correct the path")
    base = config.data_folder()
    context = Context(Folder(base), config)
    return _from_folder(base, context, only_stated=bool(config.splits)), context


def _from_folder(given: Path, context: Context, *, only_stated: bool = False) -> list[Record]:
    files = context.folder.files
    if given != context.folder.root:
        files = [path for path in files if path.is_relative_to(given)]
    label_paths = [path for path in files if path.suffix.lower() in KINDS and not is_config_name(path)]
    records = [record for path in label_paths for record in read_label_file(path, context)]
    pictures = [path for path in files if is_picture(path)]
    labelled = {record.path for record in records if record.format != opencv_background.NAME}
    records += [placed(crop, crops.NAME, crop.path.parent, context) for crop in crops.read(pictures, given, labelled)]
    records = _without_stray_lists(records)
    if not records:
        for path in label_paths:
            if (kind := LabelFile(path).kind) in ("table", "json", "xml") and path not in context.files:
                context.report(path, UNRECOGNISED[kind])
        raise _nothing_read(context, "folder")
    rivals = defaultdict(list)
    for record in records:
        rivals[record.path, record.frame].append(record)
    kept = _one_format_each(list(rivals.values()), context)
    kept += _unlabelled([path for path in pictures if (path, None) not in rivals], kept, context)
    stated = StatedSplits(context)
    for record in kept:
        record.split = stated.of(record.path) or record.split
    kept = [record for record in kept if not only_stated or stated.of(record.path)]
    if not kept:
        raise LabelError("none of the pictures that it names has labels; put them in labels/ beside images/")
    return kept


def _without_stray_lists(records: list[Record]) -> list[Record]:
    """A list of pictures means background only if its name or an info.dat says so, and none of them has boxes."""
    with_boxes = {record.path for record in records if record.boxes}
    has_positives = any(record.format == opencv_positives.NAME for record in records)
    stray = {
        record.source
        for record in records
        if record.format == opencv_background.NAME
        and not opencv_background.is_named_so(Path(record.source))
        and (record.path in with_boxes or not has_positives)
    }
    return [record for record in records if record.source not in stray]


def _one_format_each(pictures: Sequence[list[Record]], context: Context) -> list[Record]:
    kept, passed_over = [], defaultdict(list)
    for rivals in pictures:
        split = strictest(record.split for record in rivals)
        best = min(rivals, key=lambda record: (not record.boxes, PREFERENCE.index(record.format))).format
        for record in rivals:
            record.split = split
            if record.format == best:
                kept.append(record)
            elif record.format != crops.NAME:
                passed_over[record.format, best].append(record)
    for (format, best), records in passed_over.items():
        context.notes.append(f"passed over {format} labels ({_files(records)}) of photos that are also in {best}")
    return kept


def _unlabelled(pictures: list[Path], records: list[Record], context: Context) -> list[Record]:
    """YOLO alone marks background by leaving out the label file."""
    yolo_folders = {record.path.parent for record in records if record.format == yolo.NAME and record.boxes}
    broken = {stem_of(Path(problem.file).stem) for problem in context.problems}
    background, left_out = [], []
    for path in pictures:
        if path.parent in yolo_folders and stem_of(path.name) not in broken:
            background.append(placed(Record((), path=path), yolo.NAME, path, context, per_picture=True))
        else:
            left_out.append(context.folder.name_of(path))
    if background:
        names = listed(record.name for record in background)
        context.notes.append(f"took {counted(len(background), 'picture')} with no label file as background ({names})")
    if left_out:
        context.notes.append(f"left out {counted(len(left_out), 'picture')} with no labels ({listed(left_out, 2)})")
    return background


def _nothing_read(context: Context, kind: str) -> LabelError:
    return LabelError(str(context.problems[0]) if context.problems else UNRECOGNISED[kind])


def _sources(records: list[Record]) -> list[str]:
    by_format = {name: [record for record in records if record.format == name] for name in PREFERENCE}
    return [f"read as {name} ({_files(read)})" for name, read in by_format.items() if read]


def _files(records: list[Record]) -> str:
    sources = list(dict.fromkeys(record.source for record in records))
    if len(sources) <= 3 and len(listed(sources)) <= 60:
        return listed(sources)
    folders = [f"{source.rpartition('/')[0]}/" for source in sources if "/" in source]
    return counted(len(sources), "file") + (f" in {listed(folders)}" if folders else "")
