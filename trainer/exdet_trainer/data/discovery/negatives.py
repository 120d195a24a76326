"""Photos and videos that hold no objects. Any labels among them are disregarded."""

from pathlib import Path

from exdet.errors import ExdetError
from exdet.text import printable
from exdet_trainer.data.dataset import Problem
from exdet_trainer.data.labels.folder import Folder, files_under, is_media_name
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import LabelError, Record
from exdet_trainer.data.pictures.video import is_video, sample_frames

FRAMES_PER_CLIP = 100
FRAMES_IN_ALL = 1000  # many clips share this, down to one frame each


def negative_records(given: Path, problems: list[Problem]) -> list[Record]:
    """Records for a picture, a video, a folder of them, or a text file that lists them."""
    folder = Folder(given)
    paths = _media(given, folder, problems)
    frames_each = min(FRAMES_PER_CLIP, max(1, FRAMES_IN_ALL // max(1, sum(map(is_video, paths)))))
    records = []
    for path in paths:
        name = folder.name_of(path)
        name = printable(f"{given.name}/{name}") if given.is_dir() else name
        try:
            frames = sample_frames(path, frames_each) if is_video(path) else [None]
        except ExdetError as error:
            problems.append(Problem(name, str(error).replace(str(path), "it")))
        else:
            records += [Record((), frame=frame, path=path, name=name) for frame in frames]
    return records


def _media(given: Path, folder: Folder, problems: list[Problem]) -> list[Path]:
    if given.is_dir():
        return [path for path in files_under(given) if is_media_name(path.name)]
    if is_media_name(given.name):
        return [given]
    file, paths = LabelFile(given), []
    if file.kind != "text":
        raise LabelError("--negatives takes pictures, videos, folders of them, or a text file that lists them")
    for _, line in file.lines:
        try:
            paths.append(folder.find([line.strip('"')], given))
        except LabelError as error:
            problems.append(Problem(given.name, str(error)))
    return paths
