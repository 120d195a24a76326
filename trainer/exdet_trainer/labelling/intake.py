"""Brings the sources' pictures to the folder, in threads, so that labelling starts with the first."""

import logging
import os
import random
import secrets
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from exdet.errors import ExdetError, WriteError
from exdet.files import writing
from exdet.folders import expanded, list_folder
from exdet.images import encode_image, read_image
from exdet.sources.address import is_file, open_source
from exdet.sources.frame import Frame, Orientation
from exdet.sources.source import Source
from exdet.sources.video import is_video
from exdet.text import printable
from exdet_trainer.data.labels.own_output import is_own_output
from exdet_trainer.data.labels.picture_names import is_media_name
from exdet_trainer.data.pictures.decoding import Preview, preview_image, preview_picture
from exdet_trainer.labelling.folder import LabelFolder
from exdet_trainer.labelling.frames import varied_frames
from exdet_trainer.labelling.importing import labelled_photos
from exdet_trainer.labelling.labels import UNLABELLED, Labels
from exdet_trainer.labelling.order import NEAR_DUPLICATE, difference, looks
from exdet_trainer.labelling.picture import Picture

MOST_FRAMES, LEAST_FRAMES = 600, 20  # that wait to be labelled: of all videos or of a camera, and of each video
CAMERA_SECONDS, CAMERA_TIMEOUT = 1.0, 10.0  # between the frames that are considered; without any
COPIED = ".jpg", ".jpeg", ".png"  # every labelling program opens these; other pictures are converted
LOSSLESS = ".png", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".pbm", ".pnm"

log = logging.getLogger(__name__)


class Intake:
    """`sources` are videos, photos, folders, label files and cameras. What cannot be one is refused at once."""

    def __init__(self, folder: LabelFolder, sources: Sequence[str]) -> None:
        self.problems: list[str] = []
        self.videos: list[Path] = []
        self.frame_keys: set[str] = set()
        self.newest: dict[Source, Frame] = {}
        self._folder, self._stopping, self._opened = folder, threading.Event(), threading.Event()
        self._sets: list[Path] = []
        self._photos: dict[Path, PurePosixPath] = {}
        self._offered: set[str] = set()
        connect = partial(open_source, size=None, orientation=Orientation(), fps=None, timeout=CAMERA_TIMEOUT)
        is_path = [is_file(source) or Path(source).is_dir() for source in sources]
        self.cameras = [connect(source) for source, own in zip(sources, is_path, strict=True) if not own]
        for source in (source for source, own in zip(sources, is_path, strict=True) if own):
            for path in expanded(Path(source)):
                self._sort(path)
        if not (self.cameras or self.videos or self._sets or self._photos or folder.present()):
            raise ExdetError("there is nothing to label: give a video, photos, a labelled set or a camera")
        self._spare = tempfile.TemporaryDirectory(prefix="exdet-label-", ignore_cleanup_errors=True)
        self._readers = [self._started(job) for job in (self._read_photos, self._read_videos)]
        self._watchers = [self._started(partial(self._watch, camera)) for camera in self.cameras]

    @property
    def is_reading(self) -> bool:
        """Whether files are left. A camera never ends."""
        return any(thread.is_alive() for thread in self._readers)

    def keep(self, key: str) -> None:
        """Someone is looking at this frame, so it must not make way for a newer one."""
        self._offered.add(key)

    def close(self) -> None:
        if self._sets and not self._opened.is_set():
            log.warning("not all of the sources' labels are copied yet; the same command goes on with that")
        self._stopping.set()
        for thread in (*self._readers, *self._watchers):
            thread.join(CAMERA_TIMEOUT)
        self._spare.cleanup()

    def _sort(self, given: Path) -> None:
        if not given.exists():
            raise ExdetError(f"{given} does not exist; give a video, photos, a labelled set or a camera")
        path = Path(os.path.abspath(given))  # noqa: PTH100 (links keep their names)
        files, passed_over = list_folder(path, [self._folder.root]) if path.is_dir() else ([path], [])
        for place, reason in passed_over:
            log.info("passed over %s: %s", printable(place), reason)
        if not self._is_output(path) and not (path.is_file() and is_media_name(path.name)):
            self._sets.append(path)
        for file in (file for file in files if is_media_name(file.name)):
            if is_video(file):
                self.videos.append(file)
            elif not self._is_output(file) and (file == path or not is_own_output(file)):
                self._photos[file] = PurePosixPath(file.name if file == path else file.relative_to(path).as_posix())

    def _is_output(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self._folder.root.resolve())

    def _started(self, job: Callable[[], None]) -> threading.Thread:
        def work() -> None:
            with self._noting(ExdetError):
                job()

        thread = threading.Thread(target=work, name="exdet-intake", daemon=True)
        thread.start()
        return thread

    @contextmanager
    def _noting(self, handled: type[Exception] | None = None) -> Iterator[None]:
        """A bad file is passed over, but a full disk ends the job."""
        try:
            yield
        except ExdetError as error:
            if isinstance(error, WriteError) and not handled:
                raise
            self.problems.append(printable(error))
            log.warning("%s", self.problems[-1])

    def _each(self, jobs: Sequence[Callable[[], object]]) -> None:
        for job in jobs:
            if not self._stopping.is_set():
                with self._noting():
                    job()

    def _read_photos(self) -> None:
        try:
            self._each([partial(self._folder.open, path) for path in self._folder.present()])
            self._each([partial(self._import, path) for path in self._sets])
        finally:
            self._opened.set()  # frames are compared with these, which may be of the same video
        # Shuffled, so that the first few are already of all kinds.
        jobs = [partial(self._add_photo, path, name, UNLABELLED) for path, name in self._photos.items()]
        random.Random(0).shuffle(jobs)
        self._each(jobs)

    def _import(self, path: Path) -> None:
        for photo, name, labels in labelled_photos(path):
            if self._stopping.is_set():
                return
            self._photos.pop(photo.path, None)
            if self._is_output(photo.path):
                continue
            with self._noting():
                if photo.frame is None and photo.upright:
                    self._add_photo(photo.path, name, labels, Preview((photo.width, photo.height), photo.thumbnail))
                else:
                    self._add_image(photo.read(), name, labels)

    def _add_photo(self, path: Path, name: PurePosixPath, labels: Labels, preview: Preview | None = None) -> None:
        if path.suffix.lower() in COPIED:
            preview = preview or preview_picture(path, upright=True)
            self._folder.add(Picture(name, path, preview.size, preview.thumbnail, labels))
        else:
            self._add_image(read_image(path), name, labels)

    def _add_image(self, image: np.ndarray, name: PurePosixPath, labels: Labels) -> Picture | None:
        """It waits in a temporary file."""
        name, preview = name.with_suffix(".png" if name.suffix.lower() in LOSSLESS else ".jpg"), preview_image(image)
        path = Path(self._spare.name, secrets.token_hex(8) + name.suffix)
        with writing(path):
            path.write_bytes(encode_image(image, name.suffix))
        added = self._folder.add(Picture(name, path, preview.size, preview.thumbnail, labels))
        if not added or added.path != path:
            path.unlink()
        return added

    def _read_videos(self) -> None:
        self._opened.wait()
        self._each([partial(self._read_video, path) for path in self.videos])

    def _read_video(self, path: Path) -> None:
        seen, most = self._seen(), max(MOST_FRAMES // len(self.videos), LEAST_FRAMES)
        for number, image in varied_frames(path, most, self._stopping.is_set):
            self._add_frame(image, f"{path.stem}-{number:06d}.jpg", seen)

    def _add_frame(self, image: np.ndarray, name: str, seen: np.ndarray) -> Picture | None:
        is_new = difference(preview_image(image).thumbnail, seen) > NEAR_DUPLICATE
        if added := self._add_image(image, PurePosixPath(name), UNLABELLED) if is_new else None:
            self.frame_keys.add(added.key)
        return added

    def _seen(self) -> np.ndarray:
        return looks([picture.thumbnail for picture in self._folder.pictures()])

    def _watch(self, camera: Source) -> None:
        due, waiting = 0.0, deque[Picture]()
        self._opened.wait()
        with closing(camera):
            for frame in camera.frames():
                if self._stopping.is_set():
                    return
                if frame:
                    self.newest[camera] = frame
                if frame and time.monotonic() > due:
                    due, name = time.monotonic() + CAMERA_SECONDS, f"camera-{datetime.now():%Y%m%d-%H%M%S}.jpg"
                    if added := self._add_frame(frame.bgr(), name, self._seen()):
                        waiting.append(added)
                if len(waiting) > MOST_FRAMES:
                    oldest = waiting.popleft()
                    if oldest.key not in self._offered and self._folder.forget(oldest.key):
                        oldest.path.unlink(missing_ok=True)
