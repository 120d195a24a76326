"""How the camera service bears faults and time, with four cameras: real RTSP servers and a broker, on loopback.

    python benchmarks/service_endurance.py CLIP.mp4 [--model person] [--only stream broker stop disk soak] [--brief]

Linux only. The clip shows objects of the model's. `disk` fills --small-disk, an empty file system of a few megabytes:

    sudo mount -t tmpfs -o size=4m tmpfs /mnt
"""

import argparse
import itertools
import json
import random
import shutil
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from helpers import from_tests

from exdet.images import read_image
from exdet.sources.video import read_video

rig = from_tests("service.rig")

CAMERAS = ["one", "two", "three", "four"]


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()


class Installation(ExitStack):
    """The cameras, a broker, a webhook's receiver, and the service with every output on."""

    def __init__(self, model, images, fps=25, snapshots=None):
        super().__init__()
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.broker = self.enter_context(rig.Broker(folder, shutil.which("mosquitto") or "/usr/sbin/mosquitto"))
        self.port, self.snapshots = rig.free_port(), snapshots or folder / "snapshots"
        self._arguments = [model, "--config", folder / "exdet.toml", "--mqtt", self.broker.url, "--page", self.port]
        self._arguments += ["--snapshots", self.snapshots, "--snapshots-mb", 10]
        self._arguments += ["--webhook", self.enter_context(rig.http_server(Receiver))]
        self._arguments += ["--min-size", 56, "--linger", 0]  # many short tracks, so many events
        self.cameras, tables = {}, []
        for place, name in enumerate(CAMERAS):
            (folder / name).mkdir()
            start = place * len(images) // len(CAMERAS)
            camera = self.cameras[name] = rig.RtspCamera(folder / name, images[start:] + images[:start], fps)
            self.enter_context(camera)
            tables.append(f'cameras.{name} = {{ source = "{camera.url}", lines.gate = [[0.7, 0], [0.7, 1]] }}')
        (folder / "exdet.toml").write_text("\n".join(tables))

    def start(self):
        self.service = self.enter_context(rig.Service(*self._arguments, command=(sys.executable, "-m", "exdet")))
        rig.wait_for(self.healthy, 120)

    def healthy(self, name=None):
        return rig.get(self.port, f"/health?camera={name}" if name else "/health")[0] == 200

    def frames(self):
        """So far, by camera; 0 for one that is away."""
        return {status["camera"]: status["frames"] or 0 for status in json.loads(rig.get(self.port, "/cameras")[1])}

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


def sending(number):
    return lambda camera: camera.process.send_signal(number)


def have_status(heard, status):
    return all(heard.latest(f"exdet/{name}/status") == status for name in CAMERAS)


def stream(args, images):
    """The cameras fail in turn, and the other three must go on."""
    faults = [
        ("killed", rig.RtspCamera.kill, rig.RtspCamera.start, args.rounds),
        ("stalled", sending(signal.SIGSTOP), sending(signal.SIGCONT), max(args.rounds // 4, 1)),
    ]
    with Installation(args.model, images) as site:
        site.start()
        before = site.resources()
        for what, fail, mend, rounds in faults:
            noticed, recovered = [], []
            for name in itertools.islice(itertools.cycle(CAMERAS), rounds):
                fail(site.cameras[name])
                noticed.append(seconds_until(lambda name=name: not site.healthy(name)))
                frames = site.frames()
                time.sleep(random.uniform(0.5, 6))
                assert all(count > frames[other] for other, count in site.frames().items() if other != name)
                mend(site.cameras[name])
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
        for _ in range(args.rounds):
            site.broker.kill()
            frames = site.frames()
            time.sleep(random.uniform(0.5, 8))
            assert all(count > frames[name] for name, count in site.frames().items())
            site.broker.start()
            with rig.Subscriber(site.broker) as heard:
                recovered.append(seconds_until(lambda heard=heard: have_status(heard, b"online")))
        summarise("broker killed: online again after its return", recovered)
        print(f"before: {before}; after: {site.resources()}")
        site.stop()


def stop(args, images):
    with Installation(args.model, images) as site, rig.Subscriber(site.broker) as heard:
        stopped = []
        for _ in range(args.rounds):
            site.start()
            time.sleep(random.uniform(0, 1))
            stopped.append(seconds_until(lambda: site.stop() or True))
            rig.wait_for(lambda: have_status(heard, b"offline"))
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
    """Small fast streams make 100,000 frames, of all cameras together, a matter of minutes. A viewer watches."""
    height, width = images[0].shape[:2]
    middles = [image[height // 4 :, width // 3 :][:240, :320] for image in images]
    with Installation(args.model, middles, fps=75) as site:
        site.start()
        for goal in range(args.frames // 10, args.frames + 1, args.frames // 10):
            while sum(site.frames().values()) < goal:
                rig.get(site.port, f"/picture?camera={random.choice(CAMERAS)}")
                time.sleep(0.2)
            print(f"{goal} frames, {len(site.service.events)} events: {site.resources()}", flush=True)
        site.stop()
        site.check_snapshots()
        print(f"snapshots: {sum(path.stat().st_size for path in site.snapshots.iterdir()) / 1e6:.2f} of 10 MB")


def main():
    parts = {part.__name__: part for part in (stream, broker, stop, disk, soak)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--model", default="pedestrian")
    parser.add_argument("--small-disk", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--brief", action="store_true", help="only show that each part works")
    args = parser.parse_args()
    args.rounds, args.frames = (2, 3000) if args.brief else (20, 100_000)
    images = list(read_video(args.clip))
    for name in args.only:
        parts[name](args, images)


if __name__ == "__main__":
    main()
