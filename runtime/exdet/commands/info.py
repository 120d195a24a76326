"""`exdet info`: what a model holds and how it was trained."""

import argparse
import json
from typing import Any

from exdet.commands.options import add_model_argument
from exdet.detector import Detector, load
from exdet.layout import NEVER_OVER, STUMPS_PER_STAGE, TREE_LEAVES, Descriptor
from exdet.text import printable

_DESCRIPTORS = {
    "learned": "{descriptor_bytes} bytes from {layers} convolution layers",
    "directions": "{descriptor_bytes} bytes of mean gradient directions",
    "channels": "{descriptor_bytes} bytes of pooled channels",
    "edges": "distances to the exemplars' edge maps, which this file holds",
}
_TESTS = "{tests} in {weak_classifiers} weak classifiers; {exemplar_share:.0%} are distances to an exemplar"


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("--json", action="store_true", help="print the same facts as JSON")


def run(args: argparse.Namespace) -> None:
    facts = facts_of(load(args.model))
    if args.json:
        print(json.dumps(facts, indent=2))
        return
    width, height = facts["patch"]
    header = {
        "classes": ", ".join(facts["class_names"]),
        "size": f"{facts['bytes'] / 1000:.1f} kB, format version {facts['version']}",
        "searches": f"objects {facts['min_size']} px tall or more (--min-size goes down to {facts['finest_size']})",
        "threshold": f"{facts['threshold']:.2f}",
        "focus": "; ".join(f"{w['stumps']} stumps for shape {w['aspect']}:1" for w in facts["windows"]),
        "descriptor": f"{_DESCRIPTORS[facts['descriptor']].format(**facts)}, on a {width}x{height} patch",
        "tests": _TESTS.format(**facts),
    }
    for name, value in {**header, **facts["training"]}.items():
        text = (
            ", ".join(f"{key} {each}" for key, each in value.items() if each not in (None, []))
            if isinstance(value, dict)
            else value
        )
        print(printable(f"{name:<12}{text}"))
    longest = max(map(len, ["class", *facts["class_names"]]))
    print(f"\n{'exemplar':<10}{'class':<{longest}}  {'box':<30}photo")
    for exemplar in facts["exemplars"]:
        box, photo = exemplar.get("box", ""), exemplar.get("photo", "")
        print(printable(f"{exemplar['id']:<10}{exemplar['class']:<{longest}}  {box!s:<29} {photo}"))


def facts_of(detector: Detector) -> dict[str, Any]:
    model, header = detector.model, detector.model.header
    nodes = model["nodes"].reshape(-1, TREE_LEAVES - 1)
    tested = model["measures"][nodes["measure"][nodes["split"] < NEVER_OVER]]
    return {
        "class_names": model.class_names,
        "bytes": model.content.size,
        "version": header["version"],
        "min_size": detector.min_size,
        "finest_size": detector.finest_size,
        "threshold": detector.threshold,
        "windows": [
            {
                "aspect": round(int(window["object_width"]) / int(window["object_height"]), 2),
                "stumps": int(window["cascade_stages"]) * STUMPS_PER_STAGE,
            }
            for window in model["windows"]
        ],
        "patch": [header["patch_width"], header["patch_height"]],
        "descriptor": Descriptor(header["descriptor"]).name.lower(),
        "layers": header["layers"],
        "descriptor_bytes": header["descriptor_bytes"],
        "weak_classifiers": header["trees"],
        "tests": len(tested),
        "exemplar_share": float((tested["from_exemplar"] > 0).mean()) if len(tested) else 0.0,
        "training": model.about["training"],
        "exemplars": [
            {**origin, "id": index, "class": model.class_names[stage["class_id"]]}
            for index, (origin, stage) in enumerate(zip(model.about["exemplars"], model["stages"], strict=True))
            if stage["distance_weight"]  # plain tests and an adapted model's corrections name no detection
        ],
    }
