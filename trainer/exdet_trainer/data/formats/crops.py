"""Folders of positive and negative crops, which have no label files."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.splits import split_named

NAME = "crop folders"
POSITIVE = re.compile(r"(pos|positives?)([ _-]?(images|samples|crops))?", re.IGNORECASE)
NEGATIVE = re.compile(r"(neg|negatives?|bg|backgrounds?)([ _-]?(images|samples|crops))?", re.IGNORECASE)


def read(pictures: Sequence[Path], base: Path, labelled: set[Path]) -> Iterator[Record]:
    """Records for the unlabelled pictures in `pos/`, `pos/CLASS/` and `neg/`, at or under `base`."""
    labelled_folders = {path.parent for path in labelled}
    for path in pictures:
        if path in labelled:
            continue
        folders = path.parts[len(base.parts) - 1 : -1]
        marks = [at for at, name in enumerate(folders) if POSITIVE.fullmatch(name) or NEGATIVE.fullmatch(name)]
        if not marks:
            continue
        record = Record((path.name,), path=path)
        if POSITIVE.fullmatch(folders[marks[-1]]):
            if path.parent in labelled_folders:  # whole scenes, of which this one has not been labelled yet
                continue
            classes = (name for name in folders[marks[-1] + 1 :] if not split_named(name))
            record.add(next(classes, None), (0, 0, 1, 1), normalised=True)
        yield record
