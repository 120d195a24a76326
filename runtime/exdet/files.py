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


def require_writable(path: Path) -> None:
    """Fail now, rather than after long work."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise ExdetError(f"cannot write {path}: give a file name in a folder that you can write to")
