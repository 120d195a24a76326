"""The commands that a report advises, whole, and quoted for this computer's shell."""

import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import chain, count
from pathlib import Path

from exdet_trainer.data import Photo
from exdet_trainer.data.source import Source
from exdet_trainer.options.settings import Settings

Command = list[str]  # the arguments of `exdet`


def typed(command: Command) -> list[str]:
    """The words of its line."""
    return ["exdet", *map(_for_windows if sys.platform == "win32" else shlex.quote, command)]


def _for_windows(argument: str) -> str:
    """Double quotes suit both of its shells, but only PowerShell's single quotes keep everything as text."""
    if re.fullmatch(r"[\w./\\:-]+", argument):
        return argument
    if re.search('[$`%!"\u201c-\u201e]', argument):
        return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", argument) + "'"
    return f'"{argument}"'


@dataclass(frozen=True)
class Commands:
    """What they write gets a name that is still free, in the folder where they run."""

    model: str  # a file or a built-in name
    source: Source
    origin: Sequence[str] = ()  # options of every training

    def detect(self, photos: Iterable[Photo], output: str = "draw", **options: object) -> Command:
        folder = self._free("drawn" if output == "draw" else "to-correct")
        return ["detect", _path(self.model), *_files(photos), *_options(**options), f"--{output}", f"{folder}/"]

    def check(self) -> Command:
        is_split = self.source.purpose == "test" and bool(self.source.splits)
        return ["check", *self._data(self.source.paths), *["--test"] * is_split]

    def evaluate(self, paths: Sequence[Path]) -> Command:
        return ["eval", _path(self.model), *self._data(paths), "--report", self._free("test.html")]

    def train(self, paths: Sequence[Path], **settings: object) -> Command:
        usual = {field.name: field.default for field in fields(Settings)}
        chosen = {name: value for name, value in settings.items() if value != usual.get(name, value)}
        negatives = ["--negatives", *map(_path, self.source.negatives)] if self.source.negatives else []
        return ["train", *self._data(paths), *negatives, *self.origin, *_options(**chosen), "-o", self._free("new.exd")]

    def adapt(self, negatives: Iterable[Photo], **options: object) -> Command:
        start = ["train", "--from", _path(self.model), "--negatives", *_files(negatives)]
        return [*start, *_options(**options), "-o", self._free("adapted.exd")]

    def export(self) -> Command:
        return ["export", _path(self.model), "--to", "pi4", "-o", f"{self._free('pi4')}/"]

    def _data(self, paths: Sequence[Path]) -> Command:
        return [*map(_path, paths), *_options(exif=None if self.source.exif == "auto" else self.source.exif)]

    def _free(self, ending: str) -> str:
        word, dot, suffix = ending.partition(".")
        numbers = chain([""], (f"-{number}" for number in count(2)))
        stem = re.sub(rf"-{word}(-\d+)?$", "", Path(self.model).stem)
        names = (f"{stem}-{word}{number}{dot}{suffix}" for number in numbers)
        return _path(next(name for name in names if not Path(name).exists()))


def _path(path: str | Path) -> str:
    """One that starts with a dash would be taken for an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)


def _files(photos: Iterable[Photo]) -> Command:
    here, paths = Path.cwd(), dict.fromkeys(photo.path for photo in photos)
    return [_path(path.relative_to(here) if path.is_relative_to(here) else path) for path in paths]


def _options(**options: object) -> Command:
    words = []
    for name, value in options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif isinstance(value, list | tuple):
            words += [f"--{flag}", *map(str, value)] if value else []
        elif value is not None:
            text = f"{value:g}" if isinstance(value, float) else str(value)
            words += [f"--{flag}={text}"] if text.startswith("-") else [f"--{flag}", text]
    return words
