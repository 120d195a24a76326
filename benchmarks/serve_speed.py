"""Requests a second and latency of `exdet serve` on loopback, and what a request costs beyond its picture. Linux only.

    python benchmarks/serve_speed.py CLIP.mp4 [--model person] [--seconds 5]

The pictures are the clip's frames, as JPEGs. Like Frigate, each client opens a new connection for every request.
"""

import argparse
import itertools
import selectors
import socket
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from helpers import from_tests

import exdet
from exdet.images import decode_image
from exdet.sources.video import read_video

rig = from_tests("service.rig")

PICTURES = 30
QUALITY = 75  # Pillow's default, which Frigate leaves as it is


def pictures(images):
    """Frigate's crop, and a recorder's whole frame."""
    height, width = images[0].shape[:2]
    yield "320x320", [image[(height - 320) // 2 :, (width - 320) // 2 :][:320, :320] for image in images]
    yield "1920x1080", [cv2.resize(image, (1920, 1080)) for image in images]


def as_request(jpeg):
    body = b'--edge\r\nContent-Disposition: form-data; name="api_key"\r\n\r\n\r\n'
    body += b'--edge\r\nContent-Disposition: form-data; name="image"; filename="image"\r\n\r\n%s\r\n--edge--\r\n' % jpeg
    head = b"POST /v1/vision/detection HTTP/1.1\r\nHost: 127.0.0.1\r\nUser-Agent: python-requests\r\nAccept: */*\r\n"
    head += b"Connection: close\r\nContent-Type: multipart/form-data; boundary=edge\r\n"
    return head + b"Content-Length: %d\r\n\r\n" % len(body) + body


def latencies(port, requests, clients, seconds):
    """Bare sockets in one thread, because an HTTP library would take more of the cores than the server does."""
    done, requests, end = [], itertools.cycle(requests), time.perf_counter() + seconds
    with selectors.DefaultSelector() as waiting:
        while (more := time.perf_counter() < end) or waiting.get_map():
            while more and len(waiting.get_map()) < clients:
                start, link = time.perf_counter(), socket.create_connection(("127.0.0.1", port))
                link.sendall(next(requests))
                waiting.register(link, selectors.EVENT_READ, start)
            for key, _ in waiting.select():
                waiting.unregister(key.fileobj)
                with key.fileobj as link:
                    assert link.recv(1 << 16).startswith(b"HTTP/1.1 200")
                done.append(time.perf_counter() - key.data)
    return np.array(done) * 1000


def cpu_ms(work, items):
    start = time.process_time()
    for item in items * 5:
        work(item)
    return (time.process_time() - start) / len(items) / 5 * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--model", default="pedestrian")
    parser.add_argument("--seconds", type=float, default=5)
    args = parser.parse_args()
    detector, port = exdet.load(args.model), rig.free_port()
    print("| Picture | Clients | Requests a second | Median | 99th percentile | CPU a request | Decoding | Detection |")
    print("|---" * 8 + "|")
    with rig.Service(args.model, "--port", port, verb="serve", command=(sys.executable, "-m", "exdet")) as server:
        rig.wait_for(lambda: rig.get(port, "/")[0], 120)
        for size, images in pictures(list(itertools.islice(read_video(args.clip), PICTURES))):
            jpegs = [cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes() for image in images]
            decoding = cpu_ms(lambda jpeg: decode_image(jpeg, "a frame"), jpegs)
            detection = cpu_ms(detector, [decode_image(jpeg, "a frame") for jpeg in jpegs])
            for clients in (1, 16):
                before, start = rig.cpu_seconds(server.process.pid), time.perf_counter()
                times = latencies(port, list(map(as_request, jpegs)), clients, args.seconds)
                rate = len(times) / (time.perf_counter() - start)
                cost = (rig.cpu_seconds(server.process.pid) - before) / len(times) * 1000
                figures = (f"{ms:.2f} ms" for ms in (*np.percentile(times, [50, 99]), cost, decoding, detection))
                print(f"| {size} | {clients} | {rate:.0f} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
