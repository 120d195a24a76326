"""What a command that runs until it is stopped needs of its process."""

import logging
import signal
from collections.abc import Callable
from typing import Any


def start_log() -> None:
    logging.getLogger("exdet").setLevel(logging.INFO)
    logging.basicConfig(format="exdet: %(message)s")


def catch_stop_signals() -> Callable[[], bool]:
    """The first signal lets the command finish its files; a second one ends the process at once."""
    caught: list[int] = []

    def catch(number: int, _: Any) -> None:
        caught.append(number)
        signal.signal(number, signal.SIG_DFL)

    signal.signal(signal.SIGINT, catch)
    signal.signal(signal.SIGTERM, catch)
    return lambda: bool(caught)
