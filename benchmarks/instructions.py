"""Count the aarch64 instructions that each step of a frame takes, from qemu's trace of a Raspberry Pi bundle.

    python benchmarks/instructions.py pedestrian DATA/inria/test.json [--pi 5]

Needs Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross.
"""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np

from exdet.abi import Step
from exdet.images import read_image
from exdet_export.bundle import export_bundle
from exdet_export.bundle.devices import LIBRARY

STEPS = ["plan", *(step.name.lower() for step in Step)]
# qemu lists each block of instructions once, as it translates it, and then names it each time that it runs.
_TRANSLATED = re.compile(rb"IN: .*\n((?:0x.*\n)+)\nTrace \d+: (\w+)")
_RUN = re.compile(rb"Trace \d+: (\w+)")


def build_driver(model: str, pi: int, folder: Path) -> list[str]:
    files = export_bundle(model, "pi4", folder)
    header, model_file = files[1:3]
    library = header.parent / ("dotprod" if pi == 5 else "") / LIBRARY
    source, driver = Path(__file__).with_suffix(".c"), folder / "driver"
    linking = [library, "-Wl,-z,now,-rpath", library.parent, "-o", driver]
    subprocess.run(["aarch64-linux-gnu-gcc", "-O2", source, "-I", header.parent, *linking], check=True)
    return [str(driver), str(model_file), str(model_file.stat().st_size)]


def trace_of(driver: list[str], frame: np.ndarray, min_size: int) -> bytes:
    with tempfile.NamedTemporaryFile() as log:
        qemu = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-d", "in_asm,exec,nochain", "-D", log.name]
        numbers = map(str, (frame.shape[1], frame.shape[0], min_size))
        subprocess.run([*qemu, *driver, *numbers], input=frame.tobytes(), check=True)
        return log.read()


def count_by_step(trace: bytes) -> list[int]:
    lengths = {block: listing.count(b"\n") for listing, block in _TRANSLATED.findall(trace)}
    parts = trace.split(b"] step_done\n")[1:-1]
    assert len(parts) == len(STEPS), "qemu's trace is not in the expected form"
    return [sum(map(lengths.__getitem__, _RUN.findall(part))) for part in parts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("labels", type=Path, help="a COCO file, whose first pictures are used")
    parser.add_argument("--pi", type=int, choices=(4, 5), default=4, help="a Pi 5 has sdot")
    parser.add_argument("--pictures", type=int, default=20)
    parser.add_argument("--min-size", type=int, default=0, help="default: the model's")
    parser.add_argument("--own-size", action="store_true", help="do not resize the pictures to 640x480")
    args = parser.parse_args()
    counts = []
    with tempfile.TemporaryDirectory() as folder:
        driver = build_driver(args.model, args.pi, Path(folder))
        for image in json.loads(args.labels.read_bytes())["images"][: args.pictures]:
            frame = read_image(args.labels.parent / image["file_name"])
            frame = frame if args.own_size else cv2.resize(frame, (640, 480), interpolation=cv2.INTER_AREA)
            counts.append(count_by_step(trace_of(driver, frame, args.min_size)))
    millions = np.c_[counts, np.sum(counts, axis=1)] / 1e6
    print(f"{'millions':<12}{'median':>8}{'most':>8}")
    for name, column in zip([*STEPS, "frame"], millions.T, strict=True):
        print(f"{name:<12}{np.median(column):8.2f}{column.max():8.2f}")


if __name__ == "__main__":
    main()
