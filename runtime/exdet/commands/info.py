"""`exdet info`: what a model holds and how it was trained."""

import argparse
import json
from typing import Any

from exdet.commands.options import add_model_argument, sizes_note
from exdet.detector import Detector, load
from exdet.layout import NEVER_OVER, STUMPS_PER_STAGE, TREE_LEAVES, Descriptor
from exdet.text import printable
from exdet.workspace import POSE_SHIFT

_DESCRIPTORS = {
    "learned": "{descriptor_bytes} bytes from {layers} convolution layers",
    "directions": "{descriptor_bytes} bytes of mean gradient directions",
    "channels": "{descriptor_bytes} bytes of pooled channels",
    "edges": "distances to the exemplars' edge maps, which this file holds",
}
_CHANNELS = "learned channels, with {weights} weights in {layers} layers, on frames shrunk by {shrink}"
_TESTS = "{tests} in {weak_classifiers} weak classifiers; {exemplar_share:.0%} are distances to an exemplar"


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("--json", action="store_true", help="print the same facts as JSON")


def run(args: argparse.Namespace) -> None:
    detector = load(args.model)
    facts = facts_of(detector)
    if args.json:
        print(json.dumps(facts, indent=2))
        return
    parts = detector.model.parts
    whole = {
        "classes": ", ".join(facts["class_names"]),
        "size": f"{facts['bytes'] / 1000:.1f} kB, format version {facts['version']}",
        "threshold": f"{facts['threshold']:.2f}",
    }
    _print_rows(whole)
    for number, part in enumerate(parts, 1):
        if len(parts) > 1:
            print(f"\n{f'part {number}':<12}{', '.join(part.class_names)}")
        _print_rows(_rows_of_part(Detector(part)))
    longest = max(map(len, ["class", *facts["class_names"]]))
    has_names = any("photo" in exemplar for exemplar in facts["exemplars"])
    print(f"\n{'exemplar':<10}{'class':<{longest}}  {'box':<30}{'photo' * has_names}".rstrip())
    for exemplar in facts["exemplars"]:
        box, photo = exemplar.get("box", ""), exemplar.get("photo", "")
        print(printable(f"{exemplar['id']:<10}{exemplar['class']:<{longest}}  {box!s:<29} {photo}").rstrip())


def _print_rows(rows: dict[str, Any]) -> None:
    for name, value in rows.items():
        text = (
            ", ".join(f"{key} {each}" for key, each in value.items() if each not in (None, []))
            if isinstance(value, dict)
            else value
        )
        print(printable(f"{name:<12}{text}"))


def _rows_of_part(detector: Detector) -> dict[str, Any]:
    facts = _facts_of_part(detector)
    width, height = facts["patch"]
    shapes = [f"{window['stumps']} stumps for shape {window['aspect']}:1" for window in facts["windows"]]
    return {
        "searches": f"objects {facts['min_size']} px tall or more{sizes_note(detector)}"
        f" (--min-size goes down to {facts['finest_size']})",
        "proposer": _CHANNELS.format(**facts["channels"]) if facts["channels"] else f"a cascade of {'; '.join(shapes)}",
        "descriptor": f"{_DESCRIPTORS[facts['descriptor']].format(**facts)}, on a {width}x{height} patch",
        "tests": _TESTS.format(**facts),
        **facts["training"],
    }


def facts_of(detector: Detector) -> dict[str, Any]:
    """How it searches and was trained is told of its first part, and under `added` of each further one."""
    model, parts = detector.model, detector.model.parts
    first, *added = (_facts_of_part(Detector(part)) for part in parts)
    stages = [(stage, part.class_names[stage["class_id"]]) for part in parts for stage in part["stages"]]
    return {
        **first,
        "class_names": model.class_names,
        "bytes": model.content.size,
        "version": model.header["version"],
        "threshold": detector.threshold,
        "added": added,
        "exemplars": [
            {**origin, "id": index, "class": name}
            for index, (origin, (stage, name)) in enumerate(zip(model.about["exemplars"], stages, strict=True))
            if stage["distance_weight"]  # plain tests and an adapted model's corrections name no detection
        ],
    }


def _facts_of_part(detector: Detector) -> dict[str, Any]:
    model, header = detector.model, detector.model.header
    nodes = model["nodes"].reshape(-1, TREE_LEAVES - 1)
    tested = model["measures"][nodes["measure"][nodes["split"] < NEVER_OVER]]
    return {
        "class_names": model.class_names,
        "min_size": detector.min_size,
        "finest_size": detector.finest_size,
        "windows": [
            {
                "aspect": round(int(window["object_width"]) / int(window["object_height"]), 2),
                "stumps": int(window["cascade_stages"]) * STUMPS_PER_STAGE,
            }
            for window in model["windows"]
        ],
        "channels": {
            "layers": len(model["channel_layers"]),
            "weights": len(model["channel_weights"]),
            "shrink": round(int(model["channels"]["step"][0]) / (1 << POSE_SHIFT), 2),
        }
        if len(model["channels"])
        else None,
        "frame_side": int(model["frame_side"].sum()) or None,
        "patch": [header["patch_width"], header["patch_height"]],
        "descriptor": Descriptor(header["descriptor"]).name.lower(),
        "layers": header["layers"],
        "descriptor_bytes": header["descriptor_bytes"],
        "weak_classifiers": header["trees"],
        "tests": len(tested),
        "exemplar_share": float((tested["from_exemplar"] > 0).mean()) if len(tested) else 0.0,
        "training": {name: value for name, value in model.about["training"].items() if name != "fingerprints"},
    }
