"""Photos and videos that hold no objects. Any labels among them are disregarded."""

from pathlib import Path

from exdet.errors import ExdetError
from exdet.sources.video import is_video
from exdet.text import printable
from exdet_trainer.data.dataset import Problem
from exdet_trainer.data.discovery.unread import note_other_files, unlisted
from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.folder import Folder
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.own_output import is_own_output
from exdet_trainer.data.labels.picture_names import is_media_name
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.values import LabelError
from exdet_trainer.data.pictures.video import sample_frames
from exdet_trainer.data.wording import counted, listed

FRAMES_PER_CLIP = 100
FRAMES_IN_ALL = 1000  # many clips share this, down to one frame each


def negative_records(given: Path) -> tuple[list[Record], Context]:
    """Records for a picture, a video, a folder of them, or a text file that lists them."""
    context = Context(Folder(given))
    paths = _media(given, context)
    videos = set(filter(is_video, paths))
    frames_each = min(FRAMES_PER_CLIP, max(1, FRAMES_IN_ALL // max(1, len(videos))))
    records = []
    for path in paths:
        name = printable(f"{given.name}/{path.relative_to(given).as_posix()}") if given.is_dir() else None
        name = name or context.folder.name_of(path)
        if path not in videos:
            records.append(Record((), path=path, name=name))
            continue
        try:
            for frame in sample_frames(path, frames_each):
                records.append(Record((), frame=frame, path=path, name=name))
        except ExdetError as error:  # the frames before any damage are still used
            context.problems.append(Problem(name, str(error).replace(str(path), "it")))
    return records, context


def _media(given: Path, context: Context) -> list[Path]:
    if given.is_dir():
        return _in_folder(given, context)
    if is_media_name(given.name):
        return [given]
    file, paths = LabelFile(given), []
    if file.kind != "text":
        raise LabelError("--negatives takes pictures, videos, folders of them, or a text file that lists them")
    for _, line in file.lines:
        try:
            paths.append(context.folder.find([line.strip('"')], given).path)
        except LabelError as error:
            context.report(given, str(error))
    return paths


def _in_folder(given: Path, context: Context) -> list[Path]:
    files = [path for path in context.folder.files if path.is_relative_to(given)]
    media = [path for path in files if is_media_name(path.name)]
    own = dict.fromkeys(filter(is_own_output, media))
    if own:
        names = listed(map(context.folder.name_of, own))
        context.notes.append(f"passed over {counted(len(own), 'picture')} on which exdet drew boxes ({names})")
    note_other_files(files, [], context)
    context.notes += unlisted(context.folder, given)
    return [path for path in media if path not in own]
