"""A run's state between rounds, as plain arrays, so that a stopped run can go on."""

import hashlib
import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from exdet.errors import ExdetError
from exdet.files import write_atomically
from exdet_trainer.data import Photo
from exdet_trainer.pipeline.run import Run

VERSION = 2
_FOR_THE_END = "recall", "false_alarms", "terms"


def _identity(run: Run) -> dict[str, object]:
    """What must be the same for a run to continue."""
    settings = {name: value for name, value in asdict(run.settings).items() if name not in _FOR_THE_END}
    return json.loads(json.dumps({**settings, "data": _digest([*run.photos, *run.held_out])}))


def _digest(photos: Sequence[Photo]) -> str:
    digest = hashlib.sha256()
    for photo in photos:
        digest.update(
            photo.thumbnail + b"".join(column.tobytes() for column in (photo.boxes, photo.class_ids, photo.ignore))
        )
    return digest.hexdigest()


def save_checkpoint(run: Run, path: Path) -> None:
    arrays = {"identity": np.array(json.dumps({"format": VERSION, **_identity(run)})), **run.state()}
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    write_atomically(path, content.getvalue())


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            with np.load(path) as stored:
                self._state = dict(stored)
            self._identity = json.loads(str(self._state["identity"]))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise self._damaged() from error
        if self._identity.get("format") == 1:  # its ranges began with the largest responses, and not with their means
            for name in [name for name in self._state if name.startswith("ranges")]:
                self._state[name][0] = 0
        elif self._identity.get("format") != VERSION:
            raise ExdetError(f"{path} was made by a newer exdet; upgrade this one, or leave out --resume")

    @property
    def proposer(self) -> str:
        return "cascade" if "stumps0" in self._state else "channels"

    def restore(self, run: Run) -> None:
        was, now = self._identity, _identity(run)
        if changed := [name for name in now if was.get(name) != now[name]]:
            name = changed[0]
            cause = "other data" if name == "data" else f"{name} {was.get(name)}, not {now[name]}"
            raise ExdetError(
                f"{self._path} is from a run with {cause}; repeat that run's command, or leave out --resume"
            )
        try:
            run.restore(self._state)
        except (ValueError, KeyError) as error:
            raise self._damaged() from error

    def _damaged(self) -> ExdetError:
        return ExdetError(f"{self._path} is not a whole checkpoint; leave out --resume to start again")
