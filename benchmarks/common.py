"""What the benchmarks share: the protocols, running a command under measurement, and Markdown tables."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

import exdet
from exdet.model import BUILT_IN
from exdet.native.library import library
from exdet_trainer.adaptation.labels import with_classes
from exdet_trainer.data import load_dataset
from exdet_trainer.evaluation import evaluate_model
from exdet_trainer.geometry import sizes
from exdet_trainer.kernels import kernels

EXDET = (sys.executable, "-m", "exdet")
# A process's peak memory starts at its parent's, so a small go-between starts each command and says what it used.
_GO_BETWEEN = """
import os, sys
_, status, used = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
open(sys.argv[1], "w").write(f"{used.ru_utime + used.ru_stime} {used.ru_maxrss}")
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Protocol:
    """How a built-in model is measured on a set."""

    model: str
    labels: str  # in the data folder
    min_size: int | None  # None for the model's default
    figure: str  # a key of FIGURES
    aspect: float = 0
    min_height: float = 0
    calibrate: bool = True  # for a model that learned from another set's boxes
    timed_at: tuple[int, int] | None = (640, 480)  # None for the photos' own size

    least_share: float = 0  # of a photo's height; smaller objects are ignored

    def dataset(self, data, class_names):
        """With only these of its classes, if it has several."""
        dataset = load_dataset(data / self.labels, purpose="test")
        if len(dataset.class_names) == 1:
            return dataset

        def ignoring_small(photo):
            return replace(photo, ignore=photo.ignore | (sizes(photo.boxes)[:, 1] < self.least_share * photo.height))

        dataset = with_classes(dataset, class_names)
        return replace(dataset, photos=list(map(ignoring_small, dataset.photos)))

    def evaluate(self, detector, data):
        scoring = {"aspect": self.aspect, "min_height": self.min_height, "calibrate": self.calibrate}
        return evaluate_model(detector, data, min_size=self.min_size, **scoring).evaluation


PROTOCOLS = {
    "inria": Protocol("pedestrian", "inria/test.json", 96, "miss rate", aspect=0.41),
    "faces": Protocol("face", "faces/test.json", 40, "recall at 0.1", min_height=40),
    "kitti_cars": Protocol("car", "kitti_cars/test.json", 25, "AP50", min_height=25, calibrate=False, timed_at=None),
    "video": Protocol("pedestrian", "video/pets09_s2l1.json", 56, "AP50", aspect=0.41, min_height=56, timed_at=None),
    "inria_person": Protocol("person", "inria/test.json", 96, "miss rate", aspect=0.41),
    "everyday_person": Protocol("person", "everyday/test.json", None, "AP50", calibrate=False, least_share=1 / 8),
}
FIGURES = {
    "AP50": lambda evaluation: 100 * evaluation.ap50,
    "miss rate": lambda evaluation: 100 * evaluation.lamr,
    "recall at 0.1": lambda evaluation: 100 * evaluation.recall_at(0.1),
}
DEGRADATIONS = {
    "dark": lambda image, rng: 0.25 * image + 2 * rng.standard_normal(image.shape, np.float32),
    "noisy": lambda image, rng: image + 15 * rng.standard_normal(image.shape, np.float32),
    "blurred": lambda image, rng: cv2.GaussianBlur(image, (0, 0), 2),
    "grey": lambda image, rng: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
    "dusk": lambda image, rng: (
        0.3 * cv2.GaussianBlur(image, (0, 0), 1.6) + 6 * rng.standard_normal(image.shape, np.float32)
    ),
}


def degraded(dataset, how, folder):
    """The data set as a worse camera would take it, with its pictures in `folder`."""
    rng, photos = np.random.default_rng(0), []
    for index, photo in enumerate(dataset.photos):
        photos.append(replace(photo, path=folder / f"{index}.bmp", frame=None))
        image = DEGRADATIONS[how](photo.read(), rng)
        cv2.imwrite(str(photos[-1].path), np.rint(np.clip(image, 0, 255)).astype(np.uint8))
    return replace(dataset, photos=photos)


def argument_parser(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the sets, each with COCO labels")
    return parser


def add_models_argument(parser):
    text = "a folder of models with the built-in names (default: the built-in ones)"
    parser.add_argument("--models", type=Path, default=BUILT_IN, metavar="FOLDER", help=text)


def add_only_argument(parser, choices):
    parser.add_argument("--only", nargs="+", choices=list(choices), default=list(choices), help="what to run")


def model_path(args, protocol):
    return args.models / f"{protocol.model}.exd"


def load_model(args, protocol):
    return exdet.load(model_path(args, protocol))


@dataclass(frozen=True)
class Cost:
    cpu: float  # seconds, of all threads and child processes
    wall: float
    megabytes: float  # the peak resident size, as Linux counts it
    output: str


def measure(*command, environment=None):
    """Run a command to its end. A failure ends the benchmark, with the command's own message."""
    with tempfile.NamedTemporaryFile("r") as used:
        words, start = [str(word) for word in command], time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-S", "-c", _GO_BETWEEN, used.name, *words],
            capture_output=True,
            text=True,
            env={**os.environ, **(environment or {})},
        )
        wall = time.perf_counter() - start
        if done.returncode:
            sys.exit(f"{' '.join(words)[:300]} failed:\n{done.stderr}")
        cpu, kilobytes = map(float, used.read().split())
    return Cost(cpu, wall, kilobytes / 1024, done.stdout)


def write_coco(path, class_names, photos):
    """Label pictures in `path`'s folder. `photos` maps each file's name to its boxes, classes and ignore flags."""
    labels = [
        (image_id, *row) for image_id, columns in enumerate(photos.values()) for row in zip(*columns, strict=True)
    ]
    content = {
        "images": [{"id": image_id, "file_name": name} for image_id, name in enumerate(photos)],
        "annotations": [
            {
                "image_id": image_id,
                "bbox": [*box[:2].tolist(), *sizes(box).tolist()],
                "category_id": int(class_id),
                "iscrowd": int(ignore),
            }
            for image_id, box, class_id, ignore in labels
        ],
        "categories": [{"id": class_id, "name": name} for class_id, name in enumerate(class_names)],
    }
    path.write_text(json.dumps(content))
    return path


def copied_set(folder, class_names, photos, copies=1):
    """A new set of these photos, each under `copies` names."""
    folder.mkdir()
    labels = {}
    for index, photo in enumerate(photos):
        names = [f"{copy}-{index}{photo.path.suffix}" for copy in range(copies)]
        shutil.copyfile(photo.path, folder / names[0])
        for name in names[1:]:
            (folder / name).hardlink_to(folder / names[0])
        labels.update(dict.fromkeys(names, (photo.boxes, photo.class_ids, photo.ignore)))
    return write_coco(folder / "labels.json", class_names, labels)


def timing_frames(dataset, size=(640, 480)):
    """The protocol's frames: the first 20 photos, at this size unless it is None."""
    images = [photo.read() for photo in dataset.photos[:20]]
    return [cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in images] if size else images


def print_table(title, headings, rows):
    """Each row is printed as it comes, since some take minutes."""
    print(f"\n### {title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(f'{cell:.1f}' if isinstance(cell, float) else str(cell) for cell in row)} |", flush=True)


def compile_kernels():
    """A first run compiles them, which no figure should include."""
    library()
    kernels()
