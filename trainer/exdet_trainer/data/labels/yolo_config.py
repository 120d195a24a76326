"""What stands beside YOLO labels: data.yaml, or a plain list of class names. Nothing in them is ever run."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.picture_names import mentions_pictures
from exdet_trainer.data.labels.splits import SPLIT_WORDS, split_named
from exdet_trainer.data.labels.values import LabelError, index
from exdet_trainer.data.wording import folded, listed

NAME_LIST = re.compile(r"(.*classes|labels|class[ _-]?(names|list))\.txt|_darknet\.labels|.*\.names")
NUMBERED_NAME = re.compile(r"(\d{1,9})(?:\s*[:,]\s*|\s+)(\S.*)")
DEEPEST_SPLIT = 3  # folders below the one that holds them all
LONGEST_PATH = 4096
MOST_SPLIT_ENTRIES = 1000


@dataclass(frozen=True)
class YoloConfig:
    path: Path = Path()
    names: dict[int, str] = field(default_factory=dict)
    has_keypoints: bool = False
    splits: dict[Path, str] = field(default_factory=dict)  # by folder, or by text file that lists pictures
    missing: list[str] = field(default_factory=list)  # a sentence for each split that was not found

    def class_of(self, value: Any) -> tuple[str, int]:
        """The name and the number of a class that a label gives by number."""
        class_id = index(value, "class")
        if self.names and class_id not in self.names:
            raise LabelError(f"{self.path.name} names no class {class_id}")
        return self.names.get(class_id, str(class_id)), class_id

    def data_folder(self) -> Path:
        """The folder that holds the splits and their labels. It is searched whole, so it must be close above them."""
        own = self.path.parent
        if all(place.is_relative_to(own) for place in self.splits):
            return own
        # Labels lie beside the last folder called images.
        above = [(place.parent if place.parent.name == "images" else place).parent for place in self.splits]
        folder = Path(os.path.commonpath(above))
        far = any(len(place.parts) - len(folder.parts) > DEEPEST_SPLIT or place in own.parents for place in self.splits)
        if far or folder == folder.parent:
            raise LabelError(
                "its splits do not lie together in a folder of their own; correct them, or give each as DATA"
            )
        return folder


def is_config_name(path: Path) -> bool:
    return NAME_LIST.fullmatch(folded(path.name)) is not None or path.suffix.lower() in (".yaml", ".yml")


def read_config(file: LabelFile) -> YoloConfig | None:
    """None for a file that is about something else."""
    if file.kind != "yaml":
        lines = [line for _, line in file.lines]
        return None if any(map(mentions_pictures, lines[:10])) else YoloConfig(file.path, _listed_names(lines))
    if not isinstance(file.yaml, dict):
        return None
    settings = {key.strip().lower(): value for key, value in file.yaml.items()}
    if "names" not in settings and not ("nc" in settings and "train" in settings):
        return None
    config = YoloConfig(file.path, _names(settings.get("names") or []), "kpt_shape" in settings)
    for key in ("train", "val", "valid", "validation", "test"):  # a folder named twice keeps its first split
        entries = settings.get(key) if isinstance(settings.get(key), list) else [settings.get(key)]
        for entry in (entries or [])[:MOST_SPLIT_ENTRIES]:
            if not entry or entry in ("null", "~"):
                continue
            tried = list(dict.fromkeys(_places(file.path.parent, settings.get("path") or "", entry)))
            if place := next(filter(os.path.exists, tried), None):
                config.splits.setdefault(place, SPLIT_WORDS[key])
            else:
                config.missing.append(f"{key} is not at {listed(map(str, tried), 6)}")
    return config


def _listed_names(lines: list[str]) -> dict[int, str]:
    """A name a line, perhaps after its number: `0 cat`, `1: dog`."""
    numbered = {int(match[1]): match[2] for match in map(NUMBERED_NAME.fullmatch, lines) if match}
    return numbered if sorted(numbered) == list(range(len(lines))) else dict(enumerate(lines))


def _names(names: Any) -> dict[int, str]:
    numbered = names if isinstance(names, dict) else dict(enumerate(names if isinstance(names, list) else [names]))
    if not all(isinstance(name, str) and str(key).isdecimal() for key, name in numbered.items()):
        raise LabelError("its names are not a list of class names")
    return {int(key): name for key, name in numbered.items()}


def _places(folder: Path, root: Any, entry: Any) -> Iterator[Path]:
    """The path as written, then ever shorter tails of it, since its start is often from the author's machine."""
    if not isinstance(root, str) or not isinstance(entry, str) or len(root + entry) > LONGEST_PATH:
        raise LabelError("its path, train, val and test are not all paths")
    written = PurePosixPath(root.replace("\\", "/"), entry.replace("\\", "/"))
    parts = [part for part in written.parts if part not in ("/", "..")][-8:]
    # A tail keeps the split's name: a missing test/images is not images.
    last_start = max((at for at, part in enumerate(parts) if split_named(part)), default=len(parts) - 1)
    tails = [folder.joinpath(*parts[start:]) for start in range(last_start + 1)]
    beside = [] if root else tails[:1]  # Roboflow writes ../train for a folder beside the file
    for place in (*beside, folder / written, *tails, folder / entry):
        yield Path(os.path.normpath(place))
