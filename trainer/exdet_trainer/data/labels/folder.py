"""The files under a folder, and finding the picture that a label names among them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath

from exdet.errors import ExdetError
from exdet.images import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from exdet.text import printable
from exdet_trainer.data.labels.records import LabelError
from exdet_trainer.data.labels.splits import split_named
from exdet_trainer.data.wording import folded, natural_order, quoted

MAX_FILES = 1_000_000
LONGEST_TAIL = 6  # parts of another machine's path that are tried under the data's folder
SHEET_NAME = "contact-sheet.jpg"  # `exdet check .` leaves it among the photos, where it would pass for background
MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES
LABEL_FOLDER = re.compile(r"annotations?|labels?(_\d)?", re.IGNORECASE)


def files_under(folder: Path) -> list[Path]:
    """In a fixed order, without hidden files, and following each link once."""
    files: list[Path] = []
    visited = set()
    for place, subfolders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(place)
        if real in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = _visible(subfolders)
        parent = Path(place)
        files += [parent / name for name in _visible(names) if name != SHEET_NAME]
        if len(files) > MAX_FILES:
            raise ExdetError(printable(f"{folder} holds over {MAX_FILES:,} files: give the data a folder of its own"))
    return files


def _visible(names: list[str]) -> list[str]:
    return sorted((name for name in sorted(names) if not name.startswith((".", "__MACOSX"))), key=natural_order)


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def is_media_name(name: str) -> bool:
    return name[name.rfind(".") :].lower() in MEDIA_SUFFIXES


def exists(path: Path) -> bool:
    """Whether this is an ordinary file; false also for a name that the system cannot take."""
    return os.path.isfile(path)  # noqa: PTH113


def stem_of(name: str) -> str:
    return folded(name[: name.rfind(".")] if is_media_name(name) else name)


@lru_cache(maxsize=16)
def _beside_labels(place: Path) -> Path | None:
    """The images/x that goes with a labels/x."""
    at = max((at for at, part in enumerate(place.parts) if part == "labels"), default=None)
    return None if at is None else Path(*place.parts[:at], "images", *place.parts[at + 1 :])


class Folder:
    """Where the pictures of one DATA argument are looked for."""

    def __init__(self, given: Path) -> None:
        self.base = given if given.is_dir() else given.parent
        # Labels in a folder of their own have their pictures beside that folder.
        above = [place.parent for place in (self.base, self.base.parent) if LABEL_FOLDER.fullmatch(place.name)]
        self.root = above[0] if above else self.base
        self._chosen: dict[tuple[object, ...], Path] = {}

    @cached_property
    def files(self) -> list[Path]:
        return files_under(self.root)

    @cached_property
    def media(self) -> dict[str, dict[Path, list[Path]]]:
        """Pictures and videos by stem, then by folder."""
        index: dict[str, dict[Path, list[Path]]] = defaultdict(dict)
        for path in self.files:
            if is_media_name(path.name):
                index[stem_of(path.name)].setdefault(path.parent, []).append(path)
        return dict(index)

    def name_of(self, path: Path) -> str:
        depth = len(self.root.parts)
        inside = path.parts[:depth] == self.root.parts
        return printable("/".join(path.parts[depth:]) if inside and path != self.root else path.name)

    def has_picture(self, stem: str) -> bool:
        return any(is_picture(path) for paths in self.media.get(stem, {}).values() for path in paths)

    def find(self, names: Sequence[str], label_path: Path) -> Path:
        """The picture that `label_path` calls by one of `names`, which may be paths on another machine."""
        for name in names:
            written = PurePosixPath(name.strip().replace("\\", "/"))
            found = next(filter(exists, self._as_written(written, label_path)), None)
            if found := found or self._by_stem(written, label_path):
                return found
        raise LabelError(f"no picture {quoted(names[0], 200)} in or under {self.root.name}/; put it there")

    def _as_written(self, written: PurePosixPath, label_path: Path) -> Iterator[Path]:
        if is_media_name(written.name):
            yield Path(os.path.normpath(label_path.parent / written))
            if len(written.parts) > 1:
                yield Path(os.path.normpath(self.root / written))
                yield Path(os.path.normpath(self.root.parent / written))
            tail = [part for part in written.parts[-LONGEST_TAIL:] if part not in ("/", "//", "..")]
            yield from (self.root.joinpath(*tail[start:]) for start in range(len(tail) - 1))

    def _by_stem(self, written: PurePosixPath, label_path: Path) -> Path | None:
        by_folder = self.media.get(stem_of(written.name))
        if not by_folder:
            return None
        # Remembering the choice keeps the search linear when a thousand folders each hold a frame_001.
        asker = label_path.parent, split_named(label_path.stem), written.parent
        place = self._chosen.get(asker) or _beside_labels(label_path.parent)
        if place not in by_folder:
            place = self._nearest(list(by_folder), written, label_path)
            if len(by_folder) > 1:
                self._chosen[asker] = place
        return max(by_folder[place], key=lambda path: (folded(path.name) == folded(written.name), is_picture(path)))

    def _nearest(self, places: list[Path], written: PurePosixPath, label_path: Path) -> Path:
        if len(places) == 1:
            return places[0]
        wanted = [folded(part) for part in written.parent.parts]
        depth = len(self.root.parts)
        label_parts, label_split = set(map(folded, label_path.parent.parts[depth:])), split_named(label_path.stem)

        def closeness(place: Path) -> tuple[int, ...]:
            parts = [folded(part) for part in place.parts[depth:]]
            return (
                len(os.path.commonprefix([parts[::-1], wanted[::-1]])),  # noqa: RUF071
                len(label_parts.intersection(parts)),
                label_split is not None and label_split in map(split_named, parts),
                place == label_path.parent,
                any(part in ("images", "jpegimages", "image_2") for part in parts[-2:]),
            )

        best, second = sorted(places, key=closeness, reverse=True)[:2]
        if closeness(best) == closeness(second):
            both = f"{self.name_of(best)}/ and {self.name_of(second)}/"
            raise LabelError(f"{both} both hold a picture {quoted(written.name)}; name its folder in the labels")
        return best
