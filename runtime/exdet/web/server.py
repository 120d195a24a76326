"""Listens, and takes each request through the checks to the function that answers it."""

import io
import logging
import os
import socket
import socketserver
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl, unquote

from exdet.errors import ExdetError
from exdet.web.access import check_site, has_token, listening_address
from exdet.web.messages import Refusal, Request, Response, error_response
from exdet.web.reading import (
    MOST_HEAD_BYTES,
    PATIENCE_SECONDS,
    SLOWEST_BYTES_A_SECOND,
    LimitedReader,
    declared_length,
    read_body,
)

MOST_CONNECTIONS = 64  # a browser opens up to six
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

log = logging.getLogger(__name__)


class WebServer(socketserver.ThreadingTCPServer):
    """Serves on [HOST:]PORT from threads of its own, until it is closed.

    With a `max_body`, in bytes, it takes POST, PUT and DELETE beside GET. `token_field` names a form field that may
    carry the token.
    """

    allow_reuse_address = os.name == "posix"  # on Windows it would let two servers share the port
    daemon_threads = True
    request_queue_size = MOST_CONNECTIONS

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
        self.respond, self.token, self.token_field, self.max_body = respond, token, token_field, max_body
        # Another site could frame a page that changes things, and steer the user's clicks.
        self.headers = HEADERS | ({"X-Frame-Options": "DENY"} if max_body else {})
        self._connections: set[socket.socket] = set()
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host.strip("[]"), port), Handler)
        except OSError as error:
            raise ExdetError(f"cannot serve on {address}: {error.strerror}; choose another address") from error
        name = socket.gethostname() if host in ("0.0.0.0", "[::]") else host
        self.url = f"http://{name}:{self.server_address[1]}/"
        threading.Thread(target=self.serve_forever, args=(0.2,), name="exdet-web", daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        self._connections.add(request)
        return len(self._connections) <= MOST_CONNECTIONS

    def shutdown_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # clients come and go
            log.warning("a connection failed: %r", sys.exception())


class Handler(BaseHTTPRequestHandler):
    server: WebServer
    rfile: io.BufferedReader
    protocol_version = "HTTP/1.1"

    def setup(self) -> None:
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._reader = LimitedReader(self.request)
        self.rfile = io.BufferedReader(self._reader)

    def finish(self) -> None:
        """Nothing is buffered."""

    def handle_one_request(self) -> None:
        self.close_connection = True
        self._reader.allow(MOST_HEAD_BYTES)
        with suppress(Refusal):  # an idle connection just ends
            if self.rfile.peek(1):
                self._reader.allow(MOST_HEAD_BYTES)
                self._answer()

    def handle_expect_100(self) -> bool:
        """The client is told to go on only after the checks."""
        return True

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        raise Refusal(code, "the request is not valid HTTP")

    def _answer(self) -> None:
        try:
            request = self._receive()
        except Refusal as refusal:
            self.close_connection = True
            self._send(error_response(refusal.status, str(refusal)))
            self._drain()
            return
        try:
            response = self.server.respond(request)
        except Refusal as refusal:
            response = error_response(refusal.status, str(refusal))
        except ExdetError as error:
            response = error_response(400, str(error))
        except Exception as error:
            log.warning("cannot answer %r: %r", request.path, error)
            response = error_response(500, "the server failed; see its log")
        self._send(response)

    def _receive(self) -> Request:
        server = self.server
        self.raw_requestline = self.rfile.readline(MOST_HEAD_BYTES)
        if not self.parse_request():
            self.send_error(400)
        path, _, query = self.path.partition("?")
        request = Request(self.command, unquote(path), dict(parse_qsl(query)), self.headers)
        check_site(request, server.token)
        if not server.token_field:
            self._check_token(request)
        if self.command not in (("GET", "POST", "PUT", "DELETE") if server.max_body else ("GET",)):
            raise Refusal(405, "that method is not served")
        length = declared_length(self.headers, server.max_body)
        if self.headers.get("Expect", "").lower() == "100-continue":
            self.request.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        self._reader.allow(server.max_body + MOST_HEAD_BYTES)
        request = replace(request, body=read_body(self.rfile, length, server.max_body))
        if server.token_field:
            self._check_token(request)
        return request

    def _check_token(self, request: Request) -> None:
        token, field = self.server.token, self.server.token_field
        if token and not has_token(request, token, field):
            raise Refusal(401, f"give the token as {field or 'the password, with any user name'}")

    def _send(self, response: Response) -> None:
        headers = self.server.headers | {"Content-Type": response.kind, "Content-Length": str(len(response.body))}
        headers["Connection"] = "close" if self.close_connection else "keep-alive"
        if response.status == 401:
            headers["WWW-Authenticate"] = 'Basic realm="exdet"'
        lines = [f"HTTP/1.1 {response.status} {HTTPStatus(response.status).phrase}", *map(": ".join, headers.items())]
        self.request.settimeout(PATIENCE_SECONDS + len(response.body) / SLOWEST_BYTES_A_SECOND)
        self.request.sendall("\r\n".join([*lines, "", ""]).encode() + response.body)

    def _drain(self) -> None:
        """Closing with bytes unread would reset the connection, and the client would never see why it was refused."""
        self.request.shutdown(socket.SHUT_WR)
        self._reader.allow(4 * self.server.max_body + MOST_HEAD_BYTES)
        while self.rfile.read1():
            pass
