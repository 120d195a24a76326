"""A folder for a web server: the runtime's own kernels as WebAssembly, a JavaScript module, a page, and the model."""

import html
import json
import os
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from exdet import abi, layout
from exdet.files import require_writable, write_atomically
from exdet.model import CAUSES, read_model
from exdet.native.target import Target
from exdet.outputs import is_model
from exdet.pixels import BACKGROUND
from exdet.scanner import CROWDED
from exdet.seals import is_sealed, sealed
from exdet_export.bundle.linker import link_each, wasm_module

_TRIPLE, _FEATURES = "wasm32-unknown-unknown", "+simd128"
# A browser fetches one. Relaxed SIMD multiplies bytes as the processor does, which halves a frame's time.
MODULES = {
    "exdet.wasm": Target(_TRIPLE, "generic", _FEATURES),
    "exdet-relaxed.wasm": Target(_TRIPLE, "generic", f"{_FEATURES},+relaxed-simd"),
}
_SEAL = "web"


def export_web(
    model: str | os.PathLike[str], folder: str | os.PathLike[str], *, guard: Callable[[Path], None] = require_writable
) -> list[Path]:
    """Write the site of an `.exd` file or a built-in model into `folder`. The first of the paths is the page.

    `guard` sees each path before any is written, and raises to refuse it.
    """
    name, content = Path(model).stem, read_model(model).content.tobytes()
    paths = [Path(folder, file) for file in ("index.html", "exdet.js", *MODULES, f"{name}.exd")]
    for path in paths:
        guard(path)
    template = _template("index.html").replace("{{file}}", quote(os.fsencode(paths[-1].name)))
    page = template.replace("{{name}}", html.escape(name)).encode(errors="replace")
    script = _template("exdet.js").replace("{/* filled in on export */}", json.dumps(_facts())).encode()
    modules = map(_sealed_module, link_each(wasm_module, MODULES).values())
    texts = sealed(page + b"<!-- ", _SEAL) + b" -->\n", sealed(script + b"// ", _SEAL) + b"\n"
    for path, written in zip(paths, (*texts, *modules, content), strict=True):
        write_atomically(path, written)
    return paths


def is_web_file(path: Path) -> bool:
    """A page or a script that someone has edited is theirs."""
    return is_model(path) or is_sealed(path, _SEAL)


def _template(name: str) -> str:
    return (files(__name__) / name).read_text("utf-8")


def _sealed_module(module: bytes) -> bytes:
    """The mark is a custom section with an empty name."""
    return sealed(module + bytes([0, 1 + len(sealed(b"", _SEAL)), 0]), _SEAL)


def _facts() -> dict[str, object]:
    """All that the script must know of the file format and the kernels' interface."""
    return {
        "header": layout.HEADER.names,
        "sections": [[item.itemsize, *factors] for _, item, factors in layout.SECTIONS[:-1]],
        "alignment": layout.SECTION_ALIGNMENT,
        "request": abi.REQUEST.names,
        "box": abi.BOX.names,
        "rgbx": abi.Pixels.RGBX,
        "maxSide": abi.MAX_SIDE,
        "maxBoxes": abi.MAX_BOXES,
        "boxUnits": 1 << abi.BOX_SHIFT,
        "confidenceUnits": layout.CONFIDENCE_UNITS,
        "background": BACKGROUND,
        "failures": {
            **{failure.value: f"the file {cause}" for failure, cause in CAUSES.items()},
            abi.Failure.INVALID_REQUEST.value: "the frame is too large to search for such small objects; raise minSize",
            abi.Failure.TOO_MANY_OBJECTS.value: CROWDED,
        },
    }
