"""`exdet eval`: measure a model on labelled photos."""

import argparse
import json
import math
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import exdet
from exdet.commands.options import add_force_option
from exdet.errors import ExdetError
from exdet.files import require_replaceable, write_atomically
from exdet.outputs import is_coco_results, is_report
from exdet.text import printable
from exdet_trainer.data import add_data_arguments, load_dataset
from exdet_trainer.data.wording import table
from exdet_trainer.evaluation import Curve, Evaluation, ModelEvaluation, evaluate_model
from exdet_trainer.report import save_report

COLUMNS = {  # key in the JSON: heading, decimals
    "objects": ("objects", 0),
    "ap50": ("AP50", 1),
    "ap": ("AP50-95", 1),
    "lamr": ("miss rate", 1),
    "recall_0.1fppi": ("recall at 0.1", 1),
    "precision": ("precision", 1),
    "recall": ("recall", 1),
    "false_per_image": ("false/image", 3),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model file or a built-in name")
    add_data_arguments(parser, negatives=False)
    add = parser.add_argument
    add("--min-size", type=_positive, metavar="PIXELS", help="the smallest object height to search for")
    add("--max-size", type=_positive, metavar="PIXELS", help="the largest object height to search for")
    add("--aspect", type=_positive, default=0, metavar="SHARE", help="set every width to this share of the height")
    add("--min-height", type=_positive, default=0, metavar="PIXELS", help="count shorter objects neither way")
    add("--calibrate", action="store_true", help="allow for a model that was taught another way of drawing boxes")
    add("--json", action="store_true", help="print the figures as JSON")
    add("--save-detections", type=Path, metavar="FILE", help="write every detection as COCO results")
    add("--report", type=Path, metavar="FILE", help="write an HTML page with the curves and the worst mistakes")
    add_force_option(parser)


def run(args: argparse.Namespace) -> None:
    detector = exdet.load(args.model)
    dataset = load_dataset(args.data, purpose="test", exif=args.exif)
    if args.report and args.report == args.save_detections:
        raise ExdetError(f"the report and the detections cannot both be {args.report}; rename one")
    for output, is_own in ((args.save_detections, is_coco_results), (args.report, is_report)):
        if output:
            dataset.protect(output, also=[Path(args.model)])
            require_replaceable(output, is_own, force=args.force)
    options = {name: getattr(args, name) for name in ("min_size", "max_size", "aspect", "min_height", "calibrate")}
    result = replace(evaluate_model(detector, dataset, progress=True, **options), model_file=args.model)
    if args.save_detections:
        write_atomically(args.save_detections, json.dumps(result.coco_results()).encode())
    if args.report:
        save_report(args.report, detector, result)
    print(result.dataset.summary(), file=sys.stderr if args.json else sys.stdout)
    if result.warning:
        print(f"WARNING: {result.warning}", file=sys.stderr)
    figures = _figures(result)
    if args.json:
        print(json.dumps(figures))
        return
    largest = f"up to {args.max_size:g} px" if args.max_size else "and up"
    print(f"searched for objects from {result.reach.heights(result.dataset.photos)} tall {largest}\n")
    rows = [*figures["classes"].items(), *([("all", figures)] if len(figures["classes"]) > 1 else [])]
    print(table([["class", *(heading for heading, _ in COLUMNS.values())], *(_cells(*row) for row in rows)]))
    print("\nFigures are percentages. The miss rate is the log-average from 0.01 to 1 false alarms per image.")
    print(f"The last three columns are at the model's default threshold, {result.threshold:.3g}.")


def _positive(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value < 1e9:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return value


def _figures(result: ModelEvaluation) -> dict[str, Any]:
    evaluation, threshold = result.evaluation, result.threshold
    return {
        **_measures(evaluation, evaluation.ap, evaluation.overall, threshold),
        "photos": len(result.dataset.photos),
        "training_photos": result.seen.photos,
        "threshold": threshold,
        "min_size": result.min_size,
        "classes": {
            name: _measures(curve, evaluation.class_aps[name], curve, threshold)
            for name, curve in evaluation.curves.items()
        },
    }


def _measures(ranking: Evaluation | Curve, ap: float, curve: Curve, threshold: float) -> dict[str, float | None]:
    point = curve.at(threshold)
    shares = {
        "ap50": ranking.ap50,
        "ap": ap,
        "lamr": ranking.lamr,
        "recall_0.1fppi": ranking.recall_at(0.1),
        "precision": point.precision,
        "recall": point.recall,
    }
    percentages = {key: round(100 * share, 1) if curve.object_count else None for key, share in shares.items()}
    if not any(curve.counts_at(threshold)):  # nothing was detected, so nothing was right either
        percentages["precision"] = None
    return {"objects": curve.object_count, **percentages, "false_per_image": round(point.false_per_image, 3)}


def _cells(name: str, figures: dict[str, Any]) -> list[str]:
    cells = ("-" if figures[key] is None else f"{figures[key]:.{places}f}" for key, (_, places) in COLUMNS.items())
    return [printable(name), *cells]
