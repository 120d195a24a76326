"""Takes each request through the checks to the function that answers it."""

import io
import logging
import socket
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus

from exdet.errors import ExdetError
from exdet.web.access import check_site, has_token, listening_address
from exdet.web.listener import Listener
from exdet.web.messages import Refusal, Request, Response, error_response
from exdet.web.reading import (
    MOST_HEAD_BYTES,
    PATIENCE_SECONDS,
    SLOWEST_BYTES_A_SECOND,
    LimitedReader,
    declared_length,
    read_body,
    read_head,
)

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

log = logging.getLogger(__name__)


class WebServer:
    """Serves on [HOST:]PORT from threads of its own, until it is closed.

    With a `max_body`, in bytes, it takes POST, PUT and DELETE beside GET. `token_field` names a form field that may
    carry the token.
    """

    def __init__(
        self,
        address: str,
        respond: Callable[[Request], Response],
        *,
        token: str | None = None,
        token_field: str | None = None,
        max_body: int = 0,
    ) -> None:
        host, port = listening_address(address, token)
        self._respond, self._token, self._token_field, self._max_body = respond, token, token_field, max_body
        # Another site could frame a page that changes things, and steer the user's clicks.
        headers = HEADERS | ({"X-Frame-Options": "DENY"} if max_body else {})
        self._headers = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        try:
            self._listener = Listener(host.strip("[]"), port, self._converse)
        except OSError as error:
            reason = str(error.strerror).partition(" (while")[0]
            raise ExdetError(f"cannot serve on {address}: {reason}; choose another address") from error
        self.port = self._listener.port
        self.url = f"http://{socket.gethostname() if host in ('0.0.0.0', '[::]') else host}:{self.port}/"

    def close(self) -> None:
        self._listener.close()

    def _converse(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        reader = LimitedReader(connection)
        stream, staying = io.BufferedReader(reader), True
        with suppress(Refusal):  # a connection that is idle, or was refused, just ends
            while staying and stream.peek(1):
                reader.allow(MOST_HEAD_BYTES)
                try:
                    request = read_head(stream)
                    length = self._check_head(request)
                    if request.headers.get("expect", "").lower() == "100-continue":
                        connection.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
                    reader.allow(self._max_body + MOST_HEAD_BYTES)
                    request.body = read_body(stream, length, self._max_body)
                    if self._token_field:
                        self._check_token(request)
                except Refusal as refusal:
                    self._send(connection, error_response(refusal.status, str(refusal)), staying=False)
                    # Closing with bytes unread would reset the connection, and the client would never see why.
                    connection.shutdown(socket.SHUT_WR)
                    reader.allow(4 * self._max_body + MOST_HEAD_BYTES)
                    while stream.read1():
                        pass
                    return
                staying = request.headers.get("connection", "").lower() != "close"
                self._send(connection, self._answer(request), staying=staying)
                reader.allow(MOST_HEAD_BYTES)

    def _check_head(self, request: Request) -> int | None:
        """Refuse all that can be refused before the body comes, and return its length if that is known."""
        check_site(request, self._token)
        if not self._token_field:
            self._check_token(request)
        if request.method not in (("GET", "POST", "PUT", "DELETE") if self._max_body else ("GET",)):
            raise Refusal(405, "that method is not served")
        return declared_length(request.headers, self._max_body)

    def _check_token(self, request: Request) -> None:
        if self._token and not has_token(request, self._token, self._token_field):
            raise Refusal(401, f"give the token as {self._token_field or 'the password, with any user name'}")

    def _answer(self, request: Request) -> Response:
        try:
            return self._respond(request)
        except Refusal as refusal:
            return error_response(refusal.status, str(refusal))
        except ExdetError as error:
            return error_response(400, str(error))
        except Exception as error:
            log.warning("cannot answer %r: %r", request.path, error)
            return error_response(500, "the server failed; see its log")

    def _send(self, connection: socket.socket, response: Response, *, staying: bool) -> None:
        head = f"HTTP/1.1 {response.status} {HTTPStatus(response.status).phrase}\r\n{self._headers}"
        head += f"Content-Type: {response.kind}\r\nContent-Length: {len(response.body)}\r\n"
        head += "" if staying else "Connection: close\r\n"
        head += 'WWW-Authenticate: Basic realm="exdet"\r\n' if response.status == 401 else ""
        connection.settimeout(PATIENCE_SECONDS + len(response.body) / SLOWEST_BYTES_A_SECOND)
        connection.sendall(f"{head}\r\n".encode() + response.body)
