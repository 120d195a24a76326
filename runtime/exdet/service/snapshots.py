"""Pictures of entries under a disk cap, as a LabelMe folder that `exdet train --from` reads."""

import errno
import logging
import os
import queue
import re
import tempfile
import threading
import time
import zlib
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from exdet.errors import ExdetError
from exdet.files import write_atomically
from exdet.images import encode_image
from exdet.labelme import Rectangle, labelme_file
from exdet.service.label_files import STEM, LabelFiles
from exdet.sources.frame import Frame
from exdet.tracking.sightings import Sighting

# A name ends in a checksum of its labels, by which the cap tells untouched snapshots from corrected ones.
NAME = re.compile(rf"{STEM}\.jpg")
WAITING_FRAMES = 8
ABANDONED_SECONDS = 60
SLACK = 0.01  # this much more of the cap is freed, because looking for label files means listing the folder

log = logging.getLogger(__name__)


class Snapshots:
    """Writes in a thread, since a memory card can take seconds."""

    def __init__(self, folder: Path, cap_bytes: float) -> None:
        self._folder, self._cap, self._label_files = folder, cap_bytes, LabelFiles(folder)
        self._failing, self._naming, self._last_time = False, threading.Lock(), datetime.now(UTC)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            for partial in folder.glob(".exdet-*.partial"):  # left by a power cut
                if time.time() - partial.stat().st_mtime > ABANDONED_SECONDS:
                    partial.unlink()
            pictures = sorted(path for path in folder.iterdir() if NAME.fullmatch(path.name))
        except OSError as error:
            raise ExdetError(f"cannot keep snapshots in {folder}: {error.strerror}; choose another folder") from error
        self._kept = deque((path.name, _size(path) + _size(path.with_suffix(".json"))) for path in pictures)
        self._used = sum(size for _, size in self._kept)
        self._waiting: queue.Queue[tuple[str, Frame, bytes] | None] = queue.Queue(WAITING_FRAMES)
        self._writer = threading.Thread(target=self._write_all, name="exdet-snapshots", daemon=True)
        self._writer.start()

    def save(self, frame: Frame, sightings: Sequence[Sighting], *, may_skip: bool = False) -> str | None:
        """The file name that the picture will get. With `may_skip`, None if too many are waiting."""
        with self._naming:  # a coarse clock, or one that is set back, must not give a name twice
            self._last_time = now = max(datetime.now(UTC), self._last_time + timedelta(microseconds=1))
        checksum = zlib.crc32(_labels("", frame, sightings))
        name = f"exdet-{now:%Y%m%dT%H%M%SZ-%f}-{checksum:08x}.jpg"
        try:
            self._waiting.put((name, frame, _labels(name, frame, sightings)), block=not may_skip)
        except queue.Full:
            return None
        return name

    def close(self) -> None:
        self._waiting.put(None)
        self._writer.join()

    def _write_all(self) -> None:
        while job := self._waiting.get():
            name, frame, labels = job
            try:
                self._keep(name, encode_image(frame.bgr()), labels)
            except (ExdetError, OSError) as error:
                if not self._failing:
                    log.warning("snapshots are being lost: %s", error)
                self._failing = True
            else:
                if self._failing:
                    log.info("snapshots are being saved again")
                self._failing = False

    def _keep(self, name: str, picture: bytes, labels: bytes) -> None:
        size = len(picture) + len(labels)
        if size > self._cap:
            raise ExdetError("a single one exceeds snapshots_mb; raise it")
        if self._used + size > self._cap:
            self._shrink_to((1 - SLACK) * self._cap - size)
        try:
            self._write(name, picture, labels)
        except ExdetError as error:
            # If the last trade did not help, something else is filling the disk, and would get all our snapshots.
            if self._failing or getattr(error.__cause__, "errno", None) not in (errno.ENOSPC, errno.EDQUOT):
                raise
            self._shrink_to(self._used - size)  # the disk filled before the cap: trade the oldest for the newest
            self._write(name, picture, labels)
        self._kept.append((name, size))
        self._used += size

    def _write(self, name: str, picture: bytes, labels: bytes) -> None:
        path = self._folder / name
        write_atomically(path, picture)
        try:
            write_atomically(path.with_suffix(".json"), labels)
        except ExdetError:
            path.unlink()
            raise

    def _shrink_to(self, limit: float) -> None:
        labelled = self._label_files.stems()
        while self._kept and self._used > limit:
            name, size = self._kept.popleft()
            self._used -= size
            picture = self._folder / name
            with suppress(OSError):  # its labels were moved or converted, or on Windows a viewer holds it open
                if picture.stem not in labelled and _is_untouched(picture):
                    picture.unlink(missing_ok=True)
                    picture.with_suffix(".json").unlink()


def _labels(picture_name: str, frame: Frame, sightings: Sequence[Sighting]) -> bytes:
    return labelme_file(picture_name, frame.size, [Rectangle(seen.label, seen.box) for seen in sightings])


def _is_untouched(picture: Path) -> bool:
    labels = picture.with_suffix(".json").read_bytes()
    return zlib.crc32(labels.replace(os.fsencode(picture.name), b"")) == int(picture.stem[-8:], 16)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
