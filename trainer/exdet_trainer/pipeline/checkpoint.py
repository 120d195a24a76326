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

VERSION = 1


def _identity(run: Run) -> dict[str, object]:
    """What must be the same for a run to continue."""
    return json.loads(
        json.dumps({"format": VERSION, **asdict(run.settings), "data": _digest([*run.photos, *run.held_out])})
    )


def _digest(photos: Sequence[Photo]) -> str:
    digest = hashlib.sha256()
    for photo in photos:
        digest.update(
            photo.thumbnail + b"".join(column.tobytes() for column in (photo.boxes, photo.class_ids, photo.ignore))
        )
    return digest.hexdigest()


def save_checkpoint(run: Run, path: Path) -> None:
    arrays = {"identity": np.array(json.dumps(_identity(run))), **run.state()}
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    write_atomically(path, content.getvalue())


def restore_checkpoint(run: Run, path: Path) -> None:
    try:
        with np.load(path) as stored:
            was, now = json.loads(str(stored["identity"])), _identity(run)
            if changed := [name for name in now if was.get(name) != now[name]]:
                name = changed[0]
                cause = "other data" if name == "data" else f"{name} {was.get(name)}, not {now[name]}"
                raise ExdetError(f"{path} is from a run with {cause}; repeat that run's command, or leave out --resume")
            run.restore(stored)
    except ExdetError:
        raise
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise ExdetError(f"{path} is not a whole checkpoint; leave out --resume to start again") from error
