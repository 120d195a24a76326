"""Loading a data set: find the labels, look at every picture once, and put the two together."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from exdet.errors import ExdetError
from exdet.parallel import core_count, ordered_map
from exdet.text import printable
from exdet_trainer.data.checking.assembly import assemble
from exdet_trainer.data.checking.inspection import EXIF_CHOICES, Inspection, inspect
from exdet_trainer.data.dataset import Dataset, Problem
from exdet_trainer.data.discovery.negatives import negative_records
from exdet_trainer.data.discovery.search import discover
from exdet_trainer.data.labels.records import LabelError, Record
from exdet_trainer.data.wording import counted

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
BATCH = 32  # pictures that a thread takes at a time, so that a clip's frames are mostly read in order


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
    inspections: list[Inspection] = []
    problems: list[Problem] = []
    notes: list[str] = []
    files: set[Path] = set()
    for given in _each(paths):
        with _reading(given) as path:
            records, context = discover(path, purpose)
            inspections += _inspected(records, exif, context.problems)
        problems += context.problems
        files |= {path, *context.files}
        notes += [printable(f"{path.name}: {note}") for note in context.notes]
    for given in _each(negatives):
        own_problems: list[Problem] = []
        with _reading(given) as path:
            background = _inspected(negative_records(path, own_problems), exif, own_problems)
        # A false alarm's picture, moved to a folder inside the data, would still be found by its label file.
        declared = {each.record.path for each in background}
        inspections = [each for each in inspections if each.record.path not in declared] + background
        files |= {path, *declared}
        problems += own_problems
        notes.append(printable(f"{path.name}: {counted(len(background), 'background photo')}"))
    return replace(assemble(inspections, problems, notes), files=frozenset(files))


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


def _inspected(records: list[Record], exif: str, problems: list[Problem]) -> list[Inspection]:
    """The usable records. What is wrong with any is added to `problems`."""
    # A clip's frames are looked at together and in order, so that it is decoded once.
    frames = sorted((each for each in records if each.frame is not None), key=lambda each: (each.path, each.frame))
    stills = [record for record in records if record.frame is None]
    batches = [frames, *(stills[start : start + BATCH] for start in range(0, len(stills), BATCH))]
    with ordered_map(core_count()) as map_:
        done = map_(lambda batch: {id(record): inspect(record, exif) for record in batch}, batches)
        by_record = {key: inspection for batch in done for key, inspection in batch.items()}
    inspections = [by_record[id(record)] for record in records]
    problems += [Problem(each.record.name, cause) for each in inspections for cause in each.problems]
    usable = [inspection for inspection in inspections if inspection.usable]
    if not usable:
        raise LabelError(f"no photo is usable: {problems[0]}" if problems else "it holds no pictures or videos")
    return usable
