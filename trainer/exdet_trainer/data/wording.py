"""Users' names: comparing and ordering them, and putting them into messages."""

import re
import unicodedata
from collections.abc import Iterable, Sequence


def quoted(value: object, most: int = 60) -> str:
    text = str(value)
    return f"'{text}'" if len(text) <= most else f"'{text[:most]}...'"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "es" if noun.endswith(("x", "s")) else "s")


def listed(names: Iterable[str], most: int = 3) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:most]) + (f" and {len(distinct) - most} more" if len(distinct) > most else "")


def folded(name: str) -> str:
    """A name without the differences that people do not see or mean: case, encoding of accents, kinds of space."""
    return unicodedata.normalize("NFKC", name).casefold()


def natural_order(name: str) -> list[str]:
    """A sort key that puts frame9 before frame10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name.casefold())]


def table(rows: Sequence[Sequence[str]]) -> str:
    """Aligned columns: the first to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
    return "\n".join("  ".join(line).rstrip() for line in lines)
