"""A run's state between rounds, as plain arrays, so that a stopped run can go on."""

import hashlib
import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from exdet.errors import ExdetError
from exdet.files import write_atomically
from exdet_export.classifier import Cascade
from exdet_trainer.data import Photo
from exdet_trainer.run import Run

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
    state = run.learner.state
    arrays = {
        "identity": np.array(json.dumps(_identity(run))),
        "counts": np.array([run.rounds_done, state.steps]),
        **{
            f"{name}{i}": getattr(c, name)
            for i, c in enumerate(run.classifier.cascades)
            for name in ("stumps", "floors", "zeros")
        },
        **{
            f"{name}{i}": values
            for name in ("parameters", "means", "squares")
            for i, values in enumerate(getattr(state, name))
        },
        **{f"ranges{i}": np.array([layer.reach, layer.ceiling]) for i, layer in enumerate(run.classifier.layers)},
    }
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    write_atomically(path, content.getvalue())


def restore_checkpoint(run: Run, path: Path) -> None:
    state = run.learner.state
    try:
        with np.load(path) as stored:
            was, now = json.loads(str(stored["identity"])), _identity(run)
            if changed := [name for name in now if was.get(name) != now[name]]:
                cause = (
                    "other data"
                    if changed[0] == "data"
                    else f"{changed[0]} {was.get(changed[0])}, not {now[changed[0]]}"
                )
                raise ExdetError(f"{path} is from a run with {cause}; repeat that run's command, or leave out --resume")
            run.rounds_done, state.steps = stored["counts"].tolist()
            for name in ("parameters", "means", "squares"):
                for index, values in enumerate(getattr(state, name)):
                    values[:] = stored[f"{name}{index}"]
            cascades = [
                Cascade(window, *(stored[f"{name}{index}"] for name in ("stumps", "floors", "zeros")))
                for index, window in enumerate(run.design.windows)
            ]
            ranges = [stored[name] for name in stored.files if name.startswith("ranges")]
    except ExdetError:
        raise
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise ExdetError(f"{path} is not a whole checkpoint; leave out --resume to start again") from error
    run.classifier = replace(run.classifier, cascades=cascades, layers=run.learner.filters(ranges))
    run.has_cascades = run.has_focus = True
