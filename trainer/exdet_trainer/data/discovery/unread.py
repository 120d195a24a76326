"""Files that were not read. Each is named, and no picture that one of them may label counts as background."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from exdet_trainer.data.formats import crops
from exdet_trainer.data.formats.opencv_background import is_picture_list
from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.folder import Folder
from exdet_trainer.data.labels.label_file import KINDS, LabelFile
from exdet_trainer.data.labels.picture_names import is_media_name, last_word, mentioned_pictures, stem_of
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.splits import SPLIT_WORDS
from exdet_trainer.data.labels.values import LabelError, fields_of
from exdet_trainer.data.labels.yolo_config import is_config_name
from exdet_trainer.data.wording import folded, listed, listed_files

UNKNOWN = "it is in no label format that exdet knows"
REMEDIES = {
    "json": "export the labels as COCO",
    "jsonl": "give each line a file_name and objects, or export the labels as COCO",
    "xml": "export the labels as Pascal VOC",
    "table": "give it the headings filename, class, xmin, ymin, xmax and ymax",
    "text": "for YOLO, write a class number and a box's centre and size, from 0 to 1",
}
# What tools, systems and exdet itself leave beside labels.
NOT_LABELS = re.compile(
    r"(readme|licen[cs]e|copying|citation).*|.*\.(md|cache|data|ini|db|vott|exd|html|onnx|checkpoint|py|ipynb)"
    r"|(notes|dataset_meta|dataset_infos?)\.json"
)


class Unread:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.unknown = [path for path in context.unknown if path not in context.files and _may_hold_labels(path)]
        paths = [*self.unknown, *context.malformed]
        self._by_stem = {stem: path for path in paths for stem in (stem_of(path.stem), folded(path.stem))}
        self._by_mention = {word: path for path in paths for word in _mentions(path)}

    def label_file_of(self, picture: Path, *, or_mention: bool) -> Path | None:
        """An unread file that is named like this picture or, with `or_mention`, holds its name."""
        stem = stem_of(picture.name)
        return self._by_stem.get(stem) or (self._by_mention.get(last_word(stem)) if or_mention else None)

    def report(self, files: list[Path], records: list[Record]) -> None:
        """A file beside a picture that has boxes already, such as KITTI's calibration, is no problem."""
        with_boxes = {stem_of(record.path.name) for record in records if record.boxes and record.format != crops.NAME}
        harmless = []
        for path in self.unknown:
            if with_boxes.isdisjoint((stem_of(path.stem), folded(path.stem))):
                self._context.report(path, unknown_format(path))
            else:
                harmless.append(path)
        note_other_files(files, harmless, self._context)


def note_other_files(files: list[Path], also: list[Path], context: Context) -> None:
    """Name those whose ending is not that of a picture, a video or a label file."""
    others = [path for path in files if path.suffix.lower() not in KINDS and not is_media_name(path.name)]
    others = [path for path in others if not NOT_LABELS.fullmatch(folded(path.name)) and not is_config_name(path)]
    if names := [context.folder.name_of(path) for path in (*also, *others)]:
        context.notes.append(f"passed over what is in no known picture or label format ({listed_files(names)})")


def unlisted(folder: Folder, under: Path) -> list[str]:
    """A note for each reason why folders or links were not followed."""
    names = defaultdict(list)
    for path, why in folder.listing.passed_over:
        if path.is_relative_to(under):
            names[why].append(folder.name_of(path))
    return [f"passed over {listed(each)}: {why}" for why, each in names.items()]


def unknown_format(path: Path) -> str:
    return f"{UNKNOWN}; {REMEDIES[LabelFile(path).kind]}"


def _may_hold_labels(path: Path) -> bool:
    """Not a read-me, a list of classes, or a split's list of pictures."""
    if NOT_LABELS.fullmatch(folded(path.name)) or is_config_name(path) or "imagesets" in map(folded, path.parts):
        return False
    file = LabelFile(path)
    with suppress(LabelError):
        if file.kind == "text":
            names_alone = path.stem.lower() in SPLIT_WORDS and all(len(fields_of(line)) == 1 for _, line in file.lines)
            return bool(file.lines) and not names_alone and not is_picture_list(file)
    return True


def _mentions(path: Path) -> set[str]:
    with suppress(LabelError):
        return mentioned_pictures(LabelFile(path).content.decode(errors="replace"))
    return set()
