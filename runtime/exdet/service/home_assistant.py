"""The service's MQTT topics, and the discovery message that describes them to Home Assistant."""

import json
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from exdet.service.settings import Settings
from exdet.tracking.lines import directions


def slug(name: str) -> str:
    """A name made safe for topics and ids. A checksum keeps apart names that differ only in what was replaced."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return name if safe == name else f"{safe}-{zlib.crc32(name.encode(errors='replace')):08x}"


class Topics:
    def __init__(self, settings: Settings, labels: Sequence[str]) -> None:
        camera = slug(settings.name)
        self.device_id = f"exdet-{camera}"
        self.discovery = f"{settings.discovery_prefix}/device/{self.device_id}/config"
        self.root = root = f"exdet/{camera}/"
        self.status, self.events, self.picture = root + "status", root + "events", root + "picture"
        self.owner = root + "owner"
        self.counts = {
            (zone, label): f"{root}count/{slug(label)}" + (f"/{slug(zone)}" if zone else "")
            for zone in [None, *settings.zones]
            for label in labels
        }
        self.crossings = {
            (name, label, direction): f"{root}crossings/{slug(label)}/{slug(name)}/{direction}"
            for name, line in settings.lines.items()
            for label in labels
            for direction in directions(line)
        }


def discovery_message(settings: Settings, topics: Topics) -> dict[str, Any]:
    entities: dict[str, dict[str, Any]] = {}
    for (zone, label), topic in topics.counts.items():
        name = f"{label} in {zone}" if zone else label
        entities[f"{topic}/occupancy"] = {
            "platform": "binary_sensor",
            "name": name,
            "device_class": "occupancy",
            "state_topic": topic,
            "value_template": "{{ 'ON' if value | int > 0 else 'OFF' }}",
        }
        entities[f"{topic}/number"] = {
            "platform": "sensor",
            "name": f"{name} count",
            "state_class": "measurement",
            "state_topic": topic,
        }
    for (line, label, direction), topic in topics.crossings.items():
        entities[topic] = {
            "platform": "sensor",
            "name": f"{label} going {direction} across {line}",
            "state_class": "total_increasing",  # Home Assistant's statistics then carry on through a restart's zero
            "state_topic": topic,
        }
    if settings.mqtt_pictures:
        entities[topics.picture] = {"platform": "camera", "name": "last entry", "topic": topics.picture}
    return {
        "device": {"identifiers": [topics.device_id], "name": settings.name, "manufacturer": "exdet"},
        "origin": {"name": "exdet"},
        "availability_topic": topics.status,
        "components": {slug(key): entity | {"unique_id": slug(key)} for key, entity in entities.items()},
    }


def removals(earlier: bytes, discovery: dict[str, Any], topics: Topics) -> list[tuple[str, str]]:
    """The retained messages that remove what an earlier discovery message has and `discovery` lacks.

    Home Assistant keeps an entity that is merely left out. It must first be listed with nothing but its platform.
    """
    with suppress(ValueError, LookupError, TypeError, AttributeError):  # anyone may have written to the topic
        before, now = json.loads(earlier)["components"], discovery["components"]
        gone = {key: old for key, old in before.items() if key not in now}
        emptied = {key: {"platform": old["platform"]} for key, old in gone.items()}
        states = {old.get("state_topic") or old.get("topic", "") for old in gone.values()}
        if gone:
            return [
                (topics.discovery, json.dumps(discovery | {"components": now | emptied})),
                *((topic, "") for topic in states if re.fullmatch(rf"{topics.root}[\w/-]+", topic)),
            ]
    return []
