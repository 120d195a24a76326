"""A labelled set in any format, as labels to review."""

import logging
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from exdet.errors import ExdetError
from exdet_trainer.data import Dataset, Photo, load_dataset
from exdet_trainer.data.discovery.search import NO_LABELS, discover
from exdet_trainer.data.labels.splits import innermost_split, split_named
from exdet_trainer.data.labels.values import LabelError
from exdet_trainer.labelling.labels import Box, Labels, Status

Imported = tuple[Photo, PurePosixPath, Labels]

log = logging.getLogger(__name__)


def labelled_photos(given: Path) -> Iterator[Imported]:
    """Each with its name in the output folder, where a test split stays apart. Nothing, for a folder without labels."""
    try:
        tested = discover(given, "test")[0]
    except (LabelError, OSError) as error:
        if str(error) == NO_LABELS:
            return
        raise ExdetError(f"cannot read labels from {given}: {error}") from error
    trained = load_dataset(given)
    yield from _imported(trained, is_test=False)
    known = {(photo.path, photo.frame) for photo in trained.photos}
    if not any((record.path, record.frame) in known for record in tested):
        yield from _imported(load_dataset(given, purpose="test"), is_test=True)


def _imported(dataset: Dataset, is_test: bool) -> Iterator[Imported]:
    log.info("%s", dataset.summary())
    for photo in dataset.photos:
        rows = zip(photo.class_ids.tolist(), photo.boxes.tolist(), photo.ignore.tolist(), strict=True)
        boxes = tuple(Box(dataset.class_names[own], tuple(edges), ignore=ignore) for own, edges, ignore in rows)
        status = Status.MODEL_LABELLED if photo.model_labelled else Status.UNREVIEWED
        yield photo, _name(photo, is_test), Labels(status, boxes)


def _name(photo: Photo, is_test: bool) -> PurePosixPath:
    folders = [part for part in PurePosixPath(photo.name).parts[:-1] if not part.startswith((".", "/"))]
    if innermost_split(folders) != ("test" if is_test else None):
        folders = ["test"] * is_test + [part for part in folders if not split_named(part)]
    return PurePosixPath(
        *folders, photo.path.name if photo.frame is None else f"{photo.path.stem}-{photo.frame:06d}.jpg"
    )
