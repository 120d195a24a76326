"""Puts the service together, and looks after its frame loops."""

import json
import logging
import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from exdet.detector import Detector
from exdet.errors import ExdetError
from exdet.service.feed import Camera, Feed
from exdet.service.mqtt import Mqtt
from exdet.service.page import Page
from exdet.service.report import Output, Report
from exdet.service.settings import Settings
from exdet.service.snapshots import Snapshots
from exdet.service.systemd import Watchdog, notify
from exdet.service.watcher import Watcher
from exdet.service.webhook import Webhook
from exdet.sources.source import TICK_SECONDS, Source

RESTART_SECONDS = 600  # a camera that only a new process can reopen costs the others a restart no more often
STALLED_SECONDS = 10  # without a turn of a frame loop, after which systemd's watchdog goes unfed

log = logging.getLogger(__name__)


class JsonLines:
    def __init__(self) -> None:
        self._printing = threading.Lock()

    def send(self, report: Report) -> None:
        for event in report.events:
            with self._printing:
                print(json.dumps(event), flush=True)


def watch(
    cameras: Sequence[Settings],
    detectors: Mapping[str, Detector],
    sources: Mapping[str, Source],
    stopping: Callable[[], bool],
) -> None:
    """Watch the sources, given by address, until all have ended or `stopping` says so."""
    with ExitStack() as stack:
        assembled = _assemble(cameras, detectors, sources, stack)
        stop, feeds = threading.Event(), []
        for address, source in sources.items():
            sharing = [settings for settings in cameras if settings.source == address]
            # Whoever asks for a page wants to watch.
            real_time = bool(sharing[0].page and not sharing[0].fps and not source.live)
            feeds.append(Feed(source, [assembled[settings.name] for settings in sharing], stop, real_time=real_time))
        notify("READY=1")
        for feed in feeds:
            feed.start()
        try:
            _supervise(feeds, stopping)
        finally:
            notify("STOPPING=1")
            stop.set()
            for feed in feeds:
                feed.join()
    for feed in feeds:
        if feed.failure:
            raise feed.failure


def _assemble(
    cameras: Sequence[Settings], detectors: Mapping[str, Detector], sources: Mapping[str, Source], stack: ExitStack
) -> dict[str, Camera]:
    service = cameras[0]  # for the settings that all share
    folders: dict[Path, Snapshots] = {}
    watchers = []
    for settings in cameras:
        folder = Path(settings.snapshots).resolve() if settings.snapshots else None
        if folder and folder not in folders:
            folders[folder] = stack.enter_context(closing(Snapshots(folder, service.snapshots_mb * 1e6)))
        models = {name: detectors[name] for name in settings.model}
        try:
            watchers.append(Watcher(models, settings, folders[folder] if folder else None))
            watchers[-1].warm_up()
        except ExdetError as error:
            raise ExdetError(f"camera {settings.name}: {error}" if len(cameras) > 1 else str(error)) from error
    shared: list[Output] = [stack.enter_context(closing(Webhook(service.webhook)))] if service.webhook else []
    shared.append(JsonLines())  # last, as it fails when its reader has gone
    page = stack.enter_context(closing(Page(service.page, cameras))) if service.page else None
    assembled = {}
    for settings, watcher in zip(cameras, watchers, strict=True):
        outputs: list[Output] = [page.views[settings.name]] if page else []
        if settings.mqtt:
            outputs.append(stack.enter_context(closing(Mqtt(settings.mqtt, settings, watcher.labels))))
        assembled[settings.name] = Camera(watcher, [*outputs, *shared])
        log.info("%s: looking for %s in %s", settings.name, ", ".join(watcher.labels), sources[settings.source].name)
    return assembled


def _supervise(feeds: Sequence[Feed], stopping: Callable[[], bool]) -> None:
    watchdog, status, running, restart = Watchdog(), "", list(feeds), math.inf
    while running and not stopping() and time.monotonic() < restart:
        if all(time.monotonic() - feed.last_turn < STALLED_SECONDS for feed in running):
            watchdog.feed()
        problems = [f"{feed.source.name}: {feed.source.problem}" for feed in feeds if feed.source.problem]
        if status != (status := "; ".join(problems) or "watching"):
            notify(f"STATUS={status}")
        running[0].join(TICK_SECONDS)
        for feed in [feed for feed in running if not feed.is_alive()]:
            running.remove(feed)
            if feed.failure and not isinstance(feed.failure, ExdetError):
                return
            if feed.failure and running:
                log.warning("%s (the other cameras go on)", feed.failure)
                restart = min(restart, time.monotonic() + RESTART_SECONDS if feed.source.live else math.inf)
