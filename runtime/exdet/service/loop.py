"""Puts the service together and runs its frame loop."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from exdet.detector import Detector
from exdet.service.gate import Gate
from exdet.service.mqtt import Mqtt
from exdet.service.page import Page
from exdet.service.report import Output, Report
from exdet.service.settings import Settings
from exdet.service.snapshots import Snapshots
from exdet.service.systemd import Watchdog, notify
from exdet.service.watcher import Watcher
from exdet.sources.frame import Frame
from exdet.sources.source import Source

log = logging.getLogger(__name__)


class JsonLines:
    def send(self, report: Report) -> None:
        for event in report.events:
            print(json.dumps(event), flush=True)


def serve(detector: Detector, source: Source, settings: Settings, stopping: Callable[[], bool]) -> None:
    """Watch the source until it ends or `stopping` says so."""
    gate = Gate(detector, settings)
    with ExitStack() as stack:
        outputs: list[Output] = []
        snapshots = None
        if settings.snapshots:
            snapshots = Snapshots(Path(settings.snapshots), settings.snapshots_mb * 1e6, may_skip=source.live)
            stack.callback(snapshots.close)
        if settings.page:
            outputs.append(stack.enter_context(closing(Page(settings.page, settings))))
        if settings.mqtt:
            outputs.append(stack.enter_context(closing(Mqtt(settings.mqtt, settings, gate.labels))))
        outputs.append(JsonLines())  # last, as it fails when its reader has gone
        watcher = Watcher(gate, settings, snapshots)

        def send(report: Report) -> None:
            for output in outputs:
                output.send(report)

        _warm_up(gate)
        heights = f"{gate.min_size} to {settings.max_size}" if settings.max_size else f"{gate.min_size} or more"
        log.info("looking for %s, %s pixels tall, in %s", ", ".join(gate.labels), heights, source.name)
        notify("READY=1")
        try:
            for report in _reports(source, watcher, stopping):
                send(report)
        finally:
            notify("STOPPING=1")
            send(watcher.lose_sight("the service has stopped"))


def _warm_up(gate: Gate) -> None:
    """The first scan may compile, which takes longer than the watchdog allows."""
    gate.scan_all(Frame((np.zeros((240, 320, 3), np.uint8),), 0.0, 0))


def _reports(source: Source, watcher: Watcher, stopping: Callable[[], bool]) -> Iterator[Report]:
    watchdog = Watchdog()
    problem: str | None = ""
    for frame in source.frames():
        if stopping():
            return
        watchdog.feed()  # while a camera is away too: restarting would not bring it back
        if source.problem != problem:
            problem = source.problem
            notify(f"STATUS={problem or 'watching'}")
            if problem:
                yield watcher.lose_sight(problem)
        if frame:
            yield watcher.see(frame)
