"""CVAT XML, "for images" and "for video", of a job, a task or a whole project."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.picture_names import (
    is_picture,
)
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.shapes import (
    Corners,
    bounds,
    ellipse_bounds,
    from_xywh,
    from_xyxy,
    polygon_bounds,
    rotated,
)
from exdet_trainer.data.labels.splits import split_named
from exdet_trainer.data.labels.values import (
    LabelError,
    index,
    is_set,
    number,
    stated_size,
)

NAME, KINDS, FILE_PER_PICTURE = "CVAT", ("xml",), False
FRAME_NAME = re.compile(r"frame_(\d{1,9})(\.\w+)?")
CUBOID_CORNERS = [f"{axis}{corner}{face}" for face in "12" for corner in ("tl", "bl", "tr", "br") for axis in "xy"]


class Task(NamedTuple):
    videos: tuple[str, ...] = ()  # what its video may be called
    size: tuple[float, float] | None = None
    offset: int = 0  # a project numbers the frames of all the tasks in a subset as one run


def recognises(file: LabelFile, context: Context) -> bool:
    return file.xml.tag == "annotations" and any(child.tag in ("image", "track", "meta") for child in file.xml)


def read(file: LabelFile, context: Context) -> Iterable[Record]:
    root = file.xml
    tasks = _tasks(root, context)
    classes = {shape.get("label") for shape in root.iterfind("image/*") if shape.tag != "tag"}
    images = [_image(image, tasks[image.get("task_id")], classes) for image in root.iterfind("image")]
    return [*images, *_tracked_frames(root, tasks)]


def _tasks(root: Element, context: Context) -> defaultdict[str | None, Task]:
    """By `task_id`, which only a project's images and tracks have."""
    first_frames: dict[str | None, float] = defaultdict(lambda: math.inf)
    for element in root.iterfind("*[@task_id]"):
        frames = (shape.get("frame", "") for shape in element) if element.tag == "track" else [element.get("id", "")]
        task_id = element.get("task_id")
        first_frames[task_id] = min([first_frames[task_id], *(int(frame) for frame in frames if frame.isdecimal())])
    several = len(first_frames) > 1
    only_video = () if several else context.once(_only_video, context.folder.root)
    whole = Task((*_source(root.find("meta")), *only_video), _size(root.find("meta")))
    tasks: defaultdict[str | None, Task] = defaultdict(lambda: Task() if several else whole)
    offsets: Counter[str | None] = Counter()
    for task in root.iterfind("meta/project/tasks/task"):
        task_id, subset = task.findtext("id"), task.findtext("subset")
        offset = offsets[subset] if first_frames[task_id] >= offsets[subset] else 0
        tasks[task_id] = Task((*_source(task), *only_video), _size(task), offset)
        step = task.findtext("frame_filter", "").partition("step=")[2] or 1
        start, length = (index(task.findtext(tag) or 0, "frame") for tag in ("start_frame", "size"))
        offsets[subset] += start + index(step, "frame") * length
    return tasks


def _source(meta: Element | None) -> tuple[str, ...]:
    source = None if meta is None else meta.findtext(".//source")
    return (source,) if source else ()


def _size(meta: Element | None) -> tuple[float, float] | None:
    size = None if meta is None else meta.find(".//original_size")
    return None if size is None else stated_size(size.findtext("width"), size.findtext("height"))


def _only_video(root: Path, context: Context) -> tuple[str, ...]:
    """A job's export names no video, and a video may have been renamed. Beside other exports, it may be theirs."""
    videos = [str(path) for path in context.folder.media if not is_picture(path)]
    exports = sum(path.suffix.lower() == ".xml" for path in context.folder.files)
    return tuple(videos) if len(videos) == exports == 1 else ()


def _record(name: str, element: Element, task: Task) -> Record:
    """`element` is an image or a track. A project keeps each subset's pictures in a folder of that name."""
    subset = element.get("subset")
    record = Record((f"{subset}/{name}" if subset else name,), subset=split_named(subset or ""), confirmed=False)
    if frame := FRAME_NAME.fullmatch(name):
        record.names, record.frame = (*record.names, *task.videos), max(0, int(frame[1]) - task.offset)
    return record


def _image(image: Element, task: Task, classes: set[str | None]) -> Record:
    record = _record(image.attrib["name"], image, task)
    record.size = stated_size(image.get("width"), image.get("height"))
    for shape in filter(_is_visible, image):
        with record.reading(f"a {shape.tag}"):
            if shape.tag != "tag":
                _add(record, shape, shape.attrib)
            elif shape.get("label") in classes:  # the object is somewhere in the picture
                record.add_mark(shape.get("label"), (0, 0, 0, 0))
    return record


def _tracked_frames(root: Element, tasks: defaultdict[str | None, Task]) -> list[Record]:
    frames: dict[tuple[str, int], Record] = {}
    for track in root.iterfind("track"):
        task = tasks[track.get("task_id")]
        for shape in filter(_is_visible, track.iterfind("*[@frame]")):
            key = track.get("task_id", ""), index(shape.get("frame"), "frame")
            if key not in frames:
                frames[key] = _record(f"frame_{key[1]:06d}", track, task)
                frames[key].size = task.size
            with frames[key].reading(f"a {shape.tag} of track {track.get('id')}"):
                _add(frames[key], shape, track.attrib)
    return [frames[key] for key in sorted(frames)]


def _is_visible(shape: Element) -> bool:
    return (
        any(map(_is_visible, shape.iterfind("points"))) if shape.tag == "skeleton" else not is_set(shape.get("outside"))
    )


def _add(record: Record, shape: Element, owner: dict[str, str]) -> None:
    """`owner` has the label and the group: it is the shape's track, or the shape itself."""
    if shape.tag in ("polyline", "points", "skeleton"):
        parts = filter(_is_visible, shape.iterfind("points")) if shape.tag == "skeleton" else [shape]
        record.add_mark(owner.get("label"), bounds([point for part in parts for point in _points(part)]))
    else:
        # An object that is partly hidden is drawn as a group of polygons. Boxes in a group are separate objects.
        group = owner.get("group_id", "0") if shape.tag in ("polygon", "mask") else "0"
        record.add(owner.get("label"), _corners(shape), group=None if group == "0" else group)


def _points(shape: Element) -> list[list[str]]:
    return [point.split(",") for point in shape.attrib["points"].split(";")]


def _corners(shape: Element) -> Corners:
    def values(*keys: str) -> list[str]:
        return [shape.attrib[key] for key in keys]

    degrees = number(shape.get("rotation") or 0)
    match shape.tag:
        case "box":
            return rotated(from_xyxy(*values("xtl", "ytl", "xbr", "ybr")), degrees)
        case "ellipse":
            return ellipse_bounds(*values("cx", "cy", "rx", "ry"), degrees=degrees)
        case "polygon":
            return bounds(_points(shape))
        case "mask":
            return from_xywh(*values("left", "top", "width", "height"))
        case "cuboid":
            return polygon_bounds(values(*CUBOID_CORNERS))
    raise LabelError("it is not a shape that exdet knows")
