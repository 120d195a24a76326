"""Install a Pi's wheel under Debian's own ARM Python and numpy, run by qemu, and compare its detections with ours.

    python benchmarks/debian_arm.py person photo.jpg [--to armv7]

Needs Debian and its qemu-user, but not root: apt fetches the ARM packages into a temporary folder.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import exdet
from exdet.images import read_image
from exdet_export.bundle import export_bundle

SYSTEMS = {
    "pi4": ("arm64", "aarch64-linux-gnu", ["qemu-aarch64", "-cpu", "cortex-a72"]),
    "armv7": ("armhf", "arm-linux-gnueabihf", ["qemu-arm", "-cpu", "cortex-a7"]),
}
DETECT = """
import json, platform, sys, numpy, exdet
print("Python", platform.python_version(), "and numpy", numpy.__version__, "on", platform.machine(), file=sys.stderr)
found = exdet.load(sys.argv[1])(numpy.load("frame.npy"), threshold=0, threads=2)
print(json.dumps({name: column.tolist() for name, column in vars(found).items()}))
"""


def unpack_debian(architecture, folder):
    for name in ("lists/partial", "archives/partial"):
        (folder / name).mkdir(parents=True)
    (folder / "status").touch()
    settings = {
        **dict.fromkeys(("APT::Architecture", "APT::Architectures"), architecture),
        **dict.fromkeys(("Dir::State", "Dir::Cache"), folder),
        "Dir::State::status": folder / "status",
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    subprocess.run([*apt, "update"], check=False)  # a source without ARM packages does no harm
    subprocess.run(
        [*apt, "install", "--download-only", "--no-install-recommends", "python3-numpy", "python3-pip"], check=True
    )
    for package in (folder / "archives").glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", package, folder / "root"], check=True)
    return folder / "root"


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("picture", type=Path)
    parser.add_argument("--to", choices=SYSTEMS, default="pi4")
    args = parser.parse_args()
    frame, name, (architecture, triplet, qemu) = read_image(args.picture), Path(args.model).stem, SYSTEMS[args.to]
    np.save(folder / "frame.npy", frame)
    wheel, root = export_bundle(args.model, args.to, folder)[0], unpack_debian(architecture, folder)
    # Unpacking runs no package's scripts, so the links to BLAS and LAPACK are not made.
    libraries = ":".join(f"{root}/usr/lib/{triplet}/{part}" for part in ("", "blas", "lapack"))

    def python(*words):
        command = [*qemu, "-L", root, "-E", f"LD_LIBRARY_PATH={libraries}", root / "usr/bin/python3", *words]
        return subprocess.check_output(command, cwd=folder, env={"HOME": str(folder), "PATH": "/usr/bin"}, text=True)

    print(
        python(
            "-m",
            "pip",
            "install",
            "--user",
            "--break-system-packages",
            "--no-warn-script-location",
            "--no-index",
            wheel,
        )
    )
    print(python(folder / ".local/bin/exdet", "bench", name))
    theirs, ours = json.loads(python("-c", DETECT, name)), exdet.load(args.model)(frame, threshold=0)
    if not len(ours) or theirs != {field: column.tolist() for field, column in vars(ours).items()}:
        sys.exit(f"The detections differ, or there are none:\n{theirs}\n{ours}")
    print(f"All {len(ours)} detections are this machine's, exactly. The times above are qemu's, not a Pi's.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
