"""Coverage-guided fuzzing of the .exd loader, and of the kernels on whatever it accepts, with every access checked.

    python benchmarks/fuzz_model.py --runs 100000

An input joins the corpus when it takes a new path between the compiled kernels' memory accesses, takes one a new
number of times, or gets a new error. A finding is an access out of range, a crash, any error but ExdetError, or a box
outside the frame; it stops the run. The file fuzz-input then holds four int32 (the frame's width and height, min_size
and the model's length) and the model.
"""

import argparse
import collections
import contextlib
import io
import json
import math
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from helpers import from_tests

from exdet import Detector, ExdetError
from exdet.clutter import clutter
from exdet.commands import info
from exdet.layout import (
    EDGE_BATCH,
    HEADER,
    MAX_PARTS,
    PATCH_DEPTH,
    REGION_BYTES,
    SECTION_ALIGNMENT,
    SECTIONS,
    TAGGED_SECTIONS,
    Descriptor,
    Operation,
)
from exdet.model import Model

random_models = from_tests("export.graph.random_models")
bounds = from_tests("runtime.bounds")

NUMBERS = [0, -1, 3, 6, 7, 31, 2**31 - 1, -(2**31), *(2**power + step for power in range(17) for step in (-1, 0, 1))]
TEXTS = [None, -1, 1e999, "", "\x1b[2J", "\ud800", [], {}, [[]], [None], {"class": 1}, [{"box": {}}], "x" * 500]
CHANNELS_RECORDS = ["channels"] * 2 + ["channel_layers"] * 6
LARGEST_SECTION = 200_000
SLOW = 200_000  # accesses; such an input is run, but not bred from
LAST_INPUT = Path("fuzz-input")
PICTURE = clutter(0, 200, 200)


def seeds():
    for seed in range(6):
        for kind in Descriptor:
            model = random_models.random_detector(seed, min(kind, Descriptor.CHANNELS)).model
            header, sections = dict(model.header), dict(model.sections)
            if kind == Descriptor.EDGES:
                header |= {"descriptor": kind, "edge_batches": 1, "proximity": 9, "angle_slope": 200}
                header, sections = fitted(header, sections)
                sections["proximity"] = np.linspace(128, 8, 9).astype(np.uint8)
            yield header, sections
    for seed in range(24):
        model = random_models.random_detector(seed, Descriptor.LEARNED, "channels").model
        yield dict(model.header), dict(model.sections)


def network_counts(layers):
    """The weights and the words of factors that these layers need."""
    depths, weights, words = [PATCH_DEPTH, *layers["outputs"].tolist()], 0, 0
    for index, (kernel, operation, _, _, back, skip, _, _, outputs, _) in enumerate(layers.tolist()):
        inputs = 1 if operation == Operation.DEPTHWISE else depths[(index - back) % len(depths)]
        weights += kernel * kernel * inputs * outputs
        words += outputs * (6 if skip else 4 if operation else 1)
    return weights, words


def fitted(header, sections):
    """Make the counts agree with each other again, and the sections with them, so that the kernels get to run."""
    header, (width, height) = dict(header), (header["patch_width"], header["patch_height"])
    if header["descriptor"] == Descriptor.LEARNED:
        sides, depth, layers = [width // 2, height // 2], PATCH_DEPTH, sections["layers"][: header["layers"]]
        for kernel, stride, padding, outputs in layers[["kernel", "stride", "padding", "outputs"]].tolist():
            sides, depth = [(side + 2 * padding - kernel) // (stride or 1) + 1 for side in sides], outputs
        header["weights"], header["factors"] = network_counts(layers)
        header["descriptor_bytes"] = math.prod(sides) * depth
    elif header["descriptor"] == Descriptor.EDGES:
        header |= {"edge_pixels": width * height, "descriptor_bytes": header["edge_batches"] * EDGE_BATCH}
    else:
        counts = [(side - header["region_side"]) // (header["region_step"] or 1) + 1 for side in (width, height)]
        header["descriptor_bytes"] = math.prod(counts) * REGION_BYTES
    header["cascade_stages"] = int(sections["windows"]["cascade_stages"][: header["windows"]].sum())
    header |= {name: int(sections["stages"][name][: header["stages"]].sum()) for name in ("measures", "trees")}
    sections = dict(sections)
    for name, count in zip(("weights", "factors"), network_counts(sections["channel_layers"]), strict=True):
        if 0 <= count < LARGEST_SECTION:
            sections[f"channel_{name}"] = np.resize(sections[f"channel_{name}"], count)
    for name, _, factors in SECTIONS[:-1]:
        shape = [header[factor] if isinstance(factor, str) else factor for factor in factors]
        if sections[name].shape != tuple(shape) and min(shape) >= 0 and max(*shape, math.prod(shape)) < LARGEST_SECTION:
            sections[name] = np.resize(sections[name], shape)
    sections["measures"] = sections["measures"].copy()
    sections["measures"]["region"] %= min(max(header["descriptor_bytes"] // REGION_BYTES, 1), 65535)
    return header, sections


def mutated(rng, header, sections):
    header, sections = dict(header), dict(sections)

    def pick(choices):
        return choices[rng.integers(len(choices))]

    def number(old):
        return pick([pick(NUMBERS), pick(NUMBERS), old + pick([-16, -2, -1, 1, 2, 16]), 2 * old, old // 2])

    for _ in range(rng.geometric(0.6)):
        name = pick([*sections, "windows", "windows", "layers", "layers", "stages", *CHANNELS_RECORDS])
        section = sections[name] = sections[name].copy()
        if rng.random() < 0.35 or not section.size:
            field = pick(HEADER.names)
            header[field] = number(header[field])
        elif name == "text" and rng.random() < 0.7:
            with contextlib.suppress(ValueError, LookupError, TypeError):
                about = json.loads(section.tobytes())
                place = pick([about, about["training"], *about["exemplars"][:1]])
                place[pick([*place, "box", "photo", "settings", "validation"])] = pick(TEXTS)
                sections[name] = np.frombuffer(json.dumps(about).encode(), np.uint8)
                header["text_bytes"] = sections[name].size
        else:
            values = (section[pick(section.dtype.names)] if section.dtype.names else section).flat
            at = rng.integers(section.size)
            values[at if rng.random() < 0.8 else slice(None)] = np.int64(number(int(values[at]))).astype(
                values.base.dtype
            )
    return fitted(header, sections) if rng.random() < 0.7 else (header, sections)


def with_parts(rng, header, sections, corpus):
    """It holds other inputs, some of them mutated, and its text is made to cover those that load."""
    files, about = (
        [],
        {"class_names": ["a"] * min(header["classes"], 99), "exemplars": [{}] * min(header["stages"], 99)},
    )
    for _ in range(rng.choice([1, 1, 1, 2, MAX_PARTS - 1, MAX_PARTS])):
        other = corpus[rng.integers(len(corpus))]
        files.append(packed(rng, *(mutated(rng, *other) if rng.random() < 0.3 else other)))
        with contextlib.suppress(ExdetError):
            added = Model(files[-1]).about
            about = {key: own + added[key] for key, own in about.items()}
    text = np.frombuffer(json.dumps({**about, "training": {}}).encode(), np.uint8)
    parts = np.frombuffer(b"".join(files), np.uint8)
    return {**header, "text_bytes": text.size}, {**sections, "text": text, "parts": parts}


def packed(rng, header, sections):
    """Unlike `Model.assemble`, it writes whatever counts it is given. A few files are then damaged at random."""
    parts = [
        np.array([header[name] % 2**32 for name in HEADER.names], "<u4"),
        *(sections[name] for name, _, _ in SECTIONS),
    ]
    for tag, (name, _) in enumerate(TAGGED_SECTIONS):
        if len(section := sections[name]) and rng.random() < 0.995:
            words = np.array([tag, len(section), 0, 0])
            words[rng.integers(2)] += rng.choice(NUMBERS) * (rng.random() < 0.01)
            parts += [words.astype("<i4"), section]
    content = bytearray(b"".join(part.tobytes() + bytes(-part.nbytes % SECTION_ALIGNMENT) for part in parts))
    if rng.random() < 0.1:
        at = rng.integers(16, len(content))
        content[at : at + rng.choice([1, 4, len(content)])] = rng.bytes(rng.choice([0, 1, 4]))
    return bounds.sealed(bytes(content)) if rng.random() < 0.98 else bytes(content)


def outcome(checked, content, frame, min_size, threads, path):
    """What the loader says, once the checked kernels, a real call and `exdet info` have had their turn."""
    count = checked.detect(content, frame, min_size, threads)
    try:
        detector = Detector(Model(content))
    except ExdetError as error:
        return str(error)
    try:
        found = detector(frame, min_size or None, threshold=0, threads=threads)
    except ExdetError:
        assert count < 0, "the two builds disagree"
        return "refused the frame"
    assert min(len(found), 100) == count, "the two builds disagree"
    assert (np.clip(found.xyxy, 0, frame.shape[1::-1] * 2) == found.xyxy).all()
    assert (found.class_id < len(detector.class_names)).all()
    if detector.model.about["training"] or any(detector.model.about["exemplars"]):
        path.write_bytes(content)
        with contextlib.redirect_stdout(io.StringIO()):
            info.run(argparse.Namespace(model=path, json=False))
    return "ran" + " several parts" * (len(detector.model.parts) > 1) + ", and found objects" * (count > 0)


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, checked, corpus = np.random.default_rng(args.seed), bounds.CheckedKernels(), [*seeds()]
    seen, outcomes, slowest = np.zeros(bounds.PATHS, np.int64), collections.Counter(), 0
    saved = os.open(LAST_INPUT, os.O_WRONLY | os.O_CREAT, 0o644)
    for run in range(1, args.runs + 1):
        parts = mutated(rng, *corpus[rng.integers(len(corpus))])
        parts = with_parts(rng, *parts, corpus) if rng.random() < 0.1 else parts
        width, height = rng.integers(1, 200 if rng.random() < 0.02 else 44, 2)
        content, frame = packed(rng, *parts), PICTURE[:height, :width].copy()
        least = (
            1 if len(parts[1]["channels"]) and not len(parts[1]["parts"]) else height // 2
        )  # a cascade is slow on small objects
        min_size, start = int(rng.integers(least, height + 1)) * (rng.random() < 0.9), time.process_time()
        os.pwrite(saved, np.int32([width, height, min_size, len(content)]).tobytes() + content, 0)  # outlives a crash
        said = outcome(checked, content, frame, min_size, 1 + run % 2, folder / "model.exd")
        slowest, taken = max(slowest, time.process_time() - start), np.flatnonzero(checked.state["paths"])
        amounts = 1 << np.log2(checked.state["paths"][taken]).astype(int) // 2
        if ((amounts & ~seen[taken]).any() or said not in outcomes) and checked.state["accesses"] < SLOW:
            corpus.append(parts)
        seen[taken] |= amounts
        outcomes[said] += 1
        if run % 5000 == 0 or run == args.runs:
            print(
                f"{run} inputs, {np.count_nonzero(seen)} paths, corpus {len(corpus)}, slowest {slowest:.2f} s",
                flush=True,
            )
    LAST_INPUT.unlink()
    print("No findings.", *(f"{count:8} {said}" for said, count in outcomes.most_common()), sep="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
