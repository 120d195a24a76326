"""exdet on eight sets that ordinary users made, each trained with no options.

sets: accuracy on each test split, and the frame time over its test photos at their own size, on one thread, in turns
with FastestDet (compare.py says how to set that up). few: from 20 evenly spaced photos. unrelated: the share of
`everyday` test photos without such objects on which a model draws a box. effort, resolution: what those options buy.
instructions: under qemu, on five test photos. ablation: the parts of a model, one at a time.
A model that WORK already holds is not trained again.
"""

import json
import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
from common import (
    EXDET,
    Cost,
    add_only_argument,
    argument_parser,
    compile_kernels,
    copied_set,
    measure,
    print_table,
)
from compare import HERE, TURNS, saved
from experiments.parts import PARTS, ablated
from instructions import build_driver, count_by_step, trace_of

import exdet
from exdet_trainer.data import load_dataset
from exdet_trainer.evaluation import evaluate_model

SETS = "raccoon", "aquarium", "potholes", "packages", "thermal", "websites", "pcb_defects", "boards"
FEW_SETS, FEW_PHOTOS = ("raccoon", "potholes", "thermal"), 20
ANIMALS = "bird", "cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe", "teddy bear"
LIKE = {"raccoon": ANIMALS, "boards": ("laptop", "keyboard", "cell phone", "remote")}
TRACED = 5  # test photos
EFFORTS, RESOLUTIONS = (0.1, 0.3, 1, 3), (160, 224, 352, 512)


class Bench:
    def __init__(self, args):
        self.args, self.sets = args, args.sets

    def labels(self, name, part):
        return self.args.data / "custom" / name / f"{part}.json"

    def train(self, name, *options, labels=None):
        """The model's file, and what training it cost."""
        model = self.args.work / ("".join([name, *map(str, options), "-few" * bool(labels)]) + ".exd")
        if not (record := model.with_suffix(".json")).exists():
            cost = measure(*EXDET, "train", labels or self.labels(name, "train"), "-o", model, *options)
            record.write_text(json.dumps(asdict(cost)))
        return model, Cost(**json.loads(record.read_text()))

    def accuracy(self, name, model):
        evaluation = evaluate_model(model, self.labels(name, "test")).evaluation
        return 100 * evaluation.ap50, 100 * evaluation.ap

    def milliseconds(self, name, model):
        """Ours for each test photo, and FastestDet's median."""
        photos = load_dataset(self.labels(name, "test"), purpose="test").photos
        with tempfile.TemporaryDirectory() as folder:
            frames = list(map(str, saved((photo.read() for photo in photos), Path(folder))))

            def timed(python, name, weights, frames):
                job = {"task": "time", "frames": frames, "name": name, "min_size": None, "weights": str(weights)}
                answer = measure(python, HERE / "one_detector.py", json.dumps(job | {"coco_classes": [0]})).output
                return json.loads(answer)["milliseconds"]

            peer = self.args.peers_python, "FastestDet", self.args.weights, frames[:20]
            turns = [(timed(EXDET[0], "exdet", model, frames), timed(*peer)) for _ in range(TURNS)]
        return np.median([ours for ours, _ in turns], axis=0), np.median([theirs for _, theirs in turns])


def with_mean(rows):
    kept = []
    for row in rows:
        kept.append(row[1:])
        yield row
    yield "**mean**", *(float(np.mean(column)) for column in np.array(kept, float).T)


def formatted(rows, *decimals):
    return ([name, *(f"{v:.{places}f}" for v, places in zip(values, decimals, strict=True))] for name, *values in rows)


def print_sets(bench):
    def row(name):
        model, cost = bench.train(name)
        ours, theirs = bench.milliseconds(name, model)
        times = np.median(ours), np.median(ours) / theirs, ours.max() / theirs
        return f"`{name}`", *bench.accuracy(name, model), *times, cost.cpu, cost.megabytes, model.stat().st_size / 1000

    headings = ["set", "AP50", "AP", "ms", "over FastestDet's", "slowest, likewise", "CPU s", "peak MB", "kB"]
    print_table("With no options", headings, formatted(with_mean(map(row, bench.sets)), 1, 1, 2, 2, 2, 0, 0, 0))


def print_instructions(bench):
    def millions(name, pi):
        photos = load_dataset(bench.labels(name, "test"), purpose="test").photos
        with tempfile.TemporaryDirectory() as folder:
            driver = build_driver(str(bench.train(name)[0]), pi, Path(folder))
            traces = (trace_of(driver, photo.read(), 0) for photo in photos[:: len(photos) // TRACED][:TRACED])
            return float(np.mean([sum(count_by_step(trace)) for trace in traces])) / 1e6

    rows = ((f"`{name}`", millions(name, 4), millions(name, 5)) for name in bench.sets)
    print_table("Millions of aarch64 instructions a frame", ["set", "Pi 4", "Pi 5"], with_mean(rows))


def print_few(bench):
    def row(name):
        data = load_dataset(bench.labels(name, "train"))
        photos = [data.photos[index * len(data.photos) // FEW_PHOTOS] for index in range(FEW_PHOTOS)]
        with tempfile.TemporaryDirectory() as folder:
            model, cost = bench.train(name, labels=copied_set(Path(folder, name), data.class_names, photos))
        return f"`{name}`", *bench.accuracy(name, model), cost.cpu

    print_table(f"From {FEW_PHOTOS} photos", ["set", "AP50", "AP", "CPU s"], with_mean(map(row, FEW_SETS)))


def print_unrelated(bench):
    everyday = load_dataset(bench.args.data / "everyday/test.json", purpose="test")

    def row(name):
        detector, like = exdet.load(bench.train(name)[0]), [everyday.class_names.index(each) for each in LIKE[name]]
        fires = [
            len(detector(photo.read())) > 0 for photo in everyday.photos if not np.isin(photo.class_ids, like).any()
        ]
        return f"`{name}`", len(fires), 100 * float(np.mean(fires))

    print_table("On unrelated photos", ["model", "photos", "with a box, %"], map(row, LIKE))


def print_curve(bench, option, values, usual=None):
    def figures(name, value):
        model, cost = bench.train(name, *(() if value == usual else (option, value)))
        ours, theirs = bench.milliseconds(name, model)
        return *bench.accuracy(name, model), np.median(ours) / theirs, cost.cpu

    rows = ((value, *np.mean([figures(name, value) for name in bench.sets], axis=0)) for value in values)
    headings = [f"`{option}`", "AP50", "AP", "time over FastestDet's", "CPU s"]
    print_table(f"Means over {', '.join(bench.sets)}", headings, formatted(rows, 1, 1, 2, 0))


def print_ablation(bench):
    def figures(name):
        train, test = (load_dataset(bench.labels(name, part)) for part in ("train", "test"))
        return [(100 * each.ap50, 100 * each.ap) for each in ablated(train, test)]

    by_set = np.array([figures(name) for name in bench.sets]).swapaxes(0, 1)
    rows = (
        [part, *(f"{a:.1f} / {b:.1f}" for a, b in (*own, own.mean(axis=0)))]
        for part, own in zip(PARTS, by_set, strict=True)
    )
    print_table("AP50 / AP of a model's parts", ["model", *bench.sets, "mean"], rows)


TABLES = {
    "sets": print_sets,
    "instructions": print_instructions,
    "few": print_few,
    "unrelated": print_unrelated,
    "effort": lambda bench: print_curve(bench, "--effort", EFFORTS, usual=1),
    "resolution": lambda bench: print_curve(bench, "--resolution", RESOLUTIONS),
    "ablation": print_ablation,
}


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("peers_python", type=Path, help="the Python of the peers' environment")
    parser.add_argument("weights", type=Path, help="the folder of the peers' networks")
    parser.add_argument("work", type=Path, help="a folder for the models")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    add_only_argument(parser, TABLES)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    compile_kernels()
    for table in args.only:
        TABLES[table](Bench(args))


if __name__ == "__main__":
    main()
