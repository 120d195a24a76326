"""Every command and Python call, on a usual input and on large ones, to show what grows faster than its job.

The inputs are made from inria's first 100 test photos at 640x480, and the model is `pedestrian`. The large ones have
5,000 photos, 12 megapixels a photo, 30 classes, or 300 objects a photo. Commands are timed with their start-up.
"""

import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
from common import (
    EXDET,
    add_only_argument,
    argument_parser,
    compile_kernels,
    copied_set,
    measure,
    print_table,
    write_coco,
)
from helpers import from_tests

import exdet
from exdet_export.editing import edited
from exdet_trainer.data import load_dataset, split_validation
from exdet_trainer.evaluation import evaluate_model
from exdet_trainer.geometry import around, centres, sizes
from exdet_trainer.report import save_report

label_writers = from_tests("trainer.data.label_writers")

CLASSES = ["person", *(f"class{number}" for number in range(1, 30))]
CLIP_FRAMES = 50
TILE, CROWD = (64, 128), (25, 12)  # a person's picture, and their columns and rows


@dataclass(frozen=True)
class Input:
    name: str
    labels: Path
    model: Path | str = "pedestrian"

    @property
    def photos(self):
        return sorted(self.labels.parent.glob("*.jpg"))

    def clip(self):
        """A video of the first photo, slowly panning, with 50 frames, or more for a large set."""
        path, image = self.labels.parent.with_suffix(".mp4"), cv2.imread(str(self.photos[0]))
        frames = min(max(len(self.photos), CLIP_FRAMES), 20 * CLIP_FRAMES)
        if not path.exists():
            video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), 25, image.shape[1::-1])
            for frame in range(frames):
                video.write(np.roll(image, 2 * frame, axis=1))
            video.release()
        return path, frames


def written_set(folder, class_names, pictures):
    """From pairs of an image and its boxes, which take the classes in turn."""
    folder.mkdir()
    labels = {}
    for index, (image, boxes) in enumerate(pictures):
        cv2.imwrite(str(folder / f"{index}.jpg"), image, [cv2.IMWRITE_JPEG_QUALITY, 85])
        labels[f"{index}.jpg"] = boxes, np.full(len(boxes), index % len(class_names)), np.zeros(len(boxes), bool)
    return write_coco(folder / "labels.json", class_names, labels)


def resized(photos, size):
    for photo in photos:
        yield cv2.resize(photo.read(), size), photo.boxes * np.tile(np.divide(size, (photo.width, photo.height)), 2)


def crowds(photos, count):
    tiles, rng = [], np.random.default_rng(0)
    for photo in photos:
        for box in photo.boxes:
            size = (sizes(box)[1] * np.divide(TILE, 100)).astype(int).tolist()
            tiles.append(cv2.resize(cv2.getRectSubPix(photo.read(), size, centres(box).tolist()), TILE))
    boxes = around((np.indices(CROWD).reshape(2, -1).T + 0.5) * TILE, np.array([38, 100]))
    for _ in range(count):
        yield np.vstack([np.hstack(rng.choice(tiles, CROWD[0])) for _ in range(CROWD[1])]), boxes


def make_inputs(data, folder):
    photos, person = load_dataset(data / "inria/test.json").photos[:100], exdet.load("pedestrian").model
    leaves = person["leaves"].repeat(len(CLASSES), axis=2)  # the work of 30 classes, without training them
    edited(person, {"leaves": leaves}, {"class_names": CLASSES}).save(folder / "classes.exd")
    usual, classes = (
        written_set(folder / name, names, resized(photos, (640, 480)))
        for name, names in (("usual", CLASSES[:1]), ("classes", CLASSES))
    )
    return [
        Input("usual", usual),
        Input("5,000 photos", copied_set(folder / "many", CLASSES[:1], load_dataset(usual).photos, copies=50)),
        Input("12 megapixels", written_set(folder / "huge", CLASSES[:1], resized(photos[:20], (4000, 3000)))),
        Input("30 classes", classes, folder / "classes.exd"),
        Input("300 objects", written_set(folder / "crowds", CLASSES[:1], crowds(photos, 10))),
    ]


def command_row(job, given, count, *command):
    cost = measure(*command)
    each = 1000 * cost.cpu / count if count else ""
    return job, given, count or "", f"{cost.cpu:.2f}", f"{cost.wall:.2f}", round(cost.megabytes), each


def start_up_rows(inputs, out, args):
    yield command_row("`exdet --help`", "", 0, *EXDET, "--help")
    yield command_row("`exdet train --help`", "", 0, *EXDET, "train", "--help")
    for code in ("import exdet", "import exdet; exdet.load('pedestrian')", "import exdet_trainer"):
        yield command_row(f"`{code}`", "", 0, sys.executable, "-c", code)
    yield command_row("`exdet detect`", "one photo", 0, *EXDET, "detect", "pedestrian", inputs[0].photos[0])
    for command in ("info", "bench"):
        yield command_row(f"`exdet {command}`", "", 0, *EXDET, command, "pedestrian")


def folder_rows(inputs, out, args):
    decode = "import cv2, glob, sys; [cv2.imread(path).size for path in glob.glob(sys.argv[1] + '/*.jpg')]"
    for each in inputs:
        folder, size = each.labels.parent, (each.name, len(each.photos))
        yield command_row("only decoding", *size, sys.executable, "-c", decode, folder)
        yield command_row("`exdet detect`", *size, *EXDET, "detect", each.model, folder, "--json")
        yield command_row("`exdet check`", *size, *EXDET, "check", each.labels, "-o", out / "sheet.jpg")
        yield command_row("`exdet eval`", *size, *EXDET, "eval", each.model, each.labels)


def video_rows(inputs, out, args):
    for each in inputs:
        clip, frames = each.clip()
        yield command_row("`exdet detect` on video", each.name, frames, *EXDET, "detect", each.model, clip, "--json")
        yield command_row("`exdet run`", each.name, frames, *EXDET, "run", each.model, "--source", clip)


def export_rows(inputs, out, args):
    jobs = [
        ("usual", "pedestrian", "onnx"),
        ("12 megapixels", "pedestrian", "onnx", "--size", "4000x3000"),
        ("30 classes", inputs[3].model, "onnx"),
        ("usual", "pedestrian", "pi4"),
        ("30 classes", inputs[3].model, "pi4"),
    ]
    for name, model, target, *options in jobs:
        command = *EXDET, "export", model, "--to", target, "-o", out / f"{name}.{target}", *options
        yield command_row(f"`exdet export --to {target}`", name, 0, *command)


def adapt_rows(inputs, out, args):
    for each in inputs:
        command = *EXDET, "train", each.labels, "--from", each.model, "-o", out / "model.exd"
        yield command_row("`exdet train --from`", each.name, len(each.photos), *command)


def train_rows(inputs, out, args):
    for each in inputs:
        command = *EXDET, "train", each.labels, "-o", out / "model.exd", "--effort", args.effort
        yield command_row("`exdet train`", each.name, len(each.photos), *command)


def timed(call, *arguments, **options):
    """The result, and the CPU milliseconds that it took."""
    start = time.process_time()
    return call(*arguments, **options), 1000 * (time.process_time() - start)


def call_rows(inputs, out):
    for each in inputs:
        detector, loading = timed(exdet.load, each.model)
        dataset, reading = timed(load_dataset, each.labels)
        result, evaluating = timed(evaluate_model, detector, dataset)
        frame = dataset.photos[0].read()
        others = (
            min(timed(detector, frame)[1] for _ in range(3)),
            timed(split_validation, dataset, 0.12, 0)[1],
            timed(result.coco_results)[1],
            timed(save_report, out / "report.html", detector, result, trained_on=dataset.photos)[1],
        )
        yield each.name, loading, reading, evaluating, *others, round((out / "report.html").stat().st_size / 1000)


def reader_rows(out):
    """The tests' writers of each format, given other scenes, and one picture under every name."""
    picture = label_writers.write_picture(out / "picture.jpg")

    def link_pictures(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for name in label_writers.SCENES:
            (folder / name).hardlink_to(picture)

    for writer in label_writers.WRITERS:
        cells = []
        for photos, objects in ((500, 3), (5000, 3), (50, 300)):
            boxes = [
                (CLASSES[n % 30], n % 150, n // 150 * 20, n % 150 + 30, n // 150 * 20 + 60) for n in range(objects)
            ]
            with (
                tempfile.TemporaryDirectory(dir=out) as folder,
                mock.patch.dict(label_writers.SCENES, {f"{n}.jpg": boxes for n in range(photos)}, clear=True),
                mock.patch.multiple(label_writers, CLASSES=CLASSES, write_pictures=link_pictures),
            ):
                writer(Path(folder))
                dataset, milliseconds = timed(load_dataset, folder)
            assert dataset.object_counts().sum() == photos * objects
            cells.append(round(milliseconds))
        yield writer.__name__, *cells


COMMANDS = {
    "start-up": start_up_rows,
    "folders": folder_rows,
    "videos": video_rows,
    "exports": export_rows,
    "adapting": adapt_rows,
    "training": train_rows,
}


def main():
    parser = argument_parser(__doc__)
    add_only_argument(parser, [*COMMANDS, "calls", "readers"])
    parser.add_argument("--effort", type=float, default=1, help="of the training runs (default: 1)")
    args = parser.parse_args()
    compile_kernels()
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        inputs = make_inputs(args.data, out)
        for name in (name for name in args.only if name in COMMANDS):
            headings = ["job", "input", "pictures", "CPU s", "wall s", "peak MB", "CPU ms a picture"]
            print_table(name.capitalize(), headings, COMMANDS[name](inputs, out, args))
        if "calls" in args.only:
            calls = "load load_dataset evaluate_model detector(frame) split_validation coco_results save_report"
            headings = ["input", *(f"`{call}`" for call in calls.split()), "report kB"]
            print_table("Python calls, in CPU ms", headings, call_rows(inputs, out))
        if "readers" in args.only:
            headings = ["format", "500 photos", "5,000 photos", "50 photos of 300 objects in 30 classes"]
            print_table("Reading labels and checking small pictures, in CPU ms", headings, reader_rows(out))


if __name__ == "__main__":
    main()
