"""Device bundles: a wheel that needs only numpy, and a C library, both compiled from the runtime's own kernels."""

import os
from collections.abc import Callable
from pathlib import Path

from exdet.errors import ExdetError
from exdet.files import require_writable, write_atomically
from exdet.model import read_model
from exdet_export.bundle.devices import DEVICES
from exdet_export.bundle.header import c_header
from exdet_export.bundle.linker import link_each, shared_library
from exdet_export.bundle.wheel import runtime_wheel

TARGETS = tuple(DEVICES)


def export_bundle(
    model: str | os.PathLike[str],
    target: str,
    folder: str | os.PathLike[str],
    *,
    guard: Callable[[Path], None] = require_writable,
) -> list[Path]:
    """Write the bundle of an `.exd` file or a built-in model into `folder`. The first of the paths is the wheel.

    `guard` sees each path before any is written, and raises to refuse it.
    """
    if target not in DEVICES:
        raise ExdetError(f"there is no device {target!r}; choose one of {', '.join(TARGETS)}")
    device, model_file, loaded = DEVICES[target], f"{Path(model).stem}.exd", read_model(model)
    content, header = loaded.content.tobytes(), c_header(model_file, loaded.class_names)
    for_c = Path(folder, f"exdet-{device.machine}")
    require_writable(for_c / "exdet.h")
    libraries = link_each(shared_library, {build.file: build.target for build in device.builds})
    name, wheel = runtime_wheel(device, libraries, model_file, content)
    files = {Path(folder, name): wheel, for_c / "exdet.h": header.encode(), for_c / model_file: content}
    files |= {for_c / file: library for file, library in libraries.items()}
    for path in files:
        guard(path)
    for path, written in files.items():
        write_atomically(path, written)
    return list(files)
