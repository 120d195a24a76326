"""Labelling a folder's new pictures with a teacher."""

import time
from collections.abc import Callable, Iterator

import numpy as np
from tqdm import tqdm

from exdet.errors import ExdetError
from exdet.images import read_image
from exdet.sources.source import TICK_SECONDS
from exdet_trainer.labelling.folder import LabelFolder
from exdet_trainer.labelling.intake import CAMERA_TIMEOUT, Intake
from exdet_trainer.labelling.labels import Box, Status
from exdet_trainer.labelling.order import next_picture
from exdet_trainer.labelling.picture import Picture

FRAMES = 100


def teach(folder: LabelFolder, intake: Intake, teacher: Callable[[np.ndarray], list[Box]], frames: int) -> int:
    """Every new photo, and so many varied frames, each saved at once. Returns how many were labelled."""
    while intake.is_reading:
        time.sleep(TICK_SECONDS)
    new = [each for each in folder.pictures() if each.labels.status is Status.NEW]
    photos = [each for each in new if each.key not in intake.frame_keys]
    frames = frames if intake.cameras else min(frames, len(new) - len(photos))

    def chosen() -> Iterator[Picture]:
        yield from photos
        for _ in range(frames):
            yield _next_frame(folder, intake)

    for picture in tqdm(chosen(), "labelling", len(photos) + frames, leave=False, disable=None, unit="picture"):
        folder.save(picture.key, (), teacher(read_image(picture.path)), Status.MODEL_LABELLED)
    return len(photos) + frames


def _next_frame(folder: LabelFolder, intake: Intake) -> Picture:
    """The least like those that have labels. A camera is waited for until its scene changes."""
    deadline = time.monotonic() + 2 * CAMERA_TIMEOUT
    while True:
        pictures = folder.pictures()
        labelled = {each.key for each in pictures if each.labels.status is not Status.NEW}
        if picture := next_picture(pictures, {}, labelled):
            intake.keep(picture.key)
            return picture
        if time.monotonic() > deadline and all(camera.problem for camera in intake.cameras):
            raise ExdetError("; ".join(f"{camera.name}: {camera.problem}" for camera in intake.cameras))
        time.sleep(TICK_SECONDS)
