"""The bundles of `pedestrian`: size, and the x86-64 one's start-up, memory and frame time beside the workstation's.

Times are CPU times, the least of several fresh processes that take turns.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import PROTOCOLS, argument_parser, measure, print_table, timing_frames

from exdet.model import BUILT_IN
from exdet_export.bundle import export_bundle
from exdet_trainer.data import load_dataset

FIRST_RESULT = "import sys, numpy, exdet; exdet.load('pedestrian')(numpy.load(sys.argv[1]))"
QUIET_BLAS = {"OPENBLAS_NUM_THREADS": "1"}  # its idle threads would add to numpy's CPU time, and flatter ours


def best_of(rounds, *jobs):
    return np.min([[job() for job in jobs] for _ in range(rounds)], axis=0).tolist()


def start_up(environment, *words):
    cost = measure(sys.executable, "-c", *words, environment=environment | QUIET_BLAS)
    return 1000 * cost.cpu, cost.megabytes


def frame_time(environment, frames):
    job = {"task": "time", "frames": frames, "name": "exdet", "weights": str(BUILT_IN / "pedestrian.exd")}
    words = Path(__file__).with_name("one_detector.py"), json.dumps(job | {"min_size": None, "coco_class": None})
    return np.median(json.loads(measure(sys.executable, *words, environment=environment).output)["milliseconds"])


def main(folder):
    photos = load_dataset(argument_parser(__doc__).parse_args().data / PROTOCOLS["inria"].labels)
    frames = [str(folder / f"{index}.npy") for index in range(20)]
    for path, frame in zip(frames, timing_frames(photos), strict=True):
        np.save(path, frame)
    files = {target: export_bundle("pedestrian", target, folder) for target in ("pi4", "armv7", "x86-64")}
    sizes = [(target, *(paths[n].stat().st_size // 1000 for n in (0, -1))) for target, paths in files.items()]
    print_table("Size", ["target", "wheel kB", "library kB"], sizes)

    measure(
        sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "-t", folder / "site", files["x86-64"][0]
    )
    bundled, workstation = {"PYTHONPATH": str(folder / "site")}, {}
    where = measure(sys.executable, "-c", "import exdet; print(exdet.__file__)", environment=bundled).output
    assert where.startswith(bundled["PYTHONPATH"])
    costs = best_of(15, lambda: start_up({}, "import numpy"), lambda: start_up(bundled, FIRST_RESULT, frames[0]))
    rows = [
        (name, ms, f"{ms / costs[0][0]:.2f}", mb)
        for name, (ms, mb) in zip(("import numpy", "first result"), costs, strict=True)
    ]
    print_table("A fresh process", ["until", "ms", "ratio", "peak MB"], rows)

    times = best_of(7, lambda: frame_time(workstation, frames), lambda: frame_time(bundled, frames))
    rows = [
        (name, f"{ms:.3f}", f"{ms / times[0]:.2f}") for name, ms in zip(("workstation", "bundle"), times, strict=True)
    ]
    print_table("A 640x480 frame", ["kernels", "ms", "ratio"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
