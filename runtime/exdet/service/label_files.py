"""Which snapshots someone has labelled, in any format. Every format names a label file after its picture, or names
the picture in a label file, so none needs to be understood."""

import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

STEM = r"exdet-\d{8}T\d{6}Z-\d{6}-[0-9a-f]{8}"
# A log of events, which may well be kept here, names every snapshot without labelling any.
MENTION = re.compile(b'(?<!"snapshot": ")' + STEM.encode())
LISTS = (".json", ".jsonl", ".xml", ".csv", ".tsv", ".txt", ".dat", ".labels", ".yaml", ".yml")
NEIGHBOURS = ("labels", "annotations")  # where YOLO, VOC and COCO keep labels, beside the pictures' folder
DEPTH = 2  # as far as labels/train/
BLOCK_BYTES = 1 << 20


class LabelFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._read: dict[tuple[str, int, int], set[str]] = {}  # by path, time and size

    def stems(self) -> set[str]:
        """The snapshots that a file other than their own two is named after, or names."""
        roots = [self._folder]
        with suppress(OSError):
            roots += [path for path in self._folder.parent.iterdir() if path.name.lower() in NEIGHBOURS]
        own_file = re.compile(re.escape(f"{self._folder}{os.sep}") + rf"{STEM}\.(jpg|json)")
        stems, known, self._read = set(), self._read, {}
        for root in roots:
            for entry in _files(str(root), DEPTH):
                if own_file.fullmatch(entry.path):
                    continue
                if named := re.findall(STEM, entry.name):
                    stems.update(named)
                elif entry.name.lower().endswith((*LISTS, ".zip")):
                    with suppress(OSError):
                        key = entry.path, entry.stat().st_mtime_ns, entry.stat().st_size
                        self._read[key] = known[key] if key in known else _named_in(Path(entry.path))
                        stems |= self._read[key]
        return stems


def _files(folder: str, depth: int) -> Iterator[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file():
                yield entry
            elif depth and not entry.name.startswith("."):
                yield from _files(entry.path, depth - 1)


def _named_in(path: Path) -> set[str]:
    if path.suffix.lower() != ".zip":
        with path.open("rb") as file:
            return _mentions(file)
    stems = set()
    with suppress(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError), zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.lower().endswith(LISTS):
                with archive.open(name) as member:
                    stems |= {*re.findall(STEM, name), *_mentions(member)}
    return stems


def _mentions(file: IO[bytes]) -> set[str]:
    stems, tail = set[str](), b""
    while block := file.read(BLOCK_BYTES):
        text = tail + block.replace(b"\0", b"")  # which makes UTF-16 readable too
        stems |= {found[0].decode() for found in MENTION.finditer(text) if found.end() > len(tail)}
        tail = text[-100:]
    return stems
