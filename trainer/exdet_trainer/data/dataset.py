"""A loaded data set, with what was decided and what was wrong on the way."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from exdet.errors import ExdetError
from exdet.text import printable
from exdet_trainer.data.photo import Photo
from exdet_trainer.data.source import Source
from exdet_trainer.data.wording import counted, listed


@dataclass(frozen=True)
class Problem:
    file: str
    cause: str

    def __str__(self) -> str:
        return printable(f"{self.file}: {self.cause}")


@dataclass(frozen=True, eq=False)
class Dataset:
    photos: list[Photo]
    class_names: list[str]  # printable, in alphabetical order; each has at least one object
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    category_ids: dict[str, int | str] = field(default_factory=dict)  # by class name, as COCO or YOLO number them
    files: frozenset[Path] = frozenset()  # the label files that were read and their pictures, of every split
    source: Source = field(default_factory=Source)

    def object_counts(self) -> np.ndarray:
        """The number of objects in each class, leaving out ignored ones."""
        class_ids = [photo.class_ids[~photo.ignore] for photo in self.photos]
        return np.bincount(np.concatenate([np.empty(0, np.int32), *class_ids]), minlength=len(self.class_names))

    def protect(self, output: Path, also: Iterable[Path] = ()) -> None:
        """Refuse an output path that would replace one of the user's pictures or label files."""
        namesakes = (path for path in (*self.files, *also) if path.name.casefold() == output.name.casefold())
        if output.exists() and any(path.exists() and output.samefile(path) for path in namesakes):
            raise ExdetError(printable(f"{output} is one of the input files: choose another name for the output"))

    def summary(self, most_problems: int | None = 10) -> str:
        """The notes, the counts and the first problems, a line each."""
        counts = self.object_counts()
        kinds = {
            "background": sum(not len(photo.boxes) for photo in self.photos),
            "model-labelled": sum(photo.model_labelled for photo in self.photos),
        }
        among = ", ".join(f"{count} of them {kind}" for kind, count in kinds.items() if count)
        totals = counted(len(self.photos), "photo") + (f" ({among})" if among else "")
        totals += f", {counted(int(counts.sum()), 'object')}"
        if self.class_names:
            totals += ": " + listed((f"{name} {n}" for name, n in zip(self.class_names, counts, strict=True)), 8)
        lines = [*self.notes, totals]
        if self.problems:
            shown = self.problems[:most_problems]
            lines += [f"{counted(len(self.problems), 'problem')}:", *(f"  {problem}" for problem in shown)]
            if len(shown) < len(self.problems):
                lines.append(f"  and {len(self.problems) - len(shown)} more, which `exdet check` lists")
        return "\n".join(lines)
