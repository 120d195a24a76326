"""How `pedestrian`'s frame time follows the pixels and the threads, and what a call costs in Python.

Larger frames are mosaics of 640x480 photos, so that their scenes are as busy. Each time is the least of many calls.
"""

import time

import numpy as np
from common import PROTOCOLS, argument_parser, print_table, timing_frames

import exdet
from exdet.parallel import core_count
from exdet_trainer.data import load_dataset

SIZES = [(320, 240), (640, 480), (1280, 720), (1920, 1080), (3840, 2160)]


def mosaics(photos, width, height):
    """Enough of them to use each photo about once."""
    across, down = -(-width // 640), -(-height // 480)
    for first in range(0, len(photos), across * down):
        tiles = np.take(photos, first + np.arange(across * down), axis=0, mode="wrap")
        whole = np.vstack([np.hstack(row) for row in tiles.reshape(down, across, 480, 640, 3)])
        top, left = (len(whole) - height) // 2, (whole.shape[1] - width) // 2
        yield whole[top : top + height, left : left + width].copy()


def milliseconds(detector, frames, clock, repeats, threads=(1,)):
    """For each number of threads, the mean over the frames."""
    seconds = np.empty((repeats, len(frames), len(threads)))
    for repeat, frame, choice in np.ndindex(seconds.shape):
        start = clock()
        detector(frames[frame], threads=threads[choice])
        seconds[repeat, frame, choice] = clock() - start
    return 1000 * seconds.min(axis=0).mean(axis=0)


def main():
    photos = timing_frames(load_dataset(argument_parser(__doc__).parse_args().data / PROTOCOLS["inria"].labels))
    detector, rows = exdet.load("pedestrian"), []
    for width, height in SIZES:
        (ms,) = milliseconds(detector, [*mosaics(photos, width, height)], time.thread_time, 15)
        rows.append((f"{width}x{height}", f"{ms:.2f}", f"{1e6 * ms / (width * height):.2f}"))
    print_table("CPU time on one thread", ["frame", "ms", "ns a pixel"], rows)

    threads = sorted({1, 2, core_count(), min(4 * core_count(), 64)})
    times = milliseconds(detector, [*mosaics(photos, 1280, 720)], time.perf_counter, 100, threads)
    rows = [(count, f"{ms:.2f}", f"{times[0] / ms:.2f}") for count, ms in zip(threads, times, strict=True)]
    print_table(f"Wall time at 1280x720, on {core_count()} cores", ["threads", "ms", "speed-up"], rows)

    (ms,) = milliseconds(detector, [photos[0][:8, :8]], time.perf_counter, 2000)
    print(f"\nA call on a frame too small to search takes {1000 * ms:.0f} microseconds.")


if __name__ == "__main__":
    main()
