"""How the camera service bears faults and time, with a real RTSP server and broker on loopback. Linux only.

    python benchmarks/service_endurance.py CLIP.mp4 [--model person] [--only stream broker stop disk soak]

The clip shows objects of the model's. `disk` fills --small-disk, an empty file system of a few megabytes:

    sudo mount -t tmpfs -o size=4m tmpfs /mnt
"""

import argparse
import json
import random
import shutil
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from helpers import from_tests

from exdet.images import read_image
from exdet.sources.video import read_video

rig = from_tests("service.rig")

ROUNDS = 20
SOAK_FRAMES = 100_000


class Installation(ExitStack):
    """A camera, a broker, and the service with every output on."""

    def __init__(self, model, images, fps=25, snapshots=None):
        super().__init__()
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.camera = self.enter_context(rig.RtspCamera(folder, images, fps))
        self.broker = self.enter_context(rig.Broker(folder, shutil.which("mosquitto") or "/usr/sbin/mosquitto"))
        self.port, self.snapshots = rig.free_port(), snapshots or folder / "snapshots"
        self._arguments = [model, "--source", self.camera.url, "--mqtt", self.broker.url, "--name", "bench"]
        self._arguments += ["--page", self.port, "--snapshots", self.snapshots, "--snapshots-mb", 10]
        self._arguments += ["--min-size", 56, "--linger", 0]  # many short tracks, so many events

    def start(self):
        self.service = self.enter_context(rig.Service(*self._arguments, command=(sys.executable, "-m", "exdet")))
        rig.wait_for(self.healthy, 120)

    def healthy(self):
        return rig.get(self.port, "/health")[0] == 200

    def frames(self):
        return json.loads(rig.get(self.port, "/health")[1])["frames"] or 0

    def stop(self):
        """SIGTERM must end it with status 0, a leave for every enter, and whole snapshots only."""
        assert self.service.stop() == 0
        kinds = [event["event"] for event in self.service.events]
        assert kinds.count("enter") == kinds.count("leave")

    def check_snapshots(self):
        pictures = list(self.snapshots.glob("*.jpg"))
        assert set(self.snapshots.iterdir()) == {*pictures, *(path.with_suffix(".json") for path in pictures)}
        for path in pictures:
            assert read_image(path).shape[0] == json.loads(path.with_suffix(".json").read_text())["imageHeight"]

    def resources(self):
        """Megabytes of memory, open files and threads. The least of several looks leaves out requests in flight."""
        process, looks = Path(f"/proc/{self.service.process.pid}"), []
        for _ in range(5):
            time.sleep(0.05)
            status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
            files = len(list((process / "fd").iterdir()))
            looks.append((int(status["VmRSS"].split()[0]) / 1000, files, int(status["Threads"])))
        return "{:.1f} MB, {} open files, {} threads".format(*map(min, zip(*looks, strict=True)))


def seconds_until(condition):
    start = time.monotonic()
    rig.wait_for(condition, 60)
    return time.monotonic() - start


def summarise(what, seconds):
    print(
        f"{what}, {len(seconds)} times: median {sorted(seconds)[len(seconds) // 2]:.1f} s, worst {max(seconds):.1f} s"
    )


def stream(args, images):
    with Installation(args.model, images) as site:
        site.start()
        camera, before = site.camera, site.resources()
        freeze, thaw = (lambda n=n: camera.process.send_signal(n) for n in (signal.SIGSTOP, signal.SIGCONT))
        for what, fail, mend, rounds in (("killed", camera.kill, camera.start, ROUNDS), ("stalled", freeze, thaw, 5)):
            noticed, recovered = [], []
            for _ in range(rounds):
                fail()
                noticed.append(seconds_until(lambda: not site.healthy()))
                time.sleep(random.uniform(0, 6))
                mend()
                recovered.append(seconds_until(site.healthy))
            summarise(f"stream {what}: noticed", noticed)
            summarise(f"stream {what}: frames again after its return", recovered)
        print(f"before: {before}; after: {site.resources()}")
        site.stop()
        site.check_snapshots()


def broker(args, images):
    with Installation(args.model, images) as site:
        site.start()
        before, recovered = site.resources(), []
        for _ in range(ROUNDS):
            site.broker.kill()
            frames = site.frames()
            time.sleep(random.uniform(0.5, 8))
            assert site.frames() > frames
            site.broker.start()
            with rig.Subscriber(site.broker) as heard:
                recovered.append(seconds_until(lambda heard=heard: heard.latest("exdet/bench/status") == b"online"))
        summarise("broker killed: online again after its return", recovered)
        print(f"before: {before}; after: {site.resources()}")
        site.stop()


def stop(args, images):
    with Installation(args.model, images) as site, rig.Subscriber(site.broker) as heard:
        stopped = []
        for _ in range(ROUNDS):
            site.start()
            time.sleep(random.uniform(0, 1))
            stopped.append(seconds_until(lambda: site.stop() or True))
            rig.wait_for(lambda: heard.latest("exdet/bench/status") == b"offline")
        site.check_snapshots()
        summarise("SIGTERM: clean exit", stopped)


def disk(args, images):
    if not args.small_disk or shutil.disk_usage(args.small_disk).total > 64e6:
        print("full disk: skipped, as it needs a --small-disk of at most 64 MB")
        return
    with (
        tempfile.TemporaryDirectory(dir=args.small_disk) as folder,
        Installation(args.model, images, snapshots=Path(folder, "snapshots")) as site,
    ):
        filler = Path(folder, "filler")
        with suppress(OSError):
            filler.write_bytes(bytes(shutil.disk_usage(folder).total))
        site.start()
        rig.wait_for(lambda: "being lost" in site.service.log)
        assert site.healthy()
        filler.unlink()
        seconds = seconds_until(lambda: "saved again" in site.service.log)
        first = min(site.snapshots.glob("*.jpg"))
        rig.wait_for(lambda: not first.exists(), 300)  # the snapshots fill the disk themselves, and the oldest goes
        site.stop()
        site.check_snapshots()
        print(f"full disk: detection went on; the next snapshot came {seconds:.1f} s after space was freed")


def soak(args, images):
    """A small fast stream makes 100,000 frames a matter of minutes. A viewer watches throughout."""
    height, width = images[0].shape[:2]
    middles = [image[height // 4 :, width // 3 :][:240, :320] for image in images]
    with Installation(args.model, middles, fps=300) as site:
        site.start()
        for goal in range(SOAK_FRAMES // 10, SOAK_FRAMES + 1, SOAK_FRAMES // 10):
            while site.frames() < goal:
                rig.get(site.port, "/frame.jpg")
                time.sleep(0.2)
            print(f"{goal} frames, {len(site.service.events)} events: {site.resources()}", flush=True)
        site.stop()
        site.check_snapshots()
        print(f"snapshots: {sum(path.stat().st_size for path in site.snapshots.iterdir()) / 1e6:.2f} of 10 MB")


def main():
    parts = {part.__name__: part for part in (stream, broker, stop, disk, soak)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--model", default="person")
    parser.add_argument("--small-disk", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    images = list(read_video(args.clip))
    for name in args.only:
        parts[name](args, images)


if __name__ == "__main__":
    main()
