"""Pictures' names, and what labelling tools do to them."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from exdet.images import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from exdet_trainer.data.wording import folded

ANY_ENDING = ".*"
LONGEST_NAME = 255
MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES
PICTURE_ENDING = f"(?i:{'|'.join(map(re.escape, sorted(IMAGE_SUFFIXES)))})"
# Label Studio puts `0a1b2c3d-` before the name of an upload, and `0a1b2c3d__` before that of a picture that it exports.
UPLOAD_PREFIX, EXPORT_PREFIX = re.compile(r"(?<![^/])[0-9a-f]{8}-"), re.compile(r"(?<![^/])[0-9a-f]{8}__")
_MENTION = re.compile(rf"{PICTURE_ENDING}(?![A-Za-z0-9])")
_NOT_IN_A_WORD = re.compile(r"[\s\"'<>,;=|/\\]")


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def is_media_name(name: str) -> bool:
    return name[name.rfind(".") :].lower() in MEDIA_SUFFIXES


def stem_of(name: str) -> str:
    """A name without its one picture or video ending, in a form for comparing."""
    return folded(name[: name.rfind(".")] if is_media_name(name) or name.endswith(ANY_ENDING) else name)


def spellings(written: str) -> Iterator[str]:
    """A path as it is written, and then as it may have been before a tool made an address or an upload of it."""
    path = written.strip().replace("\\", "/")
    yield path
    address = unquote(path.rpartition("?d=")[2].partition("?")[0]).replace("\\", "/")
    unexported = EXPORT_PREFIX.sub("", address)
    yield from (
        each for each in dict.fromkeys((address, unexported, UPLOAD_PREFIX.sub("", unexported))) if each != path
    )


def as_uploaded(stem: str) -> str:
    """What is left of a picture's own stem in Label Studio, which puts `_` for a space and drops most punctuation."""
    return re.sub(r"[^-\w.]", "", EXPORT_PREFIX.sub("", stem).strip().replace(" ", "_"))


def mentions_pictures(text: str) -> bool:
    return _MENTION.search(text) is not None


def mentioned_pictures(text: str) -> set[str]:
    """The `last_word` of the stem of each picture that a text in any format names."""
    starts = (match.start() for match in _MENTION.finditer(text))
    return {last_word(folded(text[max(0, start - LONGEST_NAME) : start])) for start in starts}


def last_word(stem: str) -> str:
    """Where a name with spaces begins cannot be told without knowing the format, but where it ends can."""
    return _NOT_IN_A_WORD.split(stem)[-1]
