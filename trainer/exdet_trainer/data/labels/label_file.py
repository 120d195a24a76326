"""A file that may hold labels, parsed at most once however many readers look at it."""

import json
import re
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from exdet_trainer.data.labels.picture_names import ANY_ENDING, is_media_name, stem_of
from exdet_trainer.data.labels.values import LabelError

# COCO's own largest file has 450.
MAX_MEGABYTES = {"json": 1024, "jsonl": 256, "xml": 256, "table": 256, "text": 64, "yaml": 1}
MAX_LINES = 1_000_000  # of a text file; MOT20's longest sequence has three quarters of that
MAX_YAML_DEPTH = 20
SUFFIXES = {
    "json": (".json", ".labels"),
    "jsonl": (".jsonl", ".ndjson"),
    "xml": (".xml",),
    "table": (".csv", ".tsv"),
    "text": (".txt", ".dat", ".info", ".lst", ".idx"),
    "yaml": (".yaml", ".yml"),
}
KINDS = {suffix: kind for kind, suffixes in SUFFIXES.items() for suffix in suffixes}
BLANKS = " \t\N{NO-BREAK SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"  # the last is the byte-order mark of an appended file
BARE_AMPERSAND = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)")
IMGLAB_NAME = re.compile(rb"(<image file=')([^\n<>]{1,1000}?)('(?: width=|\s*/?>))")


class LabelFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.kind = KINDS.get(path.suffix.lower(), "text")

    def own_picture(self, written: object = None) -> tuple[str, ...]:
        """The names for the picture of a per-picture file. Renaming both files leaves the written name stale."""
        own = self.path.stem + ANY_ENDING
        name = str(written or "").strip()
        if name and stem_of(name.replace("\\", "/").rpartition("/")[2]) == stem_of(own):
            return (name,)
        # `a.jpg.txt` belongs to `a.jpg.png` if there is one, and otherwise to `a.jpg`.
        return tuple(filter(None, (own, self.path.stem if is_media_name(self.path.stem) else "", name)))

    @cached_property
    def content(self) -> bytes:
        try:
            if not self.path.is_file():
                raise LabelError("it is not an ordinary file")
            if self.path.stat().st_size > MAX_MEGABYTES[self.kind] << 20:
                raise LabelError(f"it is larger than the limit of {MAX_MEGABYTES[self.kind]} MB; split it")
            return self.path.read_bytes()
        except OSError as error:
            raise LabelError(f"cannot read it: {error.strerror}") from error

    @cached_property
    def text(self) -> str:
        try:
            return self.content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise LabelError("it is not UTF-8 text; save it as UTF-8") from error

    @cached_property
    def lines(self) -> list[tuple[int, str]]:
        """Stripped lines with their numbers, less empty ones and comments."""
        if max(map(self.text.count, "\r\n")) > MAX_LINES:
            raise LabelError(f"it is longer than the limit of {MAX_LINES:,} lines; split it")
        stripped = enumerate((line.strip(BLANKS) for line in self.text.splitlines()), 1)
        return [(at, line) for at, line in stripped if line and not _is_comment(line)]

    @property
    def first_lines(self) -> list[tuple[int, str]]:
        """Enough to tell the format by."""
        return self.lines[:10]

    @cached_property
    def yaml(self) -> Any:
        """Strings, lists and dicts only: a class called `no` or `007` keeps its name, and no tag makes an object."""
        try:
            depth = 0
            for event in yaml.parse(self.content, yaml.BaseLoader):  # the parser is quadratic in the depth
                depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
                if depth > MAX_YAML_DEPTH:
                    raise LabelError(f"it is nested more than {MAX_YAML_DEPTH} deep; keep only names and paths")
            return yaml.load(self.content, yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise LabelError(f"it is not valid YAML ({' '.join(str(error).split())[:200]}); correct it") from error

    @cached_property
    def json(self) -> Any:
        return parse_json(self.content)

    @cached_property
    def xml(self) -> ElementTree.Element:
        content = self.content.lstrip()
        if b"<!ENTITY" in content:  # no labelling tool writes one, and a few lines of them can fill the memory
            raise LabelError("it defines XML entities; remove its DOCTYPE")
        # imglab and home-made scripts write names without escaping them.
        content = BARE_AMPERSAND.sub(b"&amp;", content)
        content = IMGLAB_NAME.sub(lambda name: name[1] + name[2].replace(b"'", b"&apos;") + name[3], content)
        try:
            return ElementTree.fromstring(content)
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            raise LabelError(f"it is not valid XML ({error}); export it again") from error


def parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise LabelError(f"it is not valid JSON ({error}); export it again") from error


def _is_comment(line: str) -> bool:
    """A class or a picture may be called `#3`."""
    return line.startswith("#") and not line[1:2].isdigit()
