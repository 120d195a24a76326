"""What a reader may need from the files around its own, and what it has to tell the user."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from exdet_trainer.data.dataset import Problem
from exdet_trainer.data.labels.folder import Folder
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.values import MALFORMED, explained
from exdet_trainer.data.labels.yolo_config import YoloConfig, is_config_name, read_config

Result = TypeVar("Result")


class Context:
    def __init__(self, folder: Folder, config: YoloConfig | None = None) -> None:
        self.folder = folder
        self.problems: list[Problem] = []
        self.notes: list[str] = []
        self.files: set[Path] = set()  # those that hold labels or class names, and the labelled pictures
        self.unknown: list[Path] = []  # files that could hold labels, but are in no known format
        self.malformed: list[Path] = []
        self.without_picture: set[Path] = set()  # label files that name a picture which is missing
        self.skipped: set[Path] = set()  # pictures that the labels ask to leave out
        self.splits: set[str | None] = set()  # those with objects, if one was chosen among them
        self._given_config = config
        self._results: dict[tuple[Any, Path], Any] = {}

    def once(self, work: Callable[[Path, "Context"], Result], place: Path) -> Result:
        """What `work` finds out about a folder, which all the label files in it can share."""
        if (work, place) not in self._results:
            self._results[work, place] = work(place, self)
        return self._results[work, place]

    def places_above(self, place: Path) -> list[Path]:
        """Where the class names of the labels in `place` may be: the nearest first, up to one folder above the data."""
        return [each for each in (place, *place.parents) if each.is_relative_to(self.folder.root.parent)]

    def yolo_config(self, place: Path) -> YoloConfig:
        """The one that governs the labels in `place`."""
        return self._given_config or self.once(_nearest_config, place)

    def yolo_configs_used(self) -> list[YoloConfig]:
        found = [config for (work, _), config in self._results.items() if work is _config_in and config]
        return [self._given_config] if self._given_config else found

    def report(self, path: Path, cause: str) -> None:
        self.problems.append(Problem(self.folder.name_of(path), cause))


def visible_files(place: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(path for path in place.iterdir() if not path.name.startswith("."))
    return []


def _nearest_config(place: Path, context: Context) -> YoloConfig:
    configs = (context.once(_config_in, each) for each in context.places_above(place))
    return next(filter(None, configs), YoloConfig())


def _config_in(place: Path, context: Context) -> YoloConfig | None:
    def preference(path: Path) -> tuple[bool, ...]:
        return path.stem != "data", not path.suffix.startswith(".y"), path.stem.lstrip("_") != "classes"

    for path in sorted(filter(is_config_name, visible_files(place)), key=preference):
        try:
            if config := read_config(LabelFile(path)):
                context.files.add(path)
                return config
        except MALFORMED as error:
            context.report(path, explained(error))
    return None
