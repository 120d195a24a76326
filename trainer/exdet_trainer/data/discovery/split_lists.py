"""Splits that are stated in files of their own: VOC's ImageSets, Darknet's train.txt, and data.yaml."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.splits import SPLIT_WORDS, strictest
from exdet_trainer.data.labels.values import LabelError


class StatedSplits:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._claims: dict[Path, set[str]] = defaultdict(set)  # by picture or folder
        places = {path: SPLIT_WORDS[path.stem.lower()] for path in context.folder.files if is_split_list(path)}
        for config in context.yolo_configs_used():
            places |= config.splits
        for place, split in places.items():
            for path in [place] if place.is_dir() else self._listed(place):
                self._claims[path].add(split)

    def of(self, picture: Path) -> str | None:
        if not self._claims:
            return None
        claims = next((self._claims[place] for place in (picture, *picture.parents) if place in self._claims), ())
        return strictest(claims)

    def _listed(self, path: Path) -> list[Path]:
        pictures = []
        with suppress(LabelError):  # an unreadable list was reported when it was tried as labels
            for _, line in LabelFile(path).lines:
                with suppress(LabelError):  # lists often name more pictures than were downloaded
                    pictures.append(self._context.folder.find([line], path).path)
        return pictures


def is_split_list(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and path.stem.lower() in SPLIT_WORDS
