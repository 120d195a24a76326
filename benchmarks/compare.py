"""exdet's built-in models beside pretrained peers: accuracy, frame time, model size and memory, and a chart.

Frame time is the median CPU time on one thread from a decoded frame to final boxes, at the default threshold, over a
set's first 20 photos: at 640x480, but for kitti_cars and video at their own size. The detectors take turns, each in a
fresh process. "128-bit" is exdet compiled for x86-64-v2. "slowest" is the slowest of those frames over the median.
"network ms" is a peer's network alone. On everyday, objects under an eighth of the photo's height are ignored.
Memory is the peak of a process that loads the model and runs it on one frame.

The peers need an environment of their own, and a folder with yunet_s_dynamic.onnx (from the GitHub repository
ShiqiYu/libfacedetection.train) and FastestDet.onnx (from dog-qiuqiu/FastestDet):

    python3 -m venv peers
    peers/bin/pip install "opencv-python-headless<5" onnxruntime dlib-bin
    sudo apt-get install opencv-data
"""

import json
import platform
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from common import (
    FIGURES,
    PROTOCOLS,
    add_models_argument,
    add_only_argument,
    argument_parser,
    load_model,
    measure,
    model_path,
    print_table,
    timing_frames,
)

import exdet
from exdet import Detections
from exdet.native.cache import cache_folder
from exdet_trainer.data import load_dataset
from exdet_trainer.evaluation import evaluate

HERE = Path(__file__).resolve().parent
PEERS = {  # the first is the one that times are set against
    "inria": ["FastestDet", "OpenCV HOG"],
    "faces": ["YuNet", "dlib HOG", "OpenCV Haar", "OpenCV LBP"],
    "kitti_cars": ["FastestDet"],
    "video": ["FastestDet", "OpenCV HOG"],
    "inria_person": ["FastestDet"],
    "everyday_person": ["FastestDet"],
}
COCO_CLASSES = {"person": 0, "bicycle": 1, "car": 2, "bird": 14, "cat": 15, "dog": 16}
CHARTED = "inria", "faces", "kitti_cars", "everyday_person"
VEHICLES = "car", "truck", "bus", "train", "motorcycle", "airplane", "boat"
MAY_SHOW = {"face": ["person"], "car": VEHICLES}  # for other models, their own classes
NARROW = "exdet, 128-bit"
NARROW_VECTORS = {"NUMBA_CPU_NAME": "x86-64-v2", "NUMBA_CPU_FEATURES": ""}
TURNS = 3


@dataclass(frozen=True)
class Row:
    name: str
    evaluation: object
    milliseconds: np.ndarray  # one a frame
    network_milliseconds: float
    model_bytes: int | None
    megabytes: float

    @property
    def time(self):
        return float(np.median(self.milliseconds))


def run_one(args, protocol, name, task, frames):
    """The detector's answer, and what its process cost."""
    is_ours = name in ("exdet", NARROW)
    job = {
        "task": task,
        "frames": [str(frame) for frame in frames],
        "name": "exdet" if is_ours else name,
        "min_size": protocol.min_size,
        "weights": str(model_path(args, protocol) if is_ours else args.weights),
        "coco_classes": [COCO_CLASSES.get(name) for name in load_model(args, protocol).class_names],
    }
    python, environment = sys.executable if is_ours else args.peers_python, NARROW_VECTORS if name == NARROW else {}
    cost = measure(python, HERE / "one_detector.py", json.dumps(job), environment=environment)
    return json.loads(cost.output), cost


def saved(images, folder):
    paths = []
    for index, image in enumerate(images):
        paths.append(folder / f"{index}.npy")
        np.save(paths[-1], image)
    return paths


def peer_evaluation(args, set_name, name, dataset):
    protocol, kept = PROTOCOLS[set_name], args.cache / f"{set_name} {name}.json"
    if not kept.exists():
        with tempfile.TemporaryDirectory() as folder:
            frames = saved((photo.read() for photo in dataset.photos), Path(folder))
            answer, _ = run_one(args, protocol, name, "sweep", frames)
        args.cache.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(answer))
    found = []
    for boxes in json.loads(kept.read_text())["boxes"]:
        rows = np.reshape([[*box, 0][:6] for box in boxes], (-1, 6))
        class_ids = rows[:, 5].astype(np.int32)
        found.append(Detections(np.c_[rows[:, :2], rows[:, :2] + rows[:, 2:4]], rows[:, 4], class_ids, 0 * class_ids))
    scoring = {"aspect": protocol.aspect, "min_height": protocol.min_height, "calibrate": not protocol.least_share}
    return evaluate(dataset.photos, found, dataset.class_names, **scoring)


def compare(args, set_name):
    protocol = PROTOCOLS[set_name]
    dataset = protocol.dataset(args.data, load_model(args, protocol).class_names)
    ours = ["exdet", NARROW] if platform.machine() == "x86_64" else ["exdet"]
    evaluations = dict.fromkeys(ours, protocol.evaluate(load_model(args, protocol), dataset))
    evaluations.update({name: peer_evaluation(args, set_name, name, dataset) for name in PEERS[set_name]})
    with tempfile.TemporaryDirectory() as folder:
        frames = saved(timing_frames(dataset, protocol.timed_at), Path(folder))
        turns = [{name: run_one(args, protocol, name, "time", frames)[0] for name in evaluations} for _ in range(TURNS)]
        rows = []
        for name, evaluation in evaluations.items():
            answer, cost = run_one(args, protocol, name, "time", frames[:1])  # last, so that it has nothing to compile
            milliseconds = np.median([turn[name]["milliseconds"] for turn in turns], axis=0)
            network = np.median([turn[name]["network"] for turn in turns])
            rows.append(Row(name, evaluation, milliseconds, network, answer["bytes"], cost.megabytes))
    return rows


def print_rows(set_name, rows):
    protocol, yardstick = PROTOCOLS[set_name], next(row for row in rows if row.name == PEERS[set_name][0])
    figures = list(dict.fromkeys(["AP50", protocol.figure]))
    print_table(
        f"`{protocol.model}` on {Path(protocol.labels).parent}, from {protocol.min_size or 'its default'} px",
        ["detector", *figures, "ms", f"time over {yardstick.name}'s", "network ms", "slowest", "model kB", "peak MB"],
        (
            [
                row.name,
                *(FIGURES[figure](row.evaluation) for figure in figures),
                *(f"{value:.2f}" for value in (row.time, row.time / yardstick.time)),
                f"{row.network_milliseconds:.2f}".replace("nan", ""),
                float(row.milliseconds.max() / row.time),
                round(row.model_bytes / 1000) if row.model_bytes else "",
                round(row.megabytes),
            ]
            for row in rows
        ),
    )


def print_firing(args):
    everyday = load_dataset(args.data / "everyday/test.json", purpose="test")

    def row(model):
        detector = exdet.load(args.models / f"{model}.exd")
        shown = [everyday.class_names.index(name) for name in MAY_SHOW.get(model, detector.class_names)]
        fires = [len(detector(each.read())) > 0 for each in everyday.photos if not np.isin(each.class_ids, shown).any()]
        return f"`{model}`", f"{detector.threshold:.2f}", len(fires), 100 * float(np.mean(fires))

    models = dict.fromkeys(PROTOCOLS[name].model for name in args.only)
    print_table(
        "On everyday photos without such objects", ["model", "threshold", "photos", "with a box, %"], map(row, models)
    )


def draw_chart(results, path):
    plt.rcParams.update({"svg.hashsalt": "exdet", "svg.fonttype": "none", "font.family": "sans-serif"})
    figure, panels = plt.subplots(
        1, len(results), figsize=(3.3 * len(results), 3.2), layout="constrained", squeeze=False
    )
    for panel, (set_name, rows) in zip(panels[0], results.items(), strict=True):
        protocol = PROTOCOLS[set_name]
        for row in (row for row in rows if row.name != NARROW):
            place = row.time, FIGURES[protocol.figure](row.evaluation)
            colour, weight = ("#1f62d0", "bold") if row.name == "exdet" else ("#5b6676", "normal")
            panel.plot(*place, "o", color=colour)
            panel.annotate(
                row.name, place, (0, 6), textcoords="offset points", ha="center", color=colour, weight=weight
            )
        panel.set(title=f"{protocol.model}, on {set_name}", xscale="log", xlabel="ms a frame, on one core")
        panel.set_ylabel(f"{protocol.figure}, %")
        panel.xaxis.set_major_formatter("{x:g}")
        panel.xaxis.set_minor_formatter("")
        panel.margins(0.3, 0.2)
        panel.yaxis.set_inverted(protocol.figure == "miss rate")  # so that up and to the left is always better
        panel.grid(color="#e1e5eb")
        panel.spines[["top", "right"]].set_visible(False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, metadata={"Date": None})


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("peers_python", type=Path, help="the Python of the peers' environment")
    parser.add_argument("weights", type=Path, help="the folder of the peers' networks")
    add_models_argument(parser)
    add_only_argument(parser, PROTOCOLS)
    text = "keeps the peers' detections, which take minutes; empty it when the data or a peer changes"
    parser.add_argument("--cache", type=Path, default=cache_folder() / "peers", metavar="FOLDER", help=text)
    parser.add_argument("--chart", type=Path, default=HERE.parent / "docs/images/accuracy-time.svg", metavar="FILE")
    args = parser.parse_args()
    results = {}
    for set_name in args.only:
        results[set_name] = compare(args, set_name)
        print_rows(set_name, results[set_name])
    print_firing(args)
    if all(name in results for name in CHARTED):
        draw_chart({name: results[name] for name in CHARTED}, args.chart)


if __name__ == "__main__":
    main()
