"""Tells systemd that the service is ready and alive. Outside systemd it does nothing."""

import os
import socket
import time
from contextlib import suppress


def notify(message: str) -> None:
    address = os.environ.get("NOTIFY_SOCKET")
    if address:
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            channel.sendto(message.encode(errors="replace"), "\0" + address[1:] if address[0] == "@" else address)


class Watchdog:
    """Fed while the frame loops turn, so that systemd restarts a service in which one has stopped."""

    def __init__(self) -> None:
        ours = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        self._interval = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 / 3 if ours else 0
        self._due = 0.0

    def feed(self) -> None:
        if self._interval and time.monotonic() >= self._due:
            self._due = time.monotonic() + self._interval
            notify("WATCHDOG=1")
