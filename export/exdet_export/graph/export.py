"""Build a model's graph, check it, and write it."""

import os
from numbers import Integral
from pathlib import Path

import numpy as np

from exdet import Detector, ExdetError, load
from exdet.abi import MAX_SIDE
from exdet.files import require_writable, write_atomically
from exdet_export.graph.build import build_graph
from exdet_export.graph.check import check_graph
from exdet_export.graph.plan import Search

MAX_SCANNED_SIDE = 4096


def export_onnx(
    model: Detector | str | os.PathLike[str],
    path: str | os.PathLike[str],
    *,
    size: tuple[int, int] = (640, 480),
    min_size: float | None = None,
    max_size: float | None = None,
    threshold: float | None = None,
) -> Path:
    """Write the ONNX graph of a detector, an `.exd` file or a built-in model, and return its path.

    The graph scans at `size`, a width and a height, and fits other frames into that. The other options are a
    detector's, with heights in scanned pixels. Nothing is written unless the graph gives the runtime's detections.
    """
    detector, path = model if isinstance(model, Detector) else load(model), Path(path)
    require_writable(path)
    if path.suffix.lower() == ".exd" or (not isinstance(model, Detector) and path.resolve() == Path(model).resolve()):
        raise ExdetError(f"{path} is the name of an exdet model; give the graph one that ends in .onnx")
    detector(np.zeros((1, 1), np.uint8), min_size, max_size, threshold)  # refuses what is out of range
    size = _checked_size(size)
    search = Search(
        *size,
        None if min_size is None else round(min_size),
        None if max_size is None else round(min(max_size, MAX_SIDE)),
        detector.threshold if threshold is None else float(threshold),
    )
    graph = build_graph(detector.model, search)
    check_graph(graph, detector.model, search)
    write_atomically(path, graph.SerializeToString())
    return path


def _checked_size(size: tuple[int, int]) -> tuple[int, int]:
    match size:
        case (Integral() as width, Integral() as height) if 1 <= min(size) <= max(size) <= MAX_SCANNED_SIDE:
            return int(width), int(height)
    raise ExdetError(f"size is {size!r}; it must be a width and a height, each from 1 to {MAX_SCANNED_SIDE}")
