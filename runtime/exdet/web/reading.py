"""Reads a request within limits of time and size."""

import io
import re
import socket
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote

from exdet.web.messages import Refusal, Request

PATIENCE_SECONDS = 5.0  # for a request to begin, then for the rest of it, and for an answer to be taken
SLOWEST_BYTES_A_SECOND = 250_000  # poor Wi-Fi; what has arrived earns time at this rate
MOST_HEAD_BYTES = 1 << 16
REQUEST_LINE = re.compile(r"([A-Z]+) ([^ ?]+)(?:\?([^ ]*))? HTTP/1\.([01])\r?\n")


class LimitedReader(io.RawIOBase):
    """A socket's own timeout starts again with every byte, so a trickle could hold a connection for ever."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self.allow(MOST_HEAD_BYTES)

    def allow(self, size: int) -> None:
        """Start the clock for at most `size` more bytes."""
        self._room, self._deadline = size, time.monotonic() + PATIENCE_SECONDS

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._room <= 0:
            raise Refusal(413, "the request is too large")
        self._connection.settimeout(min(max(self._deadline - time.monotonic(), 1e-6), PATIENCE_SECONDS))
        try:
            count = self._connection.recv_into(buffer)
        except TimeoutError as error:
            raise Refusal(408, "the request came too slowly") from error
        self._room -= count
        self._deadline += count / SLOWEST_BYTES_A_SECOND
        return count


def read_head(stream: io.BufferedIOBase) -> Request:
    """`http.server` reads headers with `email`, which takes half as long as decoding a small picture."""
    if not (start := REQUEST_LINE.fullmatch(stream.readline().decode("latin-1"))):
        raise Refusal(400, "the request is not valid HTTP")
    method, path, query, minor_version = start.groups("")
    headers = {"connection": "close"} if minor_version == "0" else {}
    while line := stream.readline().strip():
        name, _, value = line.decode("latin-1").partition(":")
        headers.setdefault(name.lower(), value.strip())
    return Request(method, unquote(path), dict(parse_qsl(query)), headers)


def declared_length(headers: Mapping[str, str], most: int) -> int | None:
    """The length of the body, or None if it comes in chunks."""
    if headers.get("transfer-encoding", "").lower() == "chunked":
        return None
    if not re.fullmatch(r"[0-9]{1,18}", length := headers.get("content-length", "0")):
        raise Refusal(400, "Content-Length is not a number")
    return _within(int(length), most)


def read_body(stream: io.BufferedIOBase, length: int | None, most: int) -> bytes:
    if length is not None:
        if len(body := stream.read(length)) < length:
            raise Refusal(400, "the request is cut short")
        return body
    chunks = bytearray()
    while line := re.match(rb"[0-9A-Fa-f]{1,8}\b", stream.readline(256)):
        if not (size := int(line[0], 16)):
            while stream.readline(256).strip():  # trailers
                pass
            return bytes(chunks)
        _within(len(chunks) + size, most)
        chunks += stream.read(size + 2)[:-2]
    raise Refusal(400, "the request is cut short")


def _within(length: int, most: int) -> int:
    if length > most:
        raise Refusal(413, f"the request is too large: the most is {most:,} bytes")
    return length
