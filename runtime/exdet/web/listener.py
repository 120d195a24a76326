"""Accepts connections on threads that are kept, since starting one costs as much as decoding a small picture."""

import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

MOST_CONNECTIONS = 64  # a browser opens up to six

log = logging.getLogger(__name__)


class Listener:
    def __init__(self, host: str, port: int, converse: Callable[[socket.socket], None]) -> None:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._socket = socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
        self.port: int = self._socket.getsockname()[1]
        self._converse, self._lock = converse, threading.Lock()
        self._connections: set[socket.socket] = set()
        self._threads, self._closed = 0, False
        self._add_thread()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for each in (self._socket, *self._connections):
                with suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)  # on Linux, closing alone would not wake a waiting thread
        self._socket.close()

    def _add_thread(self) -> None:
        self._threads += 1
        threading.Thread(target=self._accept_all, name="exdet-web", daemon=True).start()

    def _accept_all(self) -> None:
        while not self._closed:
            try:
                connection = self._socket.accept()[0]
            except OSError:  # closed, or out of descriptors for now
                time.sleep(0.05)
                continue
            with connection:
                if self._admit(connection):
                    try:
                        self._converse(connection)
                    except Exception as error:
                        if not isinstance(error, OSError):  # clients come and go
                            log.warning("a connection failed: %r", error)
                    with self._lock:
                        self._connections.remove(connection)

    def _admit(self, connection: socket.socket) -> bool:
        with self._lock:
            if self._closed or len(self._connections) == MOST_CONNECTIONS:
                return False
            self._connections.add(connection)
            if len(self._connections) == self._threads:  # one must always be free to accept
                self._add_thread()
            return True
