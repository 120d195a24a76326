"""The output folder, and the pictures that may join it. Every change is on the disk before its call returns."""

import filecmp
import itertools
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from exdet.errors import ExdetError
from exdet.files import require_writable, write_atomically, writing
from exdet.folders import list_folder
from exdet_trainer.data.discovery.search import discover
from exdet_trainer.data.formats import labelme
from exdet_trainer.data.labels.label_file import KINDS
from exdet_trainer.data.labels.own_output import is_own_output
from exdet_trainer.data.labels.picture_names import is_picture
from exdet_trainer.data.labels.values import LabelError
from exdet_trainer.data.pictures.decoding import preview_picture
from exdet_trainer.data.wording import class_key
from exdet_trainer.labelling.labels import LEARNED, Box, Labels, Status, fitted, merged, read_labels
from exdet_trainer.labelling.picture import Picture, key_of

LONGEST_CLASS_NAME = 100


class LabelFolder:
    """Any thread may call it."""

    def __init__(self, root: Path, class_names: Sequence[str] = ()) -> None:
        require_writable(root / "labels.json")
        self.root = root.absolute()
        self._lock = threading.RLock()
        self._pictures: dict[str, Picture] = {}  # by key, the last saved last
        self._spellings: dict[str, str] = {}
        for name in class_names:
            self.add_class(name)
        self._taken = self._survey() if root.is_dir() else {}

    def _survey(self) -> dict[str, tuple[Path, Labels]]:
        """What is there already. Refuses labels that ours would replace or contradict."""
        files = list_folder(self.root).files
        found: dict[str, tuple[Path, Labels]] = {}
        for path in (path for path in files if is_picture(path) and not is_own_output(path)):
            own = path.with_suffix(".json")
            key = key_of(PurePosixPath(path.relative_to(self.root).as_posix()))
            if key in found:
                raise ExdetError(f"{path} and {found[key][0].name} would share one label file: rename one of them")
            found[key] = path, read_labels(own) if own.exists() else Labels()
        ours = {path.with_suffix(".json") for path, _ in found.values()}
        if any(path.suffix.lower() in KINDS and path not in ours for path in files):
            try:
                records = discover(self.root, "test")[0]
            except LabelError:
                records = []
            if other := next((record for record in records if record.format != labelme.NAME), None):
                raise ExdetError(f"{self.root} holds {other.format} labels: give it as a SOURCE, and another after -o")
        for _, labels in found.values():
            self._spelled(labels.boxes)
        return found

    def present(self) -> list[Path]:
        """The pictures that were there at the start, for `open`."""
        return [path for path, _ in self._taken.values()]

    def open(self, path: Path) -> None:
        name, preview = PurePosixPath(path.relative_to(self.root).as_posix()), preview_picture(path, upright=True)
        labels = self._taken[key_of(name)][1]
        with self._lock:
            labels = labels._replace(boxes=tuple(fitted(self._spelled(labels.boxes), preview.size)))
            self._pictures[key_of(name)] = Picture(name, path, preview.size, preview.thumbnail, labels)

    def add(self, picture: Picture) -> Picture | None:
        """Under another name, if a different picture has its own; None if it is here already."""
        with self._lock:
            stem = picture.name.stem
            for number in itertools.count(2):
                held = self._pictures.get(picture.key)
                path = held.path if held else self._taken.get(picture.key, (None,))[0]
                if path is None and not (self.root / picture.name).with_suffix(".json").exists():
                    break
                if path and path.exists() and filecmp.cmp(path, picture.path, shallow=False):
                    if held and held.labels.status is Status.NEW and picture.labels.status is not Status.NEW:
                        self._write(held, *picture.labels)  # a kill may have come between a copy and its labels
                    return None
                picture = replace(picture, name=picture.name.with_stem(f"{stem}-{number}"))
            if picture.labels.status is Status.NEW:
                self._pictures[picture.key] = picture
                return picture
            return self._write(picture, picture.labels.status, picture.labels.boxes)

    def forget(self, key: str) -> bool:
        """Unless it has been labelled."""
        with self._lock:
            return self._pictures[key].labels.status is Status.NEW and bool(self._pictures.pop(key))

    def get(self, key: str) -> Picture | None:
        return self._pictures.get(key)

    def pictures(self) -> list[Picture]:
        with self._lock:
            return list(self._pictures.values())

    def save(self, key: str, before: Sequence[Box], after: Sequence[Box], status: Status | None = None) -> Picture:
        """Apply a change to what the file holds now. Without a status it keeps its own, or becomes a draft."""
        with self._lock:
            picture = self._pictures[key]
            saved = self._saved(picture)
            before, after, kept = (fitted(each, picture.size) for each in (before, after, saved.boxes))
            status = status or saved.status
            return self._write(picture, Status.DRAFT if status is Status.NEW else status, merged(before, after, kept))

    def _saved(self, picture: Picture) -> Labels:
        path = (self.root / picture.name).with_suffix(".json")
        return read_labels(path) if path.exists() else picture.labels

    def _write(self, picture: Picture, status: Status, boxes: Sequence[Box]) -> Picture:
        labels, path = Labels.of(status, fitted(self._spelled(boxes), picture.size)), self.root / picture.name
        if path != picture.path:
            with writing(path):
                if not path.exists():
                    write_atomically(path, picture.path.read_bytes())
                elif not filecmp.cmp(path, picture.path, shallow=False):
                    raise ExdetError(f"another program has just written {path}: move it away")
        write_atomically(path.with_suffix(".json"), labels.encoded(path.name, picture.size))
        self._pictures.pop(picture.key, None)
        self._pictures[picture.key] = picture = replace(picture, path=path, labels=labels)
        return picture

    def _spelled(self, boxes: Sequence[Box]) -> list[Box]:
        """Training takes Cat and cat as one class, so the page does too."""
        return [box._replace(label=self._spellings.setdefault(class_key(box.label), box.label)) for box in boxes]

    def class_names(self) -> list[str]:
        with self._lock:
            return list(self._spellings.values())

    def class_counts(self) -> dict[str, int]:
        """The objects that are learned from, by class, in the order of their naming."""
        with self._lock:
            labelled = (each.labels for each in self._pictures.values() if each.labels.status in LEARNED)
            counts = Counter(box.label for labels in labelled for box in labels.boxes if not box.ignore)
            return {name: counts[name] for name in self._spellings.values()}

    def add_class(self, name: str) -> str:
        with self._lock:
            return self._spellings.setdefault(class_key(name := checked_class_name(name)), name)

    def rename_class(self, old: str, new: str) -> str:
        """In every file. Giving it the name of another class joins the two."""
        with self._lock:
            new = checked_class_name(new)
            new = new if class_key(new) == class_key(old) else self._spellings.get(class_key(new), new)
            names = (new if name == old else name for name in self._spellings.values())
            self._spellings = {class_key(name): name for name in names}
            for picture in self.pictures():
                if any(box.label == old for box in picture.labels.boxes):
                    status, boxes = self._saved(picture)
                    self._write(picture, status, [b._replace(label=new) if b.label == old else b for b in boxes])
            return new


def checked_class_name(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= LONGEST_CLASS_NAME or not name.isprintable():
        raise ExdetError(f"a class needs a name of 1 to {LONGEST_CLASS_NAME} printable characters")
    if name.lower() in (labelme.IGNORE, labelme.BACKGROUND):
        raise ExdetError(f"LabelMe reserves the name {name}; choose another")
    return name
