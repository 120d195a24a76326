"""Sets up .venv, and runs the demo or the tests, from any shell on any system.

python scripts/run.py demo [PHOTO...]   finds the people in your photos, or in one that scikit-image ships
python scripts/run.py test [OPTION...]  runs pytest
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def demo(*photos: str) -> None:
    install(str(ROOT), "scikit-image")
    if not photos:
        asking = "import os, sys, skimage.data; sys.stdout.buffer.write(os.fsencode(skimage.data.data_dir))"
        folder = Path(os.fsdecode(subprocess.check_output([PYTHON, "-c", asking])))
        photos = (str(folder / "astronaut.png"),)
    subprocess.check_call([PYTHON, "-m", "exdet", "detect", "person", *photos, "--draw", "out"])


def test(*options: str) -> None:
    install(f"{ROOT}[dev]")
    processes = min((os.cpu_count() or 1) + 1, 4)  # one is often waiting for a server or a browser
    in_parallel = "--numprocesses", str(processes), "--dist", "loadfile"
    subprocess.check_call([PYTHON, "-m", "pytest", *in_parallel, *options], cwd=ROOT)


def install(project: str, *others: str) -> None:
    if not PYTHON.exists():
        if sys.version_info < (3, 11):  # noqa: UP036 (macOS comes with 3.9)
            sys.exit("exdet needs Python 3.11 or newer; install one, and run this with it")
        subprocess.check_call([sys.executable, "-m", "venv", ROOT / ".venv"])
    subprocess.check_call(
        [PYTHON, "-m", "pip", "install", "--quiet", "--prefer-binary", "--editable", project, *others]
    )


if __name__ == "__main__":
    task = {"demo": demo, "test": test}.get("".join(sys.argv[1:2]))
    try:
        task(*sys.argv[2:]) if task else sys.exit(__doc__)
    except subprocess.CalledProcessError as failure:  # it has said why
        sys.exit(failure.returncode)
    except KeyboardInterrupt:
        sys.exit(130)
