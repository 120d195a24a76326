"""The service's MQTT topics, and the discovery message that describes them to Home Assistant."""

import re
import zlib
from collections.abc import Sequence
from typing import Any

from exdet.service.settings import Settings


def slug(name: str) -> str:
    """A name made safe for topics and ids. A checksum keeps apart names that differ only in what was replaced."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return name if safe == name else f"{safe}-{zlib.crc32(name.encode(errors='replace')):08x}"


class Topics:
    def __init__(self, settings: Settings, labels: Sequence[str]) -> None:
        camera = slug(settings.name)
        self.device_id = f"exdet-{camera}"
        self.discovery = f"{settings.discovery_prefix}/device/{self.device_id}/config"
        self.status, self.events, self.picture = (f"exdet/{camera}/{leaf}" for leaf in ("status", "events", "picture"))
        self.counts = {
            (zone, label): f"exdet/{camera}/count/{slug(label)}" + (f"/{slug(zone)}" if zone else "")
            for zone in [None, *settings.zones]
            for label in labels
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
    if settings.mqtt_pictures:
        entities[topics.picture] = {"platform": "camera", "name": "last entry", "topic": topics.picture}
    return {
        "device": {"identifiers": [topics.device_id], "name": settings.name, "manufacturer": "exdet"},
        "origin": {"name": "exdet"},
        "availability_topic": topics.status,
        "components": {slug(key): entity | {"unique_id": slug(key)} for key, entity in entities.items()},
    }
