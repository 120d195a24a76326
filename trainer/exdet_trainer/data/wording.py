"""Users' names: comparing and ordering them, and putting them into messages."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache


def quoted(value: object, most: int = 60) -> str:
    text = str(value)
    return f"'{text}'" if len(text) <= most else f"'{text[:most]}...'"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "es" if noun.endswith(("x", "s")) else "s")


def listed(names: Iterable[str], most: int = 3) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:most]) + (f" and {len(distinct) - most} more" if len(distinct) > most else "")


def listed_files(names: Iterable[str]) -> str:
    """A few files by name, or many by their number and folders."""
    files = list(dict.fromkeys(names))
    if len(files) == 1 or (len(files) <= 3 and len(listed(files)) <= 60):
        return listed(files)
    folders = [f"{file.rpartition('/')[0]}/" for file in files if "/" in file]
    return counted(len(files), "file") + (f" in {listed(folders)}" if folders else f", such as {files[0]}")


def folded(name: str) -> str:
    """A name without the differences that people do not see or mean: case, encoding of accents, kinds of space."""
    return unicodedata.normalize("NFKC", name).casefold()


@lru_cache(maxsize=4096)
def class_key(label: str | None) -> str:
    """What two spellings of one class have in common. A phone's keyboard may end a typed name with a full stop."""
    key = folded(label or "")
    return key.rstrip(".") or key


def table(rows: Sequence[Sequence[str]]) -> str:
    """Aligned columns: the first to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
    return "\n".join("  ".join(line).rstrip() for line in lines)
