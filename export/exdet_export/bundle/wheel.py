"""Pack the runtime, its compiled kernels and one model as a wheel."""

import base64
import csv
import hashlib
import io
import json
import zipfile
from importlib.metadata import metadata
from pathlib import Path

import exdet
from exdet.native.bundled import LIBRARIES, MANIFEST
from exdet_export.bundle.devices import Device

_RUNTIME = Path(exdet.__file__).parent
_SUFFIXES = (".py", ".typed", ".html", ".js")
_WORKSTATION_ONLY = ("kernels/", "native/cache.py", "native/compiler.py", "native/target.py")
# A Pi's numpy belongs to apt. Were it required, `pip install --force-reinstall` would fetch one that breaks Picamera2.
_METADATA = """\
Metadata-Version: 2.1
Name: exdet-runtime
Version: {version}
Summary: exdet's detector, compiled for one kind of device
Requires-Python: {python}
Requires-Dist: numpy>=1.24; platform_machine == "x86_64"
"""


def runtime_wheel(device: Device, libraries: dict[str, bytes], model_file: str, model: bytes) -> tuple[str, bytes]:
    """The wheel's file name and content, which are the same whenever it is made."""
    sources = {path.relative_to(_RUNTIME).as_posix(): path for path in _RUNTIME.rglob("*") if path.suffix in _SUFFIXES}
    package = {name: path.read_bytes() for name, path in sources.items() if not name.startswith(_WORKSTATION_ONLY)}
    manifest = {"machine": device.machine, "needs": {build.file: build.needs for build in device.builds}}
    for name, content in {**libraries, MANIFEST: json.dumps(manifest).encode()}.items():
        package[f"native/{LIBRARIES.name}/{name}"] = content
    package[f"models/{model_file}"] = model

    project = metadata("exdet")
    stem, tag = f"exdet_runtime-{project['Version']}", f"py3-none-linux_{device.machine}"
    about = {
        "METADATA": _METADATA.format(version=project["Version"], python=project["Requires-Python"]),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: exdet\nRoot-Is-Purelib: false\nTag: {tag}\n",
        "entry_points.txt": "[console_scripts]\nexdet = exdet.cli:main\n",
    }
    files = {f"exdet/{name}": content for name, content in sorted(package.items())}
    files |= {f"{stem}.dist-info/{name}": text.encode() for name, text in about.items()}
    record = f"{stem}.dist-info/RECORD"
    return f"{stem}-{tag}.whl", _zipped({**files, record: _record(files, record)})


def _record(files: dict[str, bytes], own_name: str) -> bytes:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        rows.writerow([name, f"sha256={digest}", len(content)])
    rows.writerow([own_name, "", ""])
    return text.getvalue().encode()


def _zipped(files: dict[str, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, stored in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, stored, zipfile.ZIP_DEFLATED, 9)
    return content.getvalue()
