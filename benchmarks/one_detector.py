"""Run one detector for compare.py, in this process alone. It needs numpy, and exdet or the peers' libraries.

    python one_detector.py JOB

JOB is a JSON object, and so is the output. Frames are .npy files, so that no image library has to be loaded.
"""

import json
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

PASSES = 3


def frame_milliseconds(detect, frames):
    """Each frame's median CPU time, after one untimed call."""
    detect(frames[0])
    seconds = []
    for frame in frames * PASSES:
        start = time.thread_time()
        detect(frame)
        seconds.append(time.thread_time() - start)
    return (1000 * np.median(np.reshape(seconds, (PASSES, -1)), axis=0)).tolist()


def run(task, frames, name, min_size, weights, coco_classes):
    """`task` is "time" at the usual threshold, or a peer's "sweep": all boxes as x, y, width, height, score, class."""
    if name == "exdet":
        import exdet

        detect, size = partial(exdet.load(weights), min_size=min_size), Path(weights).stat().st_size
    else:
        import peers

        detect = peers.build(name, peers.Options(min_size, task == "sweep", Path(weights), coco_classes))
        size = peers.model_bytes(name, Path(weights))
    if task == "sweep":
        return {"boxes": [detect(np.load(frame)).tolist() for frame in frames]}
    milliseconds = frame_milliseconds(detect, [np.load(frame) for frame in frames])
    in_network = [] if name == "exdet" else peers.network_seconds
    return {"milliseconds": milliseconds, "network": 1000 * np.median(in_network or [np.nan]), "bytes": size}


if __name__ == "__main__":
    print(json.dumps(run(**json.loads(sys.argv[1]))))
