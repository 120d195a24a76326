"""The ONNX graph of `pedestrian` at 640x480: its parity on INRIA's test photos, and its cost beside OpenCV's HOG.

    python benchmarks/onnx_speed.py DATA [--hog-python PYTHON]

Times are median CPU times on one thread over the first 20 photos, in fresh processes that take turns.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from common import PROTOCOLS, add_models_argument, argument_parser, measure, model_path, print_table

import exdet
from exdet_export.graph import export_onnx

SIZE, TIMED_FRAMES, ROUNDS = (640, 480), 20, 3
GRAPH, HOG, RUNTIME = "graph on onnxruntime", "OpenCV HOG", "exdet's runtime"
# Each client gets a file and a minimum size, and defines `load`, which returns a function of a frame.
CLIENTS = {
    GRAPH: """
import onnxruntime
def load(file, min_size):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options)
    return lambda frame: session.run(None, {"image": frame})
""",
    HOG: """
import cv2
def load(file, min_size):
    cv2.setNumThreads(1)
    hog = cv2.HOGDescriptor()
    hog.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
    return lambda frame: hog.detectMultiScale(frame, winStride=(8, 8), padding=(0, 0), scale=1.05)
""",
    RUNTIME: """
import exdet
def load(file, min_size):
    detector = exdet.load(file)
    return lambda frame: detector(frame, min_size)
""",
}
TIMING = """
import sys, time, numpy as np
def timed(function, *arguments):
    start = time.thread_time()
    return function(*arguments), 1000 * (time.thread_time() - start)
frames = np.load(sys.argv[1])
detect, loading = timed(load, sys.argv[2], int(sys.argv[3]))
detect(frames[0])
print(loading, np.median([timed(detect, frame)[1] for frame in frames]))
"""


def parity(detector, frames, min_size, folder):
    graph = export_onnx(detector, folder / "all.onnx", size=SIZE, min_size=min_size, threshold=0)
    session, photos, detections, differing = onnxruntime.InferenceSession(graph), 0, 0, 0
    for frame in frames:
        found, outputs = detector(frame, min_size, threshold=0), session.run(None, {"image": frame})
        photos, detections = photos + 1, detections + len(found)
        differing += not all(map(np.array_equal, outputs, (found.xyxy, found.confidence, found.class_id)))
    return photos, detections, differing


def costs(commands):
    """For each client: frame ms, load ms and peak MB."""
    runs = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            cost = measure(*command)
            loading, frame = map(float, cost.output.split())
            runs[name].append((frame, loading, cost.megabytes))
    return {name: [statistics.median(column) for column in zip(*rows, strict=True)] for name, rows in runs.items()}


def main():
    parser = argument_parser(__doc__)
    add_models_argument(parser)
    parser.add_argument("--hog-python", default=sys.executable, help="a Python with OpenCV 4, since 5 has no HOG")
    args, protocol = parser.parse_args(), PROTOCOLS["inria"]
    labels, model = args.data / protocol.labels, model_path(args, protocol)
    files = [labels.parent / image["file_name"] for image in json.loads(labels.read_text())["images"]]
    frames = [cv2.resize(cv2.imread(str(file)), SIZE, interpolation=cv2.INTER_AREA) for file in files]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        graph = export_onnx(model, folder / "pedestrian.onnx", size=SIZE, min_size=protocol.min_size)
        np.save(folder / "frames.npy", frames[:TIMED_FRAMES])
        setups = {GRAPH: (sys.executable, graph), HOG: (args.hog_python, ""), RUNTIME: (sys.executable, model)}
        results = costs(
            {
                client: (python, "-c", CLIENTS[client] + TIMING, folder / "frames.npy", file, protocol.min_size)
                for client, (python, file) in setups.items()
            }
        )
        rows = [(client, ms, f"{ms / results[HOG][0]:.2f}", *rest) for client, (ms, *rest) in results.items()]
        title = f"Cost (the graph is {graph.stat().st_size / 1000:.0f} kB)"
        print_table(title, ["", "ms a frame", "share of HOG's", "ms to load", "peak MB"], rows)
        counts = parity(exdet.load(model), frames, protocol.min_size, folder)
        print_table("Parity at threshold 0", ["photos", "detections", "photos with any difference"], [counts])


if __name__ == "__main__":
    main()
