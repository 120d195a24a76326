"""Which pictures without boxes are background, and which have only not been labelled."""

from collections import Counter, defaultdict
from pathlib import Path

from exdet_trainer.data.discovery.reading import placed
from exdet_trainer.data.discovery.unread import Unread
from exdet_trainer.data.formats import crops, opencv_background, yolo
from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.picture_names import stem_of
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.wording import counted, listed

FEW_BACKGROUNDS = 10  # so many pictures without boxes are taken as background, however few have boxes
REMEDY = "if they hold no objects, move them to a folder of their own and pass it to --negatives"


def yolo_backgrounds(unlabelled: list[Path], records: list[Record], context: Context) -> list[Record]:
    """YOLO alone marks background by leaving out the label file."""
    labelled = [record for record in records if record.format == yolo.NAME]
    # A label file that lacks its picture may be that of one which was renamed.
    incomplete = {path.parent for path in context.without_picture}
    folders = {record.path.parent for record in labelled if record.boxes and not record.superseded}
    folders -= {record.path.parent for record in labelled if record.label_path.parent in incomplete}
    # a.txt went to only one of a.jpg and a.png.
    taken = {(record.path.parent, stem_of(record.path.name)) for record in labelled}
    return [
        placed(Record((), path=path, confirmed=False), yolo.NAME, path, context, per_picture=True)
        for path in unlabelled
        if path.parent in folders and (path.parent, stem_of(path.name)) not in taken
    ]


def without_false_backgrounds(records: list[Record], unread: Unread, context: Context) -> list[Record]:
    kept = []
    for record in records:
        inferred = record.format in (crops.NAME, opencv_background.NAME) or not record.confirmed
        at_risk = (record.is_background or record.format == crops.NAME) and record.frame is None
        if at_risk and (path := unread.label_file_of(record.path, or_mention=inferred)):
            cause = f"its labels may be in {context.folder.name_of(path)}, which was not read (photo left out)"
            context.report(record.path, cause)
        else:
            kept.append(record)
    return _without_unfinished(kept, context)


def _without_unfinished(records: list[Record], context: Context) -> list[Record]:
    """Where pictures that nobody may have looked at outnumber the others, the labelling was not finished."""
    unconfirmed, labelled = defaultdict(list), Counter[object]()
    for record in records:
        batch = record.format, record.path.parent if record.format == yolo.NAME else record.label_path.parent
        if record.is_background and not record.confirmed:
            unconfirmed[batch].append(record)
        else:
            labelled[batch] += 1
    unfinished = (each for batch, each in unconfirmed.items() if len(each) > max(labelled[batch], FEW_BACKGROUNDS))
    left_out = dict.fromkeys(record for each in unfinished for record in each)
    if left_out:
        names = listed((record.name for record in left_out), 2)
        count = counted(len({(record.path, record.frame) for record in left_out}), "picture")
        context.notes.append(f"left out {count} without boxes ({names}), as they outnumber the labelled ones; {REMEDY}")
    return [record for record in records if record not in left_out]
