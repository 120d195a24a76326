"""Standard output and standard error that cannot lose a command its work, whatever they are connected to."""

import errno
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

_READER_LEFT = (errno.EPIPE, errno.EINVAL if sys.platform == "win32" else errno.EPIPE)


class _Outlet:
    """A stream that drops its text once its reader, such as `head`, has had enough."""

    def __init__(self, stream: TextIO | None, *, essential: bool) -> None:
        # A process may start with no stream. The next file opened would then get its descriptor, and libraries' text.
        self._stream = stream or open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123, SIM115
        self._essential = essential  # other failures, such as a full disk, are then errors
        self.stops_the_command = False
        if isinstance(self._stream, io.TextIOWrapper):
            self._stream.reconfigure(errors="backslashreplace")

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError as error:
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())  # Python flushes once more as it exits
            if error.errno in _READER_LEFT:
                if self.stops_the_command:
                    raise BrokenPipeError from error
            elif self._essential:
                raise

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def tolerant_streams() -> Iterator[None]:
    """Within this, a letter outside the console's encoding is spelled out, and text that nobody reads is dropped."""
    output: Any = _Outlet(sys.stdout, essential=True)
    messages: Any = _Outlet(sys.stderr, essential=False)
    with redirect_stdout(output), redirect_stderr(messages):
        yield


def stop_with_the_reader() -> None:
    """For a command that makes nothing but its standard output: raise BrokenPipeError once that has no reader."""
    if isinstance(sys.stdout, _Outlet):
        sys.stdout.stops_the_command = True
