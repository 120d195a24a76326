"""Atomic output: a reader sees the old file or the whole new one, whatever interrupts the write."""

import os
import secrets
from pathlib import Path

from exdet.errors import ExdetError


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Write `content` to `path`, making its folder if needed."""
    path = Path(path)
    partial = path.parent / f".exdet-{secrets.token_hex(6)}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise ExdetError(f"cannot write {path}: {error.strerror}; free some space or choose another place") from error
