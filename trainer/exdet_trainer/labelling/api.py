"""What the page asks, and the answers. A picture is only ever named by its key, never by a path."""

import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from exdet.draw import annotate
from exdet.errors import ExdetError
from exdet.images import encode_image
from exdet.text import printable
from exdet.web.messages import Refusal, Request, Response, file_response, json_response
from exdet_trainer.data.pictures.decoding import size_of
from exdet_trainer.labelling.assistant import FIRST_PHOTOS
from exdet_trainer.labelling.background import Background
from exdet_trainer.labelling.final import FinalTraining
from exdet_trainer.labelling.folder import LabelFolder, checked_class_name
from exdet_trainer.labelling.intake import Intake
from exdet_trainer.labelling.labels import LEARNED, TO_REVIEW, Box, Status
from exdet_trainer.labelling.order import LIKELY_MISTAKE, next_picture
from exdet_trainer.labelling.picture import Picture
from exdet_trainer.labelling.playback import Playback
from exdet_trainer.pipeline.training import LEAST_OBJECTS

PAGE = Path(__file__).with_name("page")
FILES = {"/": PAGE / "index.html"} | {f"/{path.name}": path for path in PAGE.iterdir()}
MAX_REQUEST_BYTES = 1 << 21
LISTED, THUMBNAIL_SIDE, PLAYBACK_SIDE, MOST_SHOWN_SIDE = 48, 240, 1280, 4096
RECENT, MOST_PROBLEMS = 14, 3


class LabellingApi:
    def __init__(self, folder: LabelFolder, intake: Intake, model: Path, effort: float) -> None:
        self._folder, self._intake, self._model, self._effort = folder, intake, model, effort
        self._background, self._playback = Background(folder), Playback(intake, folder)
        self._final: FinalTraining | None = None
        self._starting = threading.Lock()
        self._queries: dict[str, Callable[[dict[str, str]], Any]] = {
            "/state": lambda _: self._state(),
            "/list": lambda query: self._list(int(query["from"])),
            "/labels": lambda query: self._opened(self._picture(query)),
            "/picture": lambda query: _shown(self._picture(query)),
            "/thumbnail": lambda query: _jpeg(self._picture(query).read(THUMBNAIL_SIDE), THUMBNAIL_SIDE),
        }
        self._actions: dict[str, Callable[[dict[str, Any]], Any]] = {
            "/next": self._next,
            "/labels": self._save,
            "/class": self._name_class,
            "/train": lambda _: self._train(),
            "/watch": self._watch,
        }

    def respond(self, request: Request) -> Response:
        if request.method == "GET" and request.path in FILES:
            return file_response(FILES[request.path])
        try:
            if request.method == "GET" and request.path in self._queries:
                answer = self._queries[request.path](request.query)
            elif request.method == "POST" and request.path in self._actions:
                answer = self._actions[request.path](request.json())
            else:
                raise Refusal(404, "there is no such page")
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise Refusal(400, "the request is not one that the page makes") from error
        return answer if isinstance(answer, Response) else json_response(answer)

    def close(self) -> None:
        for part in (self._background, self._playback, self._final):
            if part:
                part.close()

    def _picture(self, fields: dict[str, Any]) -> Picture:
        if picture := self._folder.get(fields["key"]):
            return picture
        if self._intake.is_reading:  # a tab that was open before this run may be ahead of it
            raise Refusal(503, "the sources are still being read")
        raise Refusal(404, "there is no such picture")

    def _state(self) -> dict[str, Any]:
        pictures, background, final = self._folder.pictures(), self._background, self._final
        advice, cameras = background.advice, self._intake.cameras
        learned = [each for each in pictures if each.labels.status in LEARNED]
        problems = [background.problem, *(f"{each.name}: {each.problem}" for each in cameras if each.problem)]
        return {
            "folder": printable(self._folder.root.resolve().name),
            "counts": Counter(each.labels.status for each in pictures),
            "classes": list(self._folder.class_counts().items()),
            "recent": [_summary(each) for each in _begun(pictures)[:RECENT]],
            "is_reading": self._intake.is_reading,
            "is_live": bool(cameras),
            "problems": [*filter(None, problems), *self._intake.problems[-MOST_PROBLEMS:]],
            "sources": self._playback.names(),
            "first_photos": [sum(bool(each.labels.boxes) for each in learned), FIRST_PHOTOS],
            "assistant": advice
            and {
                "photos": advice.photos,
                "is_learning": background.is_learning,
                "quality": advice.quality and asdict(advice.quality),
            },
            "model": printable(self._model.name),
            "least_objects": LEAST_OBJECTS,
            "final": final
            and {
                "is_running": final.is_running,
                "is_saved": bool(final.detector),
                "share": final.share,
                "lines": final.lines,
            },
        }

    def _list(self, start: int) -> dict[str, Any]:
        pictures = self._folder.pictures()
        waiting = sorted(
            (each for each in pictures if each.labels.status in (Status.NEW, *TO_REVIEW)), key=lambda each: each.name
        )
        listed = [*_begun(pictures), *waiting]
        return {"pictures": [_summary(each) for each in listed[start : start + LISTED]], "total": len(listed)}

    def _next(self, fields: dict[str, Any]) -> dict[str, Any] | None:
        picture = next_picture(self._folder.pictures(), self._background.doubts, set(fields["passed"]))
        if picture:
            self._intake.keep(picture.key)
        return self._opened(picture) if picture else None

    def _opened(self, picture: Picture) -> dict[str, Any]:
        advice, known = self._background.advice, self._folder.class_names()
        try:
            proposals = [box._asdict() for box in advice.proposals(picture) if box.label in known] if advice else None
        except ExdetError:  # the page says so when it fails to show the picture, and offers to go on
            proposals = None
        suspicion = self._background.doubts.get(picture.key, 0) * (picture.labels.status in TO_REVIEW)
        return {**_summary(picture), "proposals": proposals, "is_suspect": suspicion >= LIKELY_MISTAKE}

    def _save(self, fields: dict[str, Any]) -> dict[str, Any]:
        picture, status = self._picture(fields), fields["status"] and Status(fields["status"])
        before, after = ([_box(each) for each in fields[name]] for name in ("before", "after"))
        for label in {box.label for box in after}.difference(self._folder.class_names()):
            checked_class_name(label)
        saved = self._folder.save(picture.key, before, after, status)
        self._background.wake()
        return _summary(saved)

    def _name_class(self, fields: dict[str, Any]) -> dict[str, str]:
        old, new = fields.get("old"), fields["name"]
        return {"name": self._folder.rename_class(old, new) if old else self._folder.add_class(new)}

    def _train(self) -> None:
        background = self._background

        def resume() -> None:
            background.is_paused = False

        with self._starting:
            if not (self._final and self._final.is_running):
                background.is_paused, background.is_learning = True, False
                self._final = FinalTraining(self._folder.root, self._model, self._effort, resume)

    def _watch(self, fields: dict[str, Any]) -> Response:
        advice, final = self._background.advice, self._final and self._final.detector
        image = _within(self._playback.frame(max(int(fields["source"]), 0)), np.inf if final else PLAYBACK_SIDE)
        if final:
            found = final(image)
        elif advice:
            found = advice.detector(image, threshold=advice.threshold)
        else:
            raise Refusal(409, "there is no model yet")
        return _jpeg(annotate(image, found), PLAYBACK_SIDE)


def _begun(pictures: list[Picture]) -> list[Picture]:
    """The last saved first."""
    return [each for each in reversed(pictures) if each.labels.status not in (Status.NEW, *TO_REVIEW)]


def _summary(picture: Picture) -> dict[str, Any]:
    status, boxes = picture.labels
    about = {"key": picture.key, "name": printable(picture.name), "size": picture.size, "status": status}
    return {**about, "boxes": [box._asdict() for box in boxes]}


def _box(fields: dict[str, Any]) -> Box:
    edges, score = np.array(fields["edges"], float).reshape(4), fields.get("score")
    if not np.isfinite([*edges, score or 0]).all() or not isinstance(fields["label"], str):
        raise ValueError
    is_proposed = bool(fields.get("proposed"))
    score = None if score is None and not is_proposed else float(score or 0)
    return Box(fields["label"], tuple(edges.tolist()), score, bool(fields.get("ignore")), is_proposed)


def _shown(picture: Picture) -> Response:
    """As exdet decodes it, since a browser may turn a picture or map its depth in another way."""
    return _jpeg(picture.read(MOST_SHOWN_SIDE / 2), MOST_SHOWN_SIDE)


def _jpeg(image: np.ndarray, longest: float) -> Response:
    return Response(encode_image(_within(image, longest)), "image/jpeg")


def _within(image: np.ndarray, longest: float) -> np.ndarray:
    scale = longest / max(size_of(image))
    size = [max(round(side * min(scale, 1)), 1) for side in size_of(image)]
    return image if scale >= 1 else cv2.resize(image, size, interpolation=cv2.INTER_AREA)
