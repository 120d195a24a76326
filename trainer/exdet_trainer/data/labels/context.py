"""What a reader may need from the files around its own, and what it has to tell the user."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path

from exdet_trainer.data.dataset import Problem
from exdet_trainer.data.labels.folder import Folder
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import MALFORMED, explained
from exdet_trainer.data.labels.yolo_config import YoloConfig, is_config_name, read_config
from exdet_trainer.data.pictures.video import is_video


class Context:
    def __init__(self, folder: Folder, config: YoloConfig | None = None) -> None:
        self.folder = folder
        self.problems: list[Problem] = []
        self.notes: list[str] = []
        self.files: set[Path] = set()  # those that hold labels, and their pictures
        self._given_config = config
        self._configs: dict[Path, YoloConfig | None] = {}

    @cached_property
    def only_video(self) -> str | None:
        videos = [path for path in self.folder.files if is_video(path)]
        return str(videos[0]) if len(videos) == 1 else None

    def yolo_config(self, place: Path) -> YoloConfig:
        """The one that governs the labels in `place`: the nearest, up to one folder above the data."""
        places = (each for each in (place, *place.parents) if each.is_relative_to(self.folder.root.parent))
        return self._given_config or next(filter(None, map(self._config_in, places)), YoloConfig())

    def yolo_configs_used(self) -> list[YoloConfig]:
        return [self._given_config] if self._given_config else list(filter(None, self._configs.values()))

    def report(self, path: Path, cause: str) -> None:
        self.problems.append(Problem(self.folder.name_of(path), cause))

    def _config_in(self, place: Path) -> YoloConfig | None:
        if place not in self._configs:
            paths = []
            with suppress(OSError):
                paths = [path for path in place.iterdir() if is_config_name(path) and not path.name.startswith(".")]
            paths.sort(key=lambda path: (path.stem != "data", not path.suffix.startswith(".y"), path.name))
            self._configs[place] = next(filter(None, map(self._read_config, paths)), None)
        return self._configs[place]

    def _read_config(self, path: Path) -> YoloConfig | None:
        try:
            return read_config(LabelFile(path))
        except MALFORMED as error:
            self.report(path, explained(error))
            return None
