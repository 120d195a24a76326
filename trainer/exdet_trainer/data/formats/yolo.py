"""YOLO: a text file for each picture. A line is a class number and a box or outline, in shares of the picture."""

from collections.abc import Iterable

from exdet_trainer.data.labels.context import Context
from exdet_trainer.data.labels.folder import stem_of
from exdet_trainer.data.labels.label_file import LabelFile, fields_of
from exdet_trainer.data.labels.records import Corners, LabelError, Record, around, is_number, number
from exdet_trainer.data.labels.yolo_config import YoloConfig

NAME, KIND, FILE_PER_PICTURE = "YOLO", "text", True


def recognises(file: LabelFile, context: Context) -> bool:
    """Any text named like a picture is taken, even a garbled one, so that the picture cannot pass for background."""
    if context.folder.has_picture(stem_of(file.path.stem)):
        return True
    rows = (fields_of(line) for _, line in file.first_lines)
    return any(len(row) == 5 and all(map(is_number, row)) for row in rows)


def read(file: LabelFile, context: Context) -> Iterable[Record]:
    config = context.yolo_config(file.path.parent)
    record = Record(file.own_picture(), fractions=True)
    for at, line in file.lines:
        with record.reading(f"line {at}"):
            class_id, *values = map(number, fields_of(line))
            record.add(_class_name(class_id, config), _corners(values, config), category_id=int(class_id))
    return [record]


def _class_name(class_id: float, config: YoloConfig) -> str:
    if class_id < 0 or not class_id.is_integer():
        raise LabelError(f"{class_id:g} is not a class number")
    if config.names and int(class_id) not in config.names:
        raise LabelError(f"{config.path.name} names no class {class_id:g}")
    return config.names.get(int(class_id), str(int(class_id)))


def _corners(values: list[float], config: YoloConfig) -> Corners:
    # After a box may come a confidence or key points.
    is_box = len(values) in (4, 5) or (config.has_key_points and len(values) > 4)
    if not is_box and (len(values) < 6 or len(values) % 2):
        raise LabelError(
            "it is neither a class and four numbers nor an outline; key points need kpt_shape in data.yaml"
        )
    if max(map(abs, values[:4] if is_box else values)) > 2:
        raise LabelError("its numbers are not shares of the picture; divide them by its width and height")
    if not is_box:
        return around(list(zip(values[::2], values[1::2], strict=True)))
    x, y, width, height = values[:4]
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2
