"""An `.exd` file, checked, with its sections as arrays over its bytes."""

import json
import math
import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from exdet.abi import Failure
from exdet.errors import ExdetError
from exdet.files import write_atomically
from exdet.layout import HEADER, MAGIC, MAX_FILE_BYTES, SECTION_ALIGNMENT, SECTIONS, TAG, TAGGED_SECTIONS, VERSION
from exdet.native.library import address, library

BUILT_IN = Path(__file__).parent / "models"
CAUSES = {
    Failure.NOT_A_MODEL: "is not an exdet model; `exdet train` makes one",
    Failure.NEWER_MODEL: "was made by a newer exdet; upgrade this one",
    Failure.WRONG_LENGTH: "is cut short or has bytes added; copy it again",
    Failure.WRONG_CHECKSUM: "is damaged (wrong checksum); copy it again",
    Failure.INVALID_MODEL: "is not a valid model (a size or index is out of range); train or copy it again",
}
_LISTS, _COUNTS = ("class_names", "exemplars"), ("classes", "stages")  # those in the text cover all parts


class Model:
    """`model["stumps"]` is a section, `model.header` the header's fields, and `model.about` the text as JSON.

    Classes that were added later have whole models of their own. The header and the sections are the first part's.
    """

    def __init__(self, content: bytes, name: str = "the model") -> None:
        self.content = np.frombuffer(content, np.uint8)
        self.address = address(self.content)
        if failure := library().exdet_check_model(self.address, len(content)):
            raise ExdetError(f"{name} {CAUSES[Failure(failure)]}")
        record = np.frombuffer(content, HEADER, 1)[0]
        self.header = {field: int(record[field]) for field in HEADER.names or ()}
        self.sections: dict[str, np.ndarray] = {}
        offset = _aligned(HEADER.itemsize)
        for section, item, factors in SECTIONS:
            shape = [self.header[factor] if isinstance(factor, str) else factor for factor in factors]
            self.sections[section] = np.frombuffer(content, item, math.prod(shape), offset).reshape(shape)
            offset += _aligned(self.sections[section].nbytes)
        self.sections |= {name: np.empty(0, item) for name, item in TAGGED_SECTIONS}
        while offset < len(content):
            tag = np.frombuffer(content, TAG, 1, offset)[0]
            section, item = TAGGED_SECTIONS[tag["tag"]]
            self.sections[section] = np.frombuffer(content, item, tag["items"], offset + TAG.itemsize)
            offset += TAG.itemsize + _aligned(self.sections[section].nbytes)
        self._added = [Model(part, name) for part in _split(self["parts"])]
        try:
            self.about: dict[str, Any] = json.loads(self["text"].tobytes())
        except (ValueError, RecursionError):
            self.about = {}
        if not self._about_is_valid():
            raise ExdetError(f"{name} is not a valid model (its description is damaged); train or copy it again")
        self.class_names: list[str] = self.about["class_names"]

    def __getitem__(self, section: str) -> np.ndarray:
        return self.sections[section]

    def _about_is_valid(self) -> bool:
        match self.about:
            case {"class_names": list(names), "exemplars": list(exemplars), "training": dict()}:
                named = all(isinstance(name, str) and name.isprintable() for name in names)
                located = all(isinstance(exemplar, dict) for exemplar in exemplars)
                classes, stages = (sum(part.header[count] for part in (self, *self._added)) for count in _COUNTS)
                added = [name for part in self._added for name in part.class_names]
                counts_agree = (len(names), len(exemplars)) == (classes, stages)
                return named and located and counts_agree and names[self.header["classes"] :] == added
        return False

    @property
    def parts(self) -> list["Model"]:
        """Models that each stand alone, and together find what this one does. Most models are their only part."""
        if not self._added:
            return [self]
        own = {key: self.about[key][: self.header[count]] for key, count in zip(_LISTS, _COUNTS, strict=True)}
        return [Model.assemble(self.header, {**self.sections, "parts": np.empty(0)}, self.about | own), *self._added]

    @classmethod
    def join(cls, parts: Sequence["Model"]) -> "Model":
        """The model with these `parts`, which must have the same threshold."""
        first, *added = parts
        if not added:
            return first
        sections = {**first.sections, "parts": np.concatenate([part.content for part in added])}
        lists = {key: [each for part in parts for each in part.about[key]] for key in _LISTS}
        return cls.assemble(first.header, sections, first.about | lists)

    @classmethod
    def assemble(
        cls, settings: Mapping[str, int], sections: Mapping[str, np.ndarray], about: Mapping[str, Any]
    ) -> "Model":
        """Write the file. Its counts come from the sections' shapes, and the header's other fields from `settings`."""
        text = json.dumps(about, separators=(",", ":")).encode()
        sections = {**sections, "text": np.frombuffer(text, np.uint8)}
        header, body = np.zeros(1, HEADER), bytearray(_aligned(HEADER.itemsize))
        for field, value in settings.items():
            header[field] = value
        for section, item, factors in SECTIONS:
            if section not in sections:  # it is empty
                continue
            for factor, size in zip(factors, sections[section].shape, strict=True):
                if isinstance(factor, str):
                    header[factor] = size
            body += _padded(sections[section].astype(item))
        for tag, (section, item) in enumerate(TAGGED_SECTIONS):
            if items := len(sections.get(section, ())):
                body += np.array((tag, items, 0, 0), TAG).tobytes() + _padded(sections[section].astype(item))
        header["magic"], header["version"], header["length"] = int.from_bytes(MAGIC, "little"), VERSION, len(body)
        body[: HEADER.itemsize] = header.tobytes()
        body[12:16] = zlib.crc32(body[16:]).to_bytes(4, "little")
        return cls(bytes(body))

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(path, self.content.tobytes())


def _split(files: np.ndarray) -> Iterator[bytes]:
    while len(files):
        length = int(np.frombuffer(files, HEADER, 1)[0]["length"])
        yield files[:length].tobytes()
        files = files[length:]


def _aligned(size: int) -> int:
    return size + -size % SECTION_ALIGNMENT


def _padded(section: np.ndarray) -> bytes:
    return section.tobytes().ljust(_aligned(section.nbytes), b"\0")


def read_model(source: str | os.PathLike[str]) -> Model:
    """Read a file, or the built-in model of that name."""
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.exd"))}
    path = Path(source) if Path(source).is_file() else built_in.get(os.fspath(source), Path(source))
    try:
        with path.open("rb") as file:
            content = file.read(min(path.stat().st_size, MAX_FILE_BYTES) + 1)
    except OSError as error:
        choices = f" or one of {', '.join(built_in)}" if built_in else ""
        raise ExdetError(f"cannot read the model {source}: {error.strerror}; give an .exd file{choices}") from error
    if len(content) > MAX_FILE_BYTES:
        raise ExdetError(f"{source} is not an exdet model: those are at most {MAX_FILE_BYTES >> 20} MiB")
    return Model(content, str(source))
