"""Where a data set was read from, so that a command can be written to read it, or its other split, again."""

import re
from dataclasses import dataclass
from pathlib import Path

from exdet_trainer.data.labels.splits import split_named


@dataclass(frozen=True)
class Source:
    paths: tuple[Path, ...] = ()  # as they were given
    negatives: tuple[Path, ...] = ()
    exif: str = "auto"
    purpose: str = "train"
    splits: frozenset[str | None] = frozenset()  # those with objects, of the paths in which a split was chosen

    def training_split(self) -> tuple[Path, ...]:
        """The paths that give the training photos which go with these test photos; none if there are no such."""
        return self.paths if self._is_divided else self._beside("train")

    def test_split(self) -> tuple[Path, ...]:
        """Those that give the test photos which go with these training photos."""
        if self._is_divided:
            return self.paths if self.purpose == "train" else ()
        return self._beside("test") or self._beside("validation")

    @property
    def _is_divided(self) -> bool:
        return len(self.splits) > 1 and bool(self.splits & {"test", "validation"})

    def _beside(self, split: str) -> tuple[Path, ...]:
        """A file or folder that is named like the one given, but for the other side of the division."""
        own = split_named(self.paths[0].name) if len(self.paths) == 1 else None
        if not own or (own == "train") == (split == "train"):
            return ()
        path = self.paths[0]
        alike = (each for each in sorted(path.parent.glob("*")) if _pattern(each) == _pattern(path))
        return tuple(each for each in alike if split_named(each.name) == split)[:1]


def _pattern(path: Path) -> str:
    """Its name without the word for its split."""
    return re.sub("[A-Z]?[a-z]+|[A-Z]+", lambda word: "" if split_named(word[0]) else word[0], path.name)
