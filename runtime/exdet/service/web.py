"""A small read-only web server that guards what it serves."""

import base64
import hmac
import ipaddress
import logging
import os
import re
import socket
import socketserver
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any, NamedTuple

from exdet.errors import ExdetError

MOST_CONNECTIONS = 32
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; style-src 'unsafe-inline'; img-src 'self' data:",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

log = logging.getLogger(__name__)


class Response(NamedTuple):
    status: int
    body: bytes
    kind: str = "text/plain"


class WebServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = os.name == "posix"  # on Windows it would let two servers share the port
    daemon_threads = True
    request_queue_size = MOST_CONNECTIONS

    def __init__(self, address: str, token: str | None, respond: Callable[[str], Response]) -> None:
        parts = re.fullmatch(r"(?:([A-Za-z0-9.-]{1,63}|\[[0-9A-Fa-f:]+\]):)?([0-9]{1,5})", address)
        if not parts or int(parts[2]) > 65535:
            raise ExdetError("page must be a port or HOST:PORT, such as 8080 or 0.0.0.0:8080")
        host = parts[1] or "127.0.0.1"
        if not token and not _is_loopback(host):
            raise ExdetError(f"a page on {host} is open to the network: set a token, or give only the port")
        self.token, self.respond = token, respond
        self._places = threading.Semaphore(MOST_CONNECTIONS)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host.strip("[]"), int(parts[2])), Handler)
        except OSError as error:
            raise ExdetError(f"cannot serve the page on {address}: {error.strerror}; choose another") from error
        threading.Thread(target=self.serve_forever, args=(0.2,), name="exdet-page", daemon=True).start()
        log.info("the live page is at http://%s:%d/", host, self.server_address[1])

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._places.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            super().finish_request(request, client_address)
        finally:
            self._places.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # viewers come and go
            log.warning("the page failed to answer: %r", sys.exception())


class Handler(BaseHTTPRequestHandler):
    server: WebServer
    timeout = 5

    def do_GET(self) -> None:
        response = self._refusal() or self.server.respond(self.path.partition("?")[0])
        self.send_response(response.status)
        for name, value in (HEADERS | {"Content-Type": response.kind, "Content-Length": len(response.body)}).items():
            self.send_header(name, str(value))
        if response.status == 401:
            self.send_header("WWW-Authenticate", 'Basic realm="exdet"')
        self.end_headers()
        self.wfile.write(response.body)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""

    def _refusal(self) -> Response | None:
        if self.server.token:
            if not hmac.compare_digest(self._offered_token(), self.server.token.encode()):
                return Response(401, b"give the token as the password, with any user name")
        # Without this, any web site could point a name of its own at the loopback address and watch the camera.
        elif not _is_loopback(re.sub(r":[0-9]*$", "", self.headers.get("Host", "localhost"))):
            return Response(403, b"open this page as localhost, or set a token")
        return None

    def _offered_token(self) -> bytes:
        scheme, _, credentials = self.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "basic":
            with suppress(ValueError):
                return base64.b64decode(credentials).partition(b":")[2]
        return credentials.encode()


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host == "localhost"
