"""Loading a data set: find the labels, look at every picture once, and put the two together."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from exdet.errors import ExdetError
from exdet.text import printable
from exdet_trainer.data.checking.assembly import assemble
from exdet_trainer.data.checking.batch import inspect_all
from exdet_trainer.data.checking.inspection import Inspection
from exdet_trainer.data.checking.orientation import EXIF_CHOICES
from exdet_trainer.data.dataset import Dataset
from exdet_trainer.data.discovery.negatives import negative_records
from exdet_trainer.data.discovery.search import discover
from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.values import LabelError
from exdet_trainer.data.source import Source
from exdet_trainer.data.wording import counted

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def load_dataset(paths: Paths, *, purpose: str = "train", negatives: Paths = (), exif: str = "auto") -> Dataset:
    """Read folders or label files in any known format, and `negatives`: pictures, videos or folders of them.

    A folder's own test split is left out when `purpose` is "train", and is all that is read when it is "test".
    `exif` says whether boxes were drawn with EXIF rotation applied: "apply", "ignore", or "auto" to ask the labels.
    Bad boxes and pictures go to `problems`; only an argument that gives nothing usable raises ExdetError.
    """
    if purpose not in ("train", "test"):
        raise ExdetError(f"purpose must be train or test, not {purpose!r}")
    if exif not in EXIF_CHOICES:
        raise ExdetError(f"exif must be one of {', '.join(EXIF_CHOICES)}, not {exif!r}")
    paths, negatives = _each(paths), _each(negatives)
    inspections: list[Inspection] = []
    contexts: list[tuple[Path, Context]] = []
    for given in paths:
        with _reading(given) as path:
            records, context = discover(path, purpose)
            inspections += inspect_all(records, exif, context)
        contexts.append((path, context))
    skipped = {picture for _, context in contexts for picture in context.skipped}
    inspections = [each for each in inspections if each.record.path not in skipped]
    for given in negatives:
        with _reading(given) as path:
            records, context = negative_records(path)
            background = [each for each in inspect_all(records, exif, context) if each.usable]
        # A false alarm's picture, moved to a folder inside the data, would still be found by its label file.
        context.files = {each.record.path for each in background}
        inspections = [each for each in inspections if each.record.path not in context.files] + background
        context.notes.insert(0, counted(len(background), "background photo"))
        contexts.append((path, context))
    problems = [problem for _, context in contexts for problem in dict.fromkeys(context.problems)]
    notes = [printable(f"{path.name}: {note}") for path, context in contexts for note in dict.fromkeys(context.notes)]
    files = frozenset(file for path, context in contexts for file in (path, *context.files))
    splits = frozenset(split for _, context in contexts for split in context.splits)
    source = Source(tuple(paths), tuple(negatives), exif, purpose, splits)
    return replace(assemble(inspections, problems, notes), files=files, source=source)


def _each(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


@contextmanager
def _reading(given: Path) -> Iterator[Path]:
    try:
        given.stat()
        yield Path(os.path.abspath(given))  # noqa: PTH100 (resolving links would rename the user's folders)
    except OSError as error:
        raise ExdetError(printable(f"cannot read {given}: {error.strerror}; check the path")) from error
    except LabelError as error:
        raise ExdetError(printable(f"{given}: {str(error).removeprefix(given.name + ': ')}")) from error
