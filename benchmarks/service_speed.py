"""What the camera service costs and misses: idle cost, recall behind the motion gate, latency and CPU shares.

    python benchmarks/service_speed.py CLIP.mp4 [--model person] [--only idle recall latency shares]

The clip is from a fixed camera, with COCO labels beside it in CLIP.json whose image ids are frame numbers.
"""

import argparse
import itertools
import json
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
from helpers import from_tests

import exdet
from exdet.service.gate import Gate
from exdet.service.settings import Settings
from exdet.service.watcher import Watcher
from exdet.sources.frame import Frame
from exdet.sources.video import Video, read_video
from exdet.tracking.geometry import area, shared_area
from exdet.tracking.tracker import Tracker

rig = from_tests("service.rig")

EXDET = (sys.executable, "-m", "exdet")
MIN_SIZE = 56
STREAM_FPS = 25
SHIFTS = (0, 2, 4, 6, 10)  # a crop meets the detector's grid anew, and these show how much that alone moves recall


def empty_scene(images):
    return np.median(images[::5], axis=0).astype(np.uint8)


def idle(model, clip, images):
    """CPU time of a whole turn of the loop, on a still VGA scene at 10 frames a second."""
    detector, noise = exdet.load(model), np.random.default_rng(0)
    still = cv2.resize(empty_scene(images), (640, 480), interpolation=cv2.INTER_AREA)
    for sigma in (3, 10):
        noisy = [np.clip(still + noise.normal(0, sigma, (480, 640, 1)), 0, 255).astype(np.uint8) for _ in range(31)]
        frames = [Frame((noisy[n % len(noisy)],), n / 10, n) for n in range(300)]
        for min_size in (96, MIN_SIZE):
            (gated, tracks), (full, _) = (
                min(loop_cost(detector, frames, Settings(min_size=min_size, **gating)) for _ in range(3))
                for gating in ({}, {"full_scan": 0})
            )
            print(
                f"idle, noise {sigma}, min_size {min_size}: {gated:.3f} ms a frame, {gated / full:.0%} of {full:.2f} ms"
                f" for full scanning; {tracks} false tracks"
            )


def loop_cost(detector, frames, settings):
    watcher = Watcher({"model": detector}, settings)
    start = time.thread_time()
    reports = [watcher.see(frame) for frame in frames]
    return (time.thread_time() - start) / len(frames) * 1000, len(reports[-1].objects)


def recall(model, clip, images):
    detector, rate = exdet.load(model), Video(clip).rate
    truth = [[] for _ in images]
    for label in json.loads(clip.with_suffix(".json").read_text())["annotations"]:
        x, y, width, height = label["bbox"]
        if not label.get("iscrowd"):
            truth[label["image_id"]].append((x, y, x + width, y + height))
    detector(images[0])
    for name, gating in (("full scanning", {"full_scan": 0}), ("gated", {})):
        settings = Settings(min_size=MIN_SIZE, **gating)
        runs = np.array([follow(detector, settings, images, rate, truth, shift) for shift in SHIFTS])
        print(
            "{}: detections' recall {:.1%}, precision {:.1%}; confirmed tracks' recall {:.1%}, precision {:.1%}; "
            "{:.0f} enter events; {:.2f} ms a frame".format(name, *runs[0])
        )
        print(f"  detections' recall over {len(SHIFTS)} shifts: {runs[:, 0].min():.1%} to {runs[:, 0].max():.1%}")


def follow(detector, settings, images, rate, truth, shift):
    """The figures of one pass through the clip, with `shift` pixels cut from its top and left."""
    gate, tracker = Gate(detector, detector.class_names, settings), Tracker()
    detected, tracked, entries, seconds = [], [], 0, 0
    for number, image in enumerate(images):
        frame, start = Frame((image[shift:, shift:],), number / rate, number), time.thread_time()
        sightings = gate.scan(frame, tracker.expected(frame.seconds))
        entries += sum(event.kind == "enter" for event in tracker.update(sightings, frame.seconds, frame.size))
        seconds += time.thread_time() - start
        detected.append([seen for seen in sightings if seen.strong])
        tracked.append([track.sighting for track in tracker.tracks if track.id and not track.misses])
    return *score(detected, truth, shift), *score(tracked, truth, shift), entries, seconds / len(images) * 1000


def score(sightings_by_frame, truth, shift):
    """Recall and precision."""
    hits = sum(
        count_hits([np.add(seen.box, shift) for seen in sorted(sightings, key=lambda seen: -seen.confidence)], true)
        for sightings, true in zip(sightings_by_frame, truth, strict=True)
    )
    return hits / sum(map(len, truth)), hits / max(sum(map(len, sightings_by_frame)), 1)


def count_hits(boxes, truth):
    """Boxes, best first, each take the free true box that they overlap most, at an IoU of 0.5 or more."""
    free = list(truth)
    for box in boxes:
        overlaps = [(shared := shared_area(box, true)) / (area(box) + area(true) - shared) for true in free]
        if max(overlaps, default=0) >= 0.5:
            del free[np.argmax(overlaps)]
    return len(truth) - len(free)


def latency(model, clip, images, samples=20):
    """People appear on every whole second of the clock, so an event's fraction of a second is its delay."""
    frames = [images[0]] * (STREAM_FPS // 2) + [empty_scene(images)] * (STREAM_FPS - STREAM_FPS // 2)
    options = ("--min-size", MIN_SIZE, "--confirm", 1, "--linger", 0)
    with (
        tempfile.TemporaryDirectory() as folder,
        rig.RtspCamera(Path(folder), frames, STREAM_FPS) as camera,
        rig.Service(model, "--source", camera.url, *options, command=EXDET) as service,
    ):
        rig.wait_for(lambda: service.events, 120)
        time.sleep(samples + 2)
        service.stop()
    entries = [at for at, event in zip(service.arrivals, service.events, strict=True) if event["event"] == "enter"]
    firsts = {int(at): at % 1 * 1000 for at in reversed(entries) if int(at) > entries[0] + 1}
    delays = list(firsts.values())
    print(
        f"from a frame entering the H.264 encoder to its event, over RTSP at {STREAM_FPS} frames a second: "
        f"median {np.median(delays):.0f} ms, worst {max(delays):.0f} ms of {len(delays)}"
    )


def shares(model, clip, images, seconds=12):
    """The CPU time of the whole service, with one camera and with four."""
    for count, (name, frames) in itertools.product((1, 4), (("busy", images), ("still", [empty_scene(images)]))):
        with ExitStack() as stack:
            options = ["--min-size", MIN_SIZE, "--page", port := rig.free_port()]
            for _ in range(count):
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                options += ["--source", stack.enter_context(rig.RtspCamera(folder, frames, STREAM_FPS)).url]
            service = stack.enter_context(rig.Service(model, *options, command=EXDET))
            rig.wait_for(lambda port=port: rig.get(port, "/health")[0] == 200, 120)
            time.sleep(1)
            before = rig.cpu_seconds(service.process.pid)
            time.sleep(seconds)
            share = (rig.cpu_seconds(service.process.pid) - before) / seconds
            slowest = min(status["fps"] for status in json.loads(rig.get(port, "/cameras")[1]))
        print(f"{count} RTSP cameras, {name} scene: {share:.1%} of a core; the slowest gets {slowest} frames a second")


def main():
    parts = {part.__name__: part for part in (idle, recall, latency, shares)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--model", default="pedestrian")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    images = list(read_video(args.clip))
    for name in args.only:
        parts[name](args.model, args.clip, images)


if __name__ == "__main__":
    main()
