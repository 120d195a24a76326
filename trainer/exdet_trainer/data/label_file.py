"""A file that may hold labels, parsed at most once however many readers look at it."""

import json
import re
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from exdet_trainer.data.records import LabelError

MAX_BYTES = 1 << 30  # twice the largest file of the COCO data set itself
SUFFIXES = {
    "json": (".json",),
    "xml": (".xml",),
    "table": (".csv", ".tsv"),
    "text": (".txt", ".dat", ".info", ".lst", ".idx"),
}
KINDS = {suffix: kind for kind, suffixes in SUFFIXES.items() for suffix in suffixes}
BARE_AMPERSAND = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)")
IMGLAB_NAME = re.compile(rb"(<image file=')([^\n<>]{1,1000}?)('(?: width=|\s*/?>))")


class LabelFile:
    def __init__(self, path: Path, most_bytes: int = MAX_BYTES) -> None:
        self.path = path
        self.kind = KINDS.get(path.suffix.lower(), "text")
        self._most_bytes = most_bytes

    @cached_property
    def content(self) -> bytes:
        try:
            if not self.path.is_file():
                raise LabelError("it is not an ordinary file")
            if self.path.stat().st_size > self._most_bytes:
                raise LabelError(f"it is larger than the limit of {self._most_bytes >> 20} MB; split it")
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
        stripped = enumerate((line.strip() for line in self.text.splitlines()), 1)
        return [(at, line) for at, line in stripped if line and not line.startswith("#")]

    @cached_property
    def json(self) -> Any:
        content = self.content
        try:
            return json.loads(content)
        except (ValueError, RecursionError) as error:
            raise LabelError(f"it is not valid JSON ({error}); export it again") from error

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
