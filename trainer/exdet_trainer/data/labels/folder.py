"""The files under a folder, and finding the picture that a label names among them."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from exdet.folders import Listing, list_folder
from exdet.text import printable
from exdet_trainer.data.labels.own_output import is_own_output
from exdet_trainer.data.labels.picture_names import as_uploaded, is_media_name, is_picture, spellings, stem_of
from exdet_trainer.data.labels.splits import SPLIT_WORDS, split_named
from exdet_trainer.data.labels.values import LabelError
from exdet_trainer.data.wording import folded, quoted

LONGEST_TAIL = 6  # parts of another machine's path that are tried under the data's folder
MANY_NAMESAKES = 8  # folders with a picture of one name; among more, the choice is remembered
LABEL_FOLDER = re.compile(r"annotations?|labels?(_\d)?|labeltxt|gt", re.IGNORECASE)
PICTURE_FOLDER = re.compile(r"(jpeg|.*[ _-])?(images?|imgs?|photos|pictures|pics|frames|videos|clips)(_?\d)?", re.I)
Index = dict[str, dict[Path, list[Path]]]  # pictures and videos by stem, then by folder


class Match(NamedTuple):
    path: Path
    written: PurePosixPath  # the name by which it was found, as the labels have it

    @property
    def shared_tail(self) -> int:
        return _shared_tail(self.written.parts, self.path.parts)


def _shared_tail(one: Sequence[str], other: Sequence[str]) -> int:
    """How many of their last parts two paths have in common."""
    pairs = zip(reversed(one), reversed(other), strict=False)
    return sum(1 for _ in takewhile(lambda pair: folded(pair[0]) == folded(pair[1]), pairs))


def exists(path: Path) -> bool:
    """Whether this is an ordinary file; false also for a name that the system cannot take."""
    return os.path.isfile(path)  # noqa: PTH113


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
        self._homes: dict[Path, Path] = {}

    @cached_property
    def listing(self) -> Listing:
        return list_folder(self.root)

    @property
    def files(self) -> list[Path]:
        return self.listing.files

    @cached_property
    def media(self) -> list[Path]:
        """The pictures and videos under the root or, if it holds only labels, next to it."""
        own = [path for path in self.files if is_media_name(path.name)]
        has_photos = not all(map(is_own_output, own))
        return own if has_photos else [path for path in self._neighbours() if is_media_name(path.name)]

    @cached_property
    def media_by_folder(self) -> dict[Path, list[Path]]:
        folders = defaultdict(list)
        for path in self.media:
            folders[path.parent].append(path)
        return dict(folders)

    @cached_property
    def media_folders_under(self) -> dict[Path, list[Path]]:
        under = defaultdict(list)
        for folder in self.media_by_folder:
            for place in (folder, *folder.parents):
                under[place].append(folder)
        return dict(under)

    def name_of(self, path: Path) -> str:
        for top in (self.root.parts, self.root.parts[:-1]):
            if path.parts[: len(top)] == top and len(path.parts) > len(top) > 1:
                return printable("/".join(path.parts[len(top) :]))
        return printable(path.name)

    def has_picture(self, names: Sequence[str]) -> bool:
        namesakes = (self._namesakes(PurePosixPath(spelling)) for name in names for spelling in spellings(name))
        return any(is_picture(path) for by_folder in namesakes for paths in by_folder.values() for path in paths)

    def find(self, names: Sequence[str], label_path: Path) -> Match:
        """The picture that `label_path` calls by one of `names`, which may be paths on another machine."""
        matches = []
        for name in names:
            found = (self._find(PurePosixPath(spelling), label_path) for spelling in spellings(name))
            if path := next(filter(None, found), None):
                matches.append(Match(path, PurePosixPath(next(spellings(name)))))
                if len(names) == 1 or not self.is_foreign(path, label_path):
                    return matches[-1]
        if matches:
            return matches[0]
        if undecodable := self._other_files.get(folded(PurePosixPath(next(spellings(names[-1]))).name)):
            raise LabelError(f"{undecodable} is not in a picture format that exdet reads; save it as JPEG or PNG")
        wanted = " or ".join(quoted(name, 200) for name in names[:2])
        raise LabelError(f"no picture {wanted} in or under {self.root.name}/; put it there")

    def is_foreign(self, picture: Path, label_path: Path) -> bool:
        """Whether a label file has pictures of its own nearby, and this one lies elsewhere."""
        home = self._home(label_path.parent).parts
        return picture.parts[: len(home)] != home

    def _home(self, place: Path) -> Path:
        """The folder under which the labels in `place` have their own pictures; the top one if they have none."""
        if place not in self._homes:
            homes = (_beside_labels(place), place, place.parent if LABEL_FOLDER.fullmatch(place.name) else None)
            found = (home for home in homes if home is not None and home in self.media_folders_under)
            self._homes[place] = next(found, Path(place.anchor))
        return self._homes[place]

    def _neighbours(self) -> Iterator[Path]:
        """What lies beside the root. Of folders, only those named for pictures: the others may be other data sets."""
        with suppress(OSError):
            for path in sorted(self.root.parent.iterdir()):
                if exists(path) and not path.name.startswith("."):
                    yield path
                elif PICTURE_FOLDER.fullmatch(path.name) or path.name.lower() in SPLIT_WORDS:
                    yield from list_folder(path).files

    @cached_property
    def _other_files(self) -> dict[str, str]:
        return {folded(path.name): path.name for path in self.files if not is_media_name(path.name)}

    @cached_property
    def _by_stem(self) -> Index:
        return self._index(stem_of)

    @cached_property
    def _by_uploaded_stem(self) -> Index:
        return self._index(lambda name: as_uploaded(stem_of(name)))

    def _index(self, key: Callable[[str], str]) -> Index:
        index: Index = defaultdict(dict)
        for folder, paths in self.media_by_folder.items():
            for path in paths:
                index[key(path.name)].setdefault(folder, []).append(path)
        return index

    def _namesakes(self, written: PurePosixPath) -> dict[Path, list[Path]]:
        stem = stem_of(written.name)
        # Tools that convert a picture often add the new ending to the old.
        return (
            self._by_stem.get(stem) or self._by_stem.get(folded(written.name)) or self._by_uploaded_stem.get(stem, {})
        )

    def _find(self, written: PurePosixPath, label_path: Path) -> Path | None:
        return next(filter(exists, self._as_written(written, label_path)), None) or self._by_name(written, label_path)

    def _as_written(self, written: PurePosixPath, label_path: Path) -> Iterator[Path]:
        if is_media_name(written.name):
            yield Path(os.path.normpath(label_path.parent / written))
            if len(written.parts) > 1:
                yield Path(os.path.normpath(self.root / written))
                yield Path(os.path.normpath(self.root.parent / written))
            tail = [part for part in written.parts[-LONGEST_TAIL:] if part not in ("/", "//", "..")]
            yield from (self.root.joinpath(*tail[start:]) for start in range(len(tail) - 1))

    def _by_name(self, written: PurePosixPath, label_path: Path) -> Path | None:
        by_folder = self._namesakes(written)
        if not by_folder:
            return None
        place = _beside_labels(label_path.parent)
        if place is None or place not in by_folder:
            place = self._choose(by_folder, written, label_path)
        paths = by_folder[place]
        if len({stem_of(path.name) for path in paths}) > 1:
            raise LabelError(f"{quoted(written.name)} may be {paths[0].name} or {paths[-1].name}; rename the other")
        return max(paths, key=lambda path: (folded(path.name) == folded(written.name), is_picture(path)))

    def _choose(self, by_folder: dict[Path, list[Path]], written: PurePosixPath, label_path: Path) -> Path:
        """The nearest folder, by a search that stays linear when a thousand folders each hold a frame_001."""
        if len(by_folder) <= MANY_NAMESAKES:
            return self._nearest(by_folder, written, label_path)
        own_name = "" if folded(label_path.stem) == stem_of(written.name) else label_path.stem
        asker = label_path.parent, own_name, written.parent, len(by_folder)
        if self._chosen.get(asker) not in by_folder:
            at_home = self.media_folders_under.get(self._home(label_path.parent), [])
            nearby = {place: by_folder[place] for place in at_home if place in by_folder}
            self._chosen[asker] = self._nearest(nearby or by_folder, written, label_path)
        return self._chosen[asker]

    def _nearest(self, by_folder: dict[Path, list[Path]], written: PurePosixPath, label_path: Path) -> Path:
        places = list(by_folder)
        if len(places) == 1:
            return places[0]
        depth = len(self.root.parts) - (not places[0].is_relative_to(self.root))
        # A picture among the labels is more likely a mask than the photo.
        label_parts = {folded(part) for part in label_path.parent.parts[depth:] if not LABEL_FOLDER.fullmatch(part)}
        label_split, label_stem = split_named(label_path.stem), folded(label_path.stem)

        def closeness(place: Path) -> tuple[int, ...]:
            parts = [folded(part) for part in place.parts[depth:]]
            return (
                _shared_tail(parts, written.parent.parts),
                len(label_parts.intersection(parts)),
                label_split is not None and label_split in map(split_named, parts),
                folded(place.name) in (label_stem, label_stem.partition("_")[2]),  # CVAT's instances_north.json
                place == label_path.parent and not LABEL_FOLDER.fullmatch(place.name),
                any(folded(path.name) == folded(written.name) for path in by_folder[place]),
                any(PICTURE_FOLDER.fullmatch(part) for part in parts[-2:]),
            )

        (best, place), (second, other) = sorted(((closeness(place), place) for place in places), reverse=True)[:2]
        if best == second:
            both = f"{self.name_of(other)}/ and {self.name_of(place)}/"
            raise LabelError(f"{both} both hold a picture {quoted(written.name)}; name its folder in the labels")
        return place
