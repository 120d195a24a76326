"""Microsoft's VoTT 2: an `-asset.json` for each picture or frame, or all of them in one `-export.json`."""

from collections.abc import Iterable, Iterator
from typing import Any

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.label_file import LabelFile
from exdet_trainer.data.labels.picture_names import ANY_ENDING
from exdet_trainer.data.labels.records import Record
from exdet_trainer.data.labels.shapes import bounds, from_xywh
from exdet_trainer.data.labels.values import number, stated_size

NAME, KINDS, FILE_PER_PICTURE = "VoTT", ("json",), False
NOT_VISITED = 0  # an asset's state
VIDEO = 2  # an asset's type; the labelled frames are assets of their own


def recognises(file: LabelFile, context: Context) -> bool:
    first = next(iter(_assets(file)), None) if isinstance(file.json, dict) else None
    return isinstance(first, dict) and "asset" in first and "regions" in first


def read(file: LabelFile, context: Context) -> Iterator[Record]:
    for position, labels in enumerate(_assets(file), 1):
        record = Record((), confirmed=False)  # a picture counts as visited once it has been on the screen
        with record.reading(f"asset {position}"):
            asset, regions = labels["asset"], labels["regions"] or []
            if not regions and (asset.get("state") == NOT_VISITED or asset.get("type") == VIDEO):
                continue
            size = asset.get("size") or {}
            record.size = stated_size(size.get("width"), size.get("height"))
            record.names, record.seconds = _picture(asset)
            for region in regions:
                with record.reading(f"a region of asset {position}"):
                    _add(record, region)
        yield record


def _assets(file: LabelFile) -> Iterable[Any]:
    assets = file.json.get("assets")
    return assets.values() if isinstance(assets, dict) else [file.json]


def _picture(asset: dict[str, Any]) -> tuple[tuple[str, ...], float | None]:
    """A frame is called `yard.mp4#t=1.5`, and may have been exported as a picture of that name."""
    path = str(asset.get("path") or asset["name"]).removeprefix("file:")
    video, is_frame, seconds = path.partition("#t=")
    if is_frame:
        return (video, path + ANY_ENDING), number(asset.get("timestamp", seconds))
    return tuple(dict.fromkeys((path, str(asset.get("name") or path)))), None


def _add(record: Record, region: dict[str, Any]) -> None:
    label, box = next(iter(region.get("tags") or ()), None), region.get("boundingBox")
    if box:
        corners = from_xywh(box["left"], box["top"], box["width"], box["height"])
    else:
        corners = bounds([(point["x"], point["y"]) for point in region["points"]])
    (record.add_mark if str(region.get("type")).upper() in ("POINT", "POLYLINE") else record.add)(label, corners)
