"""A camera's events and counts for an MQTT broker. paho's own thread does all the waiting and reconnecting.

Each camera has a connection of its own, because a connection has only one last will.
"""

import json
import logging
import secrets
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from exdet.errors import ExdetError
from exdet.service.home_assistant import Topics, discovery_message, removals
from exdet.service.report import Report
from exdet.service.settings import Settings
from exdet.sources.address import without_secrets

PORTS = {"mqtt": 1883, "mqtts": 8883}
KEEPALIVE_SECONDS = 15
WAITING_EVENTS = 1000  # kept through an outage; later ones are dropped
CLOSING_SECONDS = 2
QUEUE_FULL = 15  # paho's MQTT_ERR_QUEUE_SIZE
NAME_TAKEN = "another service has this name, and each keeps pushing the other off the broker; set name for one of them"

log = logging.getLogger(__name__)


class Mqtt:
    def __init__(self, address: str, settings: Settings, labels: Sequence[str]) -> None:
        url = _parse(address)
        self._name, self._settings = f"{settings.name}: {without_secrets(address)}", settings
        self._topics = topics = Topics(settings, labels)
        self._lock = threading.Lock()
        self._retained: dict[str, str] = {}  # sent again on every connection, as a broker may have lost it
        self._discovery = discovery_message(settings, topics)
        self._run, self._predecessor = secrets.token_hex(4), b""  # to tell another service of our name from ourselves
        self._complaint, self._announced, self._warned = "", False, set[str]()
        self._tried = threading.Event()
        self._last_subscription = 0
        self._client = client = _new_client(topics.device_id)
        if url.username:
            client.username_pw_set(unquote(url.username), url.password and unquote(url.password))
        if url.scheme == "mqtts":
            client.tls_set()
        client.will_set(topics.status, "offline", qos=1, retain=True)
        client.max_queued_messages_set(WAITING_EVENTS)
        client.reconnect_delay_set(1, 4)
        client.on_connect = self._on_connect
        client.on_connect_fail = lambda *_: self._complain("cannot connect; check the address and any certificate")
        client.on_disconnect = self._on_disconnect
        client.on_message, client.on_subscribe = self._on_message, self._on_subscribe
        self.send(Report("starting"))
        client.connect_async(url.hostname, url.port or PORTS[url.scheme], KEEPALIVE_SECONDS)
        client.loop_start()

    def send(self, report: Report) -> None:
        topics = self._topics
        if self._settings.mqtt_pictures and any(event["event"] == "enter" for event in report.events):
            self._client.publish(topics.picture, report.picture(self._settings), retain=True)
        for event in report.events:
            if self._client.publish(topics.events, json.dumps(event), qos=1).rc == QUEUE_FULL:
                self._warn(f"{WAITING_EVENTS} events are waiting, and later ones are being lost")
        # Counts go first, so that Home Assistant never shows a stale one as available.
        counts = {topic: str(report.counts[key]) for key, topic in topics.counts.items()}
        counts |= {topic: str(report.crossings[key]) for key, topic in topics.crossings.items()}
        self._retain(counts | {topics.status: "offline" if report.problem else "online"})

    def close(self) -> None:
        self._tried.wait(CLOSING_SECONDS)  # a short clip can end before the broker has answered
        self._complaint = "closing"
        # Once the broker acknowledges this, it has everything before it. paho's thread is not joined, because it
        # may be in a long attempt to connect.
        try:
            self._client.publish(self._topics.status, "offline", qos=1, retain=True).wait_for_publish(CLOSING_SECONDS)
        except (RuntimeError, ValueError):
            self._warn("it is away, so any events that were waiting for it are lost")
        self._client.disconnect()

    def _retain(self, values: dict[str, str]) -> None:
        with self._lock:
            for topic, value in values.items():
                if self._retained.get(topic) != value:
                    self._retained[topic] = value
                    self._client.publish(topic, value, retain=True)

    def _on_connect(self, client: Any, userdata: Any, flags: Any, result: Any, properties: Any = None) -> None:
        if result != 0:
            self._complain("the broker refuses us; check the user and password")
            return
        self._complaint = ""
        if NAME_TAKEN not in self._warned:
            log.info("%s: connected", self._name)
        # The broker answers the second after sending what it had retained for the first, which we then replace.
        client.subscribe([(self._topics.discovery, 0), (self._topics.owner, 0)])
        self._last_subscription = client.subscribe(self._topics.status)[1]

    def _on_message(self, client: Any, userdata: Any, message: Any) -> None:
        if message.retain and message.topic == self._topics.discovery:
            for topic, value in removals(message.payload, self._discovery, self._topics):
                client.publish(topic, value, retain=True)
        elif message.topic == self._topics.owner and not message.payload.startswith(self._run.encode()):
            if not self._announced:
                self._predecessor = message.payload
            elif message.payload != self._predecessor:  # which a broker may bring back from its disk
                self._warn(NAME_TAKEN)

    def _on_subscribe(self, client: Any, userdata: Any, subscription: int, *_: Any) -> None:
        if subscription == self._last_subscription:
            client.publish(self._topics.owner, self._run + secrets.token_hex(4), retain=True)
            client.publish(self._topics.discovery, json.dumps(self._discovery), retain=True)
            with self._lock:
                for topic, value in self._retained.items():
                    client.publish(topic, value, retain=True)
            self._announced = True
            self._tried.set()

    def _on_disconnect(self, *_: Any) -> None:
        self._complain(self._complaint or "the connection was lost")

    def _complain(self, complaint: str) -> None:
        if complaint != self._complaint and NAME_TAKEN not in self._warned:
            log.warning("%s: %s (will keep trying)", self._name, complaint)
        self._complaint = complaint
        self._tried.set()

    def _warn(self, warning: str) -> None:
        if warning not in self._warned:
            log.warning("%s: %s", self._name, warning)
        self._warned.add(warning)


def _parse(address: str) -> SplitResult:
    with suppress(ValueError):  # its message may quote the password
        url = urlsplit(address)
        host = (url.hostname or "").encode("idna")
        if url.scheme in PORTS and host and url.port != 0 and url.path + url.query + url.fragment in ("", "/"):
            return url
    raise ExdetError("mqtt must be mqtt://[USER:PASSWORD@]HOST[:PORT] or mqtts://..., with / ? # as %2F %3F %23")


def _new_client(client_id: str) -> Any:
    try:
        from paho.mqtt import client as paho
    except ImportError as error:
        raise ExdetError("MQTT needs paho: install python3-paho-mqtt") from error
    version: list[Any] = [paho.CallbackAPIVersion.VERSION2] if hasattr(paho, "CallbackAPIVersion") else []  # from 2.0
    return paho.Client(*version, client_id=client_id)  # type: ignore[misc]
