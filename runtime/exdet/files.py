"""Output that harms nothing: it is written whole or not at all, and takes the place of no file but its own kind."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from exdet.errors import WriteError


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Write `content` to `path`, making its folder if needed."""
    with replacing(Path(path)) as partial, writing(path):
        partial.write_bytes(content)


@contextmanager
def replacing(path: Path, suffix: str = "") -> Iterator[Path]:
    """A hidden name to write to, which becomes `path` if the block ends well. A reader never sees a part of a file."""
    partial = path.parent / f".exdet-{secrets.token_hex(6)}.partial{suffix}"
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(exist_ok=False)
    try:
        yield partial
        with writing(path):
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn the system's errors into one that names the file."""
    try:
        yield
    except OSError as error:
        # Windows gives this error, too, for a file that another program has open.
        remedy = "close it in other programs" if isinstance(error, PermissionError) else "free some space"
        raise WriteError(f"cannot write {path}: {error.strerror}; {remedy} or choose another place") from error


def require_writable(path: Path) -> None:
    """Fail now, rather than after long work."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if (path.exists() and not path.is_file()) or not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise WriteError(f"cannot write {path}: give a file name in a folder that you can write to")


def require_replaceable(path: Path, is_own: Callable[[Path], bool], *, force: bool) -> None:
    """Also fail if a file is there that `is_own`, one of the tests in `exdet.outputs`, does not know as ours."""
    require_writable(path)
    with writing(path):
        if not force and path.exists() and path.stat().st_size and not is_own(path):
            raise WriteError(
                f"{path} exists, and is not this command's own, unchanged output: choose another name, or add --force"
                " to replace it"
            )
