"""CVAT XML, "for images" and "for video"."""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.records import (
    Corners,
    LabelError,
    Record,
    around,
    from_corner_and_size,
    from_edges,
    is_set,
    number,
    stated_size,
    turned,
)

NAME, KIND, FILE_PER_PICTURE = "CVAT", "xml", False
SHAPES = ("box", "polygon", "ellipse", "mask")


def recognises(file: LabelFile, context: Context) -> bool:
    return file.xml.tag == "annotations"


def read(file: LabelFile, context: Context) -> Iterable[Record]:
    clips = [name for name in (file.xml.findtext("meta//source"), context.only_video) if name]
    return [*_images(file.xml, clips), *_tracked_frames(file.xml, clips)]


def _images(root: Element, clips: list[str]) -> Iterator[Record]:
    for image in root.findall("image"):
        name = image.attrib["name"]
        record = Record((name,), size=stated_size(image.get("width"), image.get("height")))
        frame = name.removeprefix("frame_").partition(".")[0]
        if name.startswith("frame_") and frame.isdecimal():
            record.names, record.frame = (name, *clips), int(frame)
        for shape in _shapes(image):
            with record.reading(f"a {shape.tag}"):
                record.add(shape.get("label"), _corners(shape))
        yield record


def _tracked_frames(root: Element, clips: list[str]) -> Iterable[Record]:
    tracks = root.findall("track")
    if len({track.get("task_id") for track in tracks}) > 1:
        raise LabelError("it holds the tracks of several videos; export each task by itself")
    size = stated_size(root.findtext("meta//original_size/width"), root.findtext("meta//original_size/height"))
    frames: dict[int, Record] = {}
    for track in tracks:
        for shape in _shapes(track):
            frame = max(0, int(number(shape.attrib["frame"])))
            record = frames.setdefault(frame, Record((f"frame_{frame:06d}", *clips), size=size, frame=frame))
            with record.reading(f"a {shape.tag} of track {track.get('id')}"):
                record.add(track.get("label"), _corners(shape))
    return [frames[frame] for frame in sorted(frames)]


def _shapes(parent: Element) -> list[Element]:
    return [shape for shape in parent if shape.tag in SHAPES and not is_set(shape.get("outside"))]


def _corners(shape: Element) -> Corners:
    values = shape.attrib
    if shape.tag == "polygon":
        return around([point.split(",") for point in values["points"].split(";")])
    if shape.tag == "mask":
        return from_corner_and_size(values["left"], values["top"], values["width"], values["height"])
    if shape.tag == "ellipse":
        x, y, across, down = (number(values[key]) for key in ("cx", "cy", "rx", "ry"))
        corners = x - across, y - down, x + across, y + down
    else:
        corners = from_edges(values["xtl"], values["ytl"], values["xbr"], values["ybr"])
    centre = (corners[0] + corners[2]) / 2, (corners[1] + corners[3]) / 2
    return turned(corners, number(values.get("rotation", 0)), centre)
