"""A data set's own division into training, validation and test parts."""

import re
from collections.abc import Iterable
from functools import lru_cache

from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.values import LabelError
from exdet_trainer.data.wording import counted, listed

SPLIT_WORDS = {
    **dict.fromkeys(("train", "training", "trainval", "trainset"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "valset"), "validation"),
    **dict.fromkeys(("test", "testing", "testset"), "test"),
}


@lru_cache(maxsize=4096)
def split_named(name: str) -> str | None:
    """The split that a name such as `instances_val2017` or `TestImages` stands for."""
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+", name)
    splits = {SPLIT_WORDS.get(word.lower()) for word in words} - {None}
    if splits == {"train", "validation"}:
        return "train"
    return splits.pop() if len(splits) == 1 else None


def innermost_split(names: Iterable[str]) -> str | None:
    return next(filter(None, map(split_named, reversed(list(names)))), None)


def strictest(splits: Iterable[str | None]) -> str | None:
    """Of the splits that claim one picture: a test photo is never trained on, nor a training photo tested."""
    claims = set(splits)
    return next((split for split in ("test", "train", "validation") if split in claims), None)


def select(records: list[Record], purpose: str) -> tuple[list[Record], list[str]]:
    """The records for training or for testing, with notes. The two share none, if the set has splits at all."""
    with_objects = {record.split for record in records if record.boxes}
    tested = next((split for split in ("test", "validation") if split in with_objects), None)
    if purpose == "test":
        chosen = [record for record in records if record.split == tested] if tested else records
        return chosen, [f"used its {tested} split" if tested else "used all of it, as it has no test split"]
    if with_objects == {"test"}:
        sources = listed(record.source for record in records)
        raise LabelError(
            f"all its labels ({sources}) are in a test split; to train on them, give their own file or folder"
        )
    # Without a test split, `eval` measures on the validation split, so that must stay unseen too.
    held = {"test", tested} - {None} if len(with_objects) > 1 else {"test"}
    photos = {(record.path, record.frame): record.split for record in records}
    counts = {split: list(photos.values()).count(split) for split in ("validation", "test")}
    notes = [f"held out its {split} split, {counted(n, 'photo')}" for split, n in counts.items() if n and split in held]
    return [record for record in records if record.split not in held], notes
