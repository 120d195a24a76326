"""Posts each event to an address, from a thread. Any part of the address may be its secret, so none is ever shown."""

import base64
import http.client
import json
import logging
import ssl
import threading
from collections import deque
from contextlib import closing, suppress
from urllib.parse import SplitResult, quote, unquote, urlsplit

from exdet.errors import ExdetError
from exdet.service.report import Record, Report

TIMEOUT_SECONDS = 5
WAITING_EVENTS = 10_000  # past this, the oldest are dropped
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 8.0
ATTEMPTS_WHEN_ANSWERED = 5  # an event that the receiver itself fails on must not hold up the rest for ever
CLOSING_SECONDS = 10  # within systemd's TimeoutStopSec

log = logging.getLogger(__name__)


class Webhook:
    def __init__(self, address: str) -> None:
        self._url = url = _parse(address)
        self._path = quote((url.path or "/") + (f"?{url.query}" if url.query else ""), safe="!$%&'()*+,/:;=?@[]")
        self._headers = {"Content-Type": "application/json", "User-Agent": "exdet"}
        if url.username is not None:
            login = f"{unquote(url.username)}:{unquote(url.password or '')}"
            self._headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()
        self._tls = ssl.create_default_context() if url.scheme == "https" else None
        self._waiting: deque[Record] = deque(maxlen=WAITING_EVENTS)
        self._changed, self._closing = threading.Condition(), threading.Event()
        self._complaint, self._undelivered = "", 0
        self._sender = threading.Thread(target=self._send_all, name="exdet-webhook", daemon=True)
        self._sender.start()

    def send(self, report: Report) -> None:
        if report.events:
            with self._changed:
                self._waiting.extend(report.events)
                self._undelivered += len(report.events)
                self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closing.set()
            self._changed.notify()
        self._sender.join(CLOSING_SECONDS)
        if self._undelivered:
            log.warning("the webhook never got %d events", self._undelivered)

    def _send_all(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closing.is_set())
                if not self._waiting:
                    return
                event = self._waiting.popleft()
            if not self._deliver(json.dumps(event).encode()):
                return

    def _deliver(self, body: bytes) -> bool:
        """Try until the event is taken or turned down. False if the service is closing and the receiver is away."""
        pause, answers = FIRST_PAUSE, 0
        while True:
            try:
                status = self._post(body)
            except ssl.SSLCertVerificationError:
                self._complain("its certificate is not trusted (will keep trying)")
            except (OSError, http.client.HTTPException):
                self._complain("it cannot be reached (will keep trying)")
            else:
                answers += 1
                self._complain("" if status < 300 else f"it answers {status}; check the address and the receiver")
                with self._changed:
                    self._undelivered -= status < 300
                if (status < 500 and status != 429) or answers == ATTEMPTS_WHEN_ANSWERED:
                    return True
            if self._closing.is_set():
                return False
            self._closing.wait(pause)
            pause = min(2 * pause, LONGEST_PAUSE)

    def _post(self, body: bytes) -> int:
        """`urllib` would follow redirects and proxies, and hand them the secret."""
        host = self._url.netloc.rpartition("@")[2]
        with closing(
            http.client.HTTPSConnection(host, timeout=TIMEOUT_SECONDS, context=self._tls)
            if self._tls
            else http.client.HTTPConnection(host, timeout=TIMEOUT_SECONDS)
        ) as connection:
            connection.request("POST", self._path, body, self._headers)
            with connection.getresponse() as response:
                return response.status

    def _complain(self, complaint: str) -> None:
        if complaint != self._complaint:
            log.warning("the webhook: %s", complaint or "it takes events again")
        self._complaint = complaint


def _parse(address: str) -> SplitResult:
    with suppress(ValueError):  # its message may quote the secret
        url = urlsplit(address)
        host = (url.hostname or "").encode("idna")
        if url.scheme in ("http", "https") and host and b" " not in host and url.port != 0 and not url.fragment:
            return url
    raise ExdetError("webhook must be http://[USER:PASSWORD@]HOST[:PORT]/PATH or https://..., with # as %23")
