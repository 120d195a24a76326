"""What `exdet train` costs and reaches with no options. Times include starting, reading the labels and the report.

A set: that set's AP50 on its test split. photos: AP50 on kitti_cars from a random part of its photos. memory:
kitti_cars with each photo under ten names. classes: the frame time of cards' six classes, and of them as one class.
"""

import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import (
    EXDET,
    PROTOCOLS,
    add_only_argument,
    argument_parser,
    compile_kernels,
    copied_set,
    measure,
    print_table,
    timing_frames,
)
from one_detector import frame_milliseconds

import exdet
from exdet_trainer.data import load_dataset
from exdet_trainer.evaluation import evaluate_model

SETS = {  # name: its folder, and what `exdet train` is given in there
    "kitti_cars": ("kitti_cars", ["."]),
    "bccd": ("bccd", ["."]),
    "uiuc_cars": ("uiuc_cars", ["train.json"]),
    "uiuc_crops": ("uiuc_cars", ["pos", "neg"]),
    "cards": ("cards", ["."]),
}
PHOTO_COUNTS = (10, 30, 100)
COSTS = ["CPU s", "wall s", "peak MB", "model kB"]


class Trainings:
    """Runs each training once, whichever tables need it."""

    def __init__(self, args, folder):
        self.data, self.folder, self._done = args.data, folder, {}
        self._options = ["--effort", args.effort] if args.effort else []

    def run(self, name, *data):
        """The detector, and its cells under COSTS."""
        if name not in self._done:
            model = self.folder / f"{name}.exd"
            cost = measure(*EXDET, "train", *data, "-o", model, *self._options)
            cells = [cost.cpu, cost.wall, round(cost.megabytes), round(model.stat().st_size / 1000)]
            self._done[name] = exdet.load(model), cells
        return self._done[name]

    def on_set(self, name):
        folder, given = SETS[name]
        return self.run(name, *(self.data / folder / each for each in given))

    def on_photos(self, name, class_names, photos, copies=1):
        return self.run(name, copied_set(self.folder / name, class_names, photos, copies))

    def ap50(self, folder, detector):
        test = self.data / folder / "test.json"
        if folder in PROTOCOLS:
            return 100 * PROTOCOLS[folder].evaluate(detector, test).ap50
        return 100 * evaluate_model(detector, test).evaluation.ap50


def set_rows(trainings, names):
    for name in names:
        detector, costs = trainings.on_set(name)
        yield name, trainings.ap50(SETS[name][0], detector), *costs


def photo_rows(trainings):
    cars = load_dataset(trainings.data / "kitti_cars")
    labelled = [photo for photo in cars.photos if (~photo.ignore).any()]
    shuffled = [labelled[index] for index in np.random.default_rng(0).permutation(len(labelled))]
    for photos in (*(shuffled[:count] for count in PHOTO_COUNTS), cars.photos):
        if photos is cars.photos:
            detector, costs = trainings.on_set("kitti_cars")
        else:
            detector, costs = trainings.on_photos(f"{len(photos)} photos", cars.class_names, photos)
        objects = sum(int((~photo.ignore).sum()) for photo in photos)
        yield len(photos), objects, trainings.ap50("kitti_cars", detector), *costs


def memory_rows(trainings):
    cars = load_dataset(trainings.data / "kitti_cars")
    yield len(cars.photos), *trainings.on_set("kitti_cars")[1]
    yield 10 * len(cars.photos), *trainings.on_photos("tenfold", cars.class_names, cars.photos, copies=10)[1]


def class_rows(trainings):
    cards = load_dataset(trainings.data / "cards")
    merged = [replace(photo, class_ids=np.zeros_like(photo.class_ids)) for photo in cards.photos]
    runs = trainings.on_photos("one class", ["card"], merged), trainings.on_set("cards")
    frames = timing_frames(load_dataset(trainings.data / "cards", purpose="test"))
    turns = [[statistics.median(frame_milliseconds(detector, frames)) for detector, _ in runs] for _ in range(5)]
    times = np.median(turns, axis=0)
    for (detector, costs), time in zip(runs, times, strict=True):
        yield len(detector.class_names), f"{time:.2f}", f"{time / times[0]:.2f}", *costs


def main():
    parser = argument_parser(__doc__)
    add_only_argument(parser, [*SETS, "photos", "memory", "classes"])
    parser.add_argument("--effort", type=float, help="for a quick trial of this script")
    args = parser.parse_args()
    compile_kernels()
    with tempfile.TemporaryDirectory() as folder:
        trainings = Trainings(args, Path(folder))

        if names := [name for name in args.only if name in SETS]:
            print_table("Training with no options", ["set", "AP50", *COSTS], set_rows(trainings, names))
        if "photos" in args.only:
            print_table("kitti_cars from fewer photos", ["photos", "objects", "AP50", *COSTS], photo_rows(trainings))
        if "memory" in args.only:
            print_table("Ten times the photos", ["photos", *COSTS], memory_rows(trainings))
        if "classes" in args.only:
            print_table("Six classes against one", ["classes", "ms", "over one's", *COSTS], class_rows(trainings))


if __name__ == "__main__":
    main()
